"""Names a gait from footfalls alone."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mjx_loco.task import gait

NONE = "none"
_SHORTEST_SWING = 3  # control steps; a shorter gap is a bounce
_PATTERNS = np.exp(-2j * np.pi * gait.offsets(gait.THETAS))


class Cycle(NamedTuple):
    start: int  # control steps
    end: int
    gait: str


def cycles(footfalls: np.ndarray) -> list[Cycle]:
    """Splits (T, 4) contacts at the front right foot's touchdowns, and names the gait nearest to each cycle."""
    down = np.flatnonzero(footfalls[:, 0])
    touchdowns = down[1:][np.diff(down) > _SHORTEST_SWING].tolist()
    return [Cycle(a, b, _nearest(footfalls[a:b])) for a, b in zip(touchdowns, touchdowns[1:], strict=False)]


def _nearest(cycle: np.ndarray) -> str:
    """Each foot's phase is that of its contacts' first harmonic. If a foot never stepped, there is no gait."""
    harmonics = np.exp(-2j * np.pi * np.arange(len(cycle)) / len(cycle)) @ cycle
    if np.abs(harmonics).min() < 1e-6:
        return NONE
    return list(gait.GAITS)[np.abs(_PATTERNS @ (harmonics / np.abs(harmonics))).argmax()]


def main_gait(footfalls: np.ndarray, share: float = 0.8) -> str:
    """The gait of at least `share` of the cycles, or "none"."""
    names = Counter(cycle.gait for cycle in cycles(footfalls))
    return next((name for name, count in names.items() if count >= share * names.total()), NONE)
