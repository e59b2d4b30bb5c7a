"""Names a gait from footfalls alone."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.task import gait

NONE = "none"
_BAND = (0.8, 6.0)  # Hz, within which a step frequency is looked for
_SPECTRUM = 8192  # points, for a resolution of 0.006 Hz
_PATTERNS = np.exp(-2j * np.pi * gait.offsets(gait.THETAS))


class Cycle(NamedTuple):
    start: int  # control steps
    end: int
    gait: str


def step_frequency(footfalls: np.ndarray) -> float:
    """The strongest frequency of (T, 4) contacts, in Hz, or 0 if no foot steps."""
    if not np.diff(footfalls, axis=0).any():
        return 0.0
    power = (np.abs(np.fft.rfft(footfalls - footfalls.mean(axis=0), _SPECTRUM, axis=0)) ** 2).sum(axis=1)
    frequencies = np.fft.rfftfreq(_SPECTRUM, CONTROL_DT)
    return float(frequencies[(power * (frequencies >= _BAND[0]) * (frequencies <= _BAND[1])).argmax()])


def cycles(footfalls: np.ndarray) -> list[Cycle]:
    """Cuts the contacts into whole periods, and names the gait nearest to each.

    Cutting at one foot's touchdowns instead would turn each of its stumbles into two cycles of no gait.
    """
    frequency = step_frequency(footfalls)
    if not frequency:
        return []
    ends = np.arange(0, len(footfalls) + 0.49, 1 / (frequency * CONTROL_DT)).round().astype(int).tolist()
    return [Cycle(a, b, _nearest(footfalls[a:b])) for a, b in zip(ends, ends[1:], strict=False)]


def first_harmonics(cycle: np.ndarray) -> np.ndarray:
    """Of each foot's contacts over one period. Its angle is the foot's phase."""
    return np.exp(-2j * np.pi * np.arange(len(cycle)) / len(cycle)) @ cycle


def _nearest(cycle: np.ndarray) -> str:
    """If a foot never stepped, there is no gait."""
    harmonics = first_harmonics(cycle)
    if np.abs(harmonics).min() < 1e-6:
        return NONE
    return list(gait.GAITS)[np.abs(_PATTERNS @ (harmonics / np.abs(harmonics))).argmax()]


def main_gait(footfalls: np.ndarray, share: float = 0.8) -> str:
    """The gait of at least `share` of the cycles, or "none"."""
    names = Counter(cycle.gait for cycle in cycles(footfalls))
    return next((name for name, count in names.items() if count >= share * names.total()), NONE)
