"""Adds a reward term, an observation, a terrain kind, an estimator or a gait to one config. See docs/extending.md."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.errors import UserError, check_names
from mjx_loco.interface import Layout
from mjx_loco.mirror import Mirror
from mjx_loco.policy.estimators import Estimate, Estimator, EstimatorTargets, squared_error
from mjx_loco.policy.layers import MLP, Dense
from mjx_loco.run.config import overridden, replaced
from mjx_loco.run.options import options
from mjx_loco.run.registry import NOUNS
from mjx_loco.sim.patterns import FLAT
from mjx_loco.sim.terrain import Kind, Pattern
from mjx_loco.task.commands import OPTIONAL
from mjx_loco.task.curriculum import MAP
from mjx_loco.task.gait import Gait
from mjx_loco.task.observations import Body, ObservationTerm, Onboard, World
from mjx_loco.task.rewards import Step, Term

__all__ = [
    "reward", "observation", "terrain", "estimator", "gait", "mirror", "squared_error",
    "Body", "Dense", "Estimate", "Estimator", "EstimatorTargets", "Layout", "MLP", "Onboard", "Step", "World",
]  # fmt: skip
_RESERVED = (FLAT, MAP, "command", "state", "joint_targets", "next_state")


def reward(config: ConfigDict, function: Callable[[Step], Any], weight: float, **fields: Any) -> ConfigDict:
    """A cost if the weight is below zero, else a bonus. `fields` are `off_flat`, `role`, `units` and `chosen`."""
    fields.setdefault("role", "bonus" if weight > 0 else "cost")
    term = Term(function, weight, **fields)
    check_names("role", [term.role], ("gain", "cost", "bonus"))
    check_names("optional command", term.chosen[:1] if term.chosen else (), OPTIONAL)
    return _with(config, "rewards", function, term)


def observation(
    config: ConfigDict,
    function: Callable[[Any], Any],
    mirror: Mirror | None,
    source: str = "sensor",
    noise: float = 0.0,
) -> ConfigDict:
    """A "sensor" reads a `Body` and a "controller" term an `Onboard`, and both join the actor's frame. A "simulator"
    term reads a `World`, and joins the critic's input. `mirror` is None for a value of each joint."""
    check_names("source", [source], ("sensor", "controller", "simulator"))
    config = _with(config, "observations", function, ObservationTerm(function, mirror, source, noise))  # type: ignore[arg-type]
    option = "network.privileged" if source == "simulator" else "control.frame"
    return overridden(config, {option: (*config[option], function.__name__)})


def terrain(config: ConfigDict, pattern: Pattern, rise: float, share: float, open: bool = False) -> ConfigDict:
    """`rise` is the m of the pattern's 1 at the hardest level. Robots roam on `open` terrain, and cross the rest."""
    return _with(config, "terrains", pattern, Kind(pattern, float(rise), share, open=open))


def estimator(config: ConfigDict, kind: type[Estimator]) -> ConfigDict:
    return overridden(_with(config, "estimators", kind, kind), {"estimator.kind": kind.__name__.lower()})


def gait(config: ConfigDict, name: str, offsets: Sequence[float], duty: float = 0.5) -> ConfigDict:
    """`offsets` are the cycles by which FR, FL, RR and RL run ahead of the clock."""
    return overridden(config, {"commands.gaits": (*config.commands.gaits, Gait(name, tuple(offsets), duty))})


def _with(config: ConfigDict, table: str, code: Any, entry: Any) -> ConfigDict:
    old, name = config.registry, code.__name__.lower() if table == "estimators" else code.__name__
    if name in (*getattr(old, table), *_RESERVED) or not re.fullmatch(r"\w+", name) or hasattr(ConfigDict, name):
        raise UserError(f"The new {NOUNS[table]} needs a name of its own, not {name!r}.")
    file = Path(inspect.stack(0)[2].filename).name
    origins = old.origins | {table: old.origins.get(table, {}) | {name: file}}
    registry = replace(old, **{table: getattr(old, table) | {name: entry}}, origins=origins)
    before = options(old)
    added = {key: option.default for key, option in options(registry).items() if key not in before}
    return overridden(replaced(config, added | {"registry": registry}), added)
