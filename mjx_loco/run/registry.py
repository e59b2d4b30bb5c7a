"""The named parts that a config can choose from: ours, and those that a user's file adds through `mjx_loco.extend`."""

from dataclasses import dataclass, field
from typing import Any

from mjx_loco.policy.estimators import ESTIMATORS
from mjx_loco.sim.height_map import HeightMap
from mjx_loco.sim.patterns import KINDS
from mjx_loco.sim.terrain import Kind
from mjx_loco.task.observations import OBSERVATIONS, ObservationTerm
from mjx_loco.task.rewards import TERMS, Term

NOUNS = {"rewards": "reward term", "observations": "observation", "terrains": "terrain kind", "estimators": "estimator"}


@dataclass(frozen=True)
class Registry:
    """Each config has its own, so that what one adds changes no other."""

    rewards: dict[str, Term] = field(default_factory=TERMS.copy)
    observations: dict[str, ObservationTerm] = field(default_factory=OBSERVATIONS.copy)
    terrains: dict[str, Kind] = field(default_factory=KINDS.copy)
    estimators: dict[str, Any] = field(default_factory=ESTIMATORS.copy)
    origins: dict[str, dict[str, str]] = field(default_factory=dict)  # by table and name, the user's file of each
    height_map: HeightMap | None = None
