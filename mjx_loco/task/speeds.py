"""How fast robots on open ground are asked to go and to turn. `commands.curriculum` chooses one of `CURRICULA`.

A curriculum's `frontier` is one array, common to all robots, whose first axis is the gait.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.interface import Tally
from mjx_loco.task import commands, draw

_PATIENCE = 200  # iterations of good tracking that take a limit from zero to the top


class Limits:
    """A limit on vx and one on the yaw rate. Each widens while the commands near it are tracked well."""

    def __init__(self, config: ConfigDict) -> None:
        self.config = config
        self.first = np.array([config.vx, config.yaw_rate], np.float32)
        self.top = np.array([config.max_vx, config.max_yaw_rate], np.float32)

    def initial(self, limits: Any = None) -> jax.Array:
        """The frontier at the start, or one that has reached these (gaits, 2) limits."""
        first = np.tile(self.first, (len(commands.gaits(self.config)), 1))
        return jnp.asarray(first if limits is None else np.clip(limits, first, self.top), jnp.float32)

    def limits(self, frontier: Any) -> Any:
        """(gaits, 2): the largest vx and yaw rate that are drawn."""
        return frontier

    chances = {"wide": draw.UNIT, "vx": (-1, 1), "yaw_rate": (-1, 1), "no_vx": draw.UNIT, "no_yaw": draw.UNIT}

    def drawn(self, frontier: jax.Array, u: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
        """A vx and a yaw rate from one gait's frontier. `u` holds a draw of each of `chances`."""
        config, limits = self.config, jnp.where(u["wide"] < 0.3, frontier, self.first)
        speed = config.least_speed + jnp.abs(u["vx"]) * (limits[0] - config.least_speed)
        vx = jnp.where((u["vx"] < 0) & (speed <= config.max_backward), -speed, speed)
        vx *= (u["no_vx"] > 0.15) | (config.least_speed > 0)
        return vx, u["yaw_rate"] * limits[1] * commands.narrowing(config, vx) * (u["no_yaw"] > 0.4)

    def evidence(self, frontier: jax.Array, wanted: jax.Array, tracking: jax.Array) -> tuple[jax.Array, jax.Array]:
        """For each entry of one gait's frontier, a score and whether it counts. The rest are (2,): vx, yaw rate."""
        return tracking, jnp.abs(wanted) > 0.7 * frontier

    def mastered(self, frontier: jax.Array, tally: Tally) -> jax.Array:
        return (tally.total > self.config.widen_above * jnp.maximum(tally.weight, 1)).reshape(frontier.shape)

    def widened(self, frontier: jax.Array, tally: Tally) -> jax.Array:
        return jnp.minimum(frontier + self.mastered(frontier, tally) * self.top / _PATIENCE, self.top)


class Grid(Limits):
    """Walk These Ways: a weight for each cell of (vx, yaw rate). A cell that is tracked well raises its neighbours'."""

    SHAPE = (12, 8)
    chances = {"cell": draw.UNIT, "within": draw.within(0.5, 2)}

    def __init__(self, config: ConfigDict) -> None:
        super().__init__(config)
        self.cell = (2 * self.top / self.SHAPE).astype(np.float32)
        self.centres = (np.moveaxis(np.indices(self.SHAPE, np.float32), 0, -1) + 0.5) * self.cell - self.top
        self.allowed = self.centres[..., 0] >= -config.max_backward

    def initial(self, limits: Any = None) -> jax.Array:
        inside = np.abs(self.centres) - self.cell / 2 < 0.999 * super().initial(limits)[:, None, None]
        return jnp.asarray(inside.all(-1) & self.allowed, jnp.float32)

    def limits(self, frontier: Any) -> Any:
        return ((frontier[..., None] >= 1) * (np.abs(self.centres) + self.cell / 2)).max((1, 2))

    def drawn(self, frontier: jax.Array, u: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
        odds = jnp.cumsum(frontier.ravel())
        index = jnp.sum(odds[:-1] <= u["cell"] * odds[-1])
        vx, yaw_rate = jnp.asarray(self.centres.reshape(-1, 2))[index] + u["within"] * self.cell
        return vx, yaw_rate

    def evidence(self, frontier: jax.Array, wanted: jax.Array, tracking: jax.Array) -> tuple[jax.Array, jax.Array]:
        return tracking.min(), (jnp.abs(wanted - self.centres) <= self.cell / 2).all(-1)

    def widened(self, frontier: jax.Array, tally: Tally) -> jax.Array:
        near = jax.lax.reduce_window(
            1.0 * self.mastered(frontier, tally), 0.0, jax.lax.max, (1, 3, 3), (1, 1, 1), "SAME"
        )
        return jnp.minimum(frontier + near * self.allowed * self.SHAPE[0] / 2 / _PATIENCE, 1)


CURRICULA = {"limits": Limits, "grid": Grid}
