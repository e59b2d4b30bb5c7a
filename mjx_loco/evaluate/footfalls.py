"""Names a gait from footfalls alone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mjx_loco.sim.actuator import CONTROL_DT

NONE = "none"
_BAND = (0.8, 6.0)  # Hz, within which a step frequency is looked for
_SPECTRUM = 8192  # points, for a resolution of 0.006 Hz
# Agreement is 0.71 halfway between two of the four gaits, and 0.5 with one foot in opposite phase.
_OF_A_CYCLE, _ON_AVERAGE = 0.6, 0.75
_LEAST_CYCLES = 2

Patterns = Mapping[str, np.ndarray]  # each gait's four offsets


class Cycle(NamedTuple):
    start: int  # control steps
    end: int
    gait: str
    agreement: float  # the length of the mean of the feet's errors of phase from that gait, as unit vectors


def step_frequency(footfalls: np.ndarray) -> float:
    """The strongest frequency of (T, 4) contacts, in Hz, or 0 if no foot steps."""
    if not np.diff(footfalls, axis=0).any():
        return 0.0
    power = (np.abs(np.fft.rfft(footfalls - footfalls.mean(axis=0), _SPECTRUM, axis=0)) ** 2).sum(axis=1)
    frequencies = np.fft.rfftfreq(_SPECTRUM, CONTROL_DT)
    return float(frequencies[(power * (frequencies >= _BAND[0]) * (frequencies <= _BAND[1])).argmax()])


def cycles(footfalls: np.ndarray, patterns: Patterns) -> list[Cycle]:
    """Cuts the contacts into whole periods, and names the gait of each.

    Cutting at one foot's touchdowns instead would turn each of its stumbles into two cycles of no gait.
    """
    frequency = step_frequency(footfalls)
    if not frequency:
        return []
    ends = np.arange(0, len(footfalls) + 0.49, 1 / (frequency * CONTROL_DT)).round().astype(int).tolist()
    return [Cycle(a, b, *_nearest(footfalls[a:b], patterns)) for a, b in zip(ends, ends[1:], strict=False)]


def first_harmonics(cycle: np.ndarray) -> np.ndarray:
    """Of each foot's contacts over one period. Its angle is the foot's phase."""
    return np.exp(-2j * np.pi * np.arange(len(cycle)) / len(cycle)) @ cycle


def _nearest(cycle: np.ndarray, patterns: Patterns) -> tuple[str, float]:
    """There is no gait if a foot never stepped, or if the feet's phases are far from those of every gait."""
    harmonics = first_harmonics(cycle)
    if np.abs(harmonics).min() < 1e-6:
        return NONE, 0.0
    phases = harmonics / np.abs(harmonics)
    agreement = {name: abs(np.exp(-2j * np.pi * offsets) @ phases) / 4 for name, offsets in patterns.items()}
    nearest = max(agreement, key=agreement.__getitem__)
    return nearest if agreement[nearest] >= _OF_A_CYCLE else NONE, agreement[nearest]


def main_gait(footfalls: np.ndarray, patterns: Patterns, share: float = 0.8) -> str:
    """The gait of at least `share` of the cycles, or "none". Neither one stagger nor a steady blend is a gait."""
    found = cycles(footfalls, patterns)
    for name in patterns:
        agreements = [cycle.agreement for cycle in found if cycle.gait == name]
        if len(agreements) >= max(share * len(found), _LEAST_CYCLES) and np.mean(agreements) >= _ON_AVERAGE:
            return name
    return NONE
