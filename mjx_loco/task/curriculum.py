"""Who trains on which terrain, and how hard it is."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim import terrain
from mjx_loco.sim.terrain import KINDS, Tile
from mjx_loco.task import draw, gait

_SLOPED = np.array([kind.sloped for kind in KINDS.values()])


class Student(NamedTuple):
    """What a robot keeps from episode to episode. Its level is for one kind of terrain in one gait."""

    kind: jax.Array  # () index into KINDS
    gait: jax.Array  # () index into GAITS
    level: jax.Array  # () from 0 to levels − 1; on open ground it sets how hard the pushes are

    @property
    def roaming(self) -> jax.Array:
        """On open ground, with nothing to cross."""
        return terrain.is_open(self.kind)


class Route(NamedTuple):
    """The way across a tile."""

    tile: Tile
    bearing: jax.Array  # () rad, the direction of travel in the body frame
    heading: jax.Array  # () rad, the yaw that the robot is steered to

    @property
    def finish(self) -> jax.Array:
        """The x at which the hind feet have left the pattern."""
        return (terrain.APRON + terrain.LENGTH + 1) * self.tile.cell

    @property
    def grade(self) -> jax.Array:
        """tan(slope) on a slope, and zero elsewhere."""
        return jnp.asarray(_SLOPED)[self.tile.kind] * self.tile.rise / self.tile.cell


def enrol(config: ConfigDict, key: jax.Array) -> Student:
    shares = np.array([config.share[name] for name in list(KINDS)[1:]])
    odds = np.concatenate([[config.flat_share], (1 - config.flat_share) * shares / shares.sum()])
    u = draw.uniform(key, kind=draw.UNIT, gait=(0, len(gait.GAITS) - 1e-3), level=(0, config.start_level + 1 - 1e-3))
    return Student((u["kind"] >= np.cumsum(odds)[:-1]).sum(), u["gait"].astype(int), jnp.floor(u["level"]))


def draw_route(config: ConfigDict, key: jax.Array, student: Student) -> Route:
    u = draw.uniform(
        key,
        cell=config.tread,
        shift=(0, config.width),
        level=(-0.5, 1.5),
        way=draw.UNIT,
        bearing=draw.within(np.pi),
        slant=(-1, 1),
    )
    bearing = jnp.where(u["way"] < 0.85, 0.0, jnp.where(u["way"] < 0.95, np.pi, u["bearing"]))
    # The level is earned going forwards; other ways are harder.
    difficulty = jnp.clip((student.level + u["level"]) / config.levels, 0, 1) * jnp.where(bearing == 0, 1.0, 0.75)
    size = difficulty * jnp.array([config[kind.limit] for kind in KINDS.values()])[student.kind]
    rise = jnp.where(jnp.asarray(_SLOPED)[student.kind], jnp.tan(jnp.radians(size)) * u["cell"], size)
    tile = Tile(student.kind, u["cell"], rise, jnp.floor(u["shift"]))
    return Route(tile, bearing, config.max_slant * u["slant"] ** 3 - bearing)


def graded(
    config: ConfigDict, key: jax.Array, student: Student, passed: jax.Array, fell: jax.Array, failed: jax.Array
) -> Student:
    """A level up for a pass and one down for a fall, but only part of one for getting stuck or losing the gait.

    Robots learn to climb fastest where they mostly get stuck. One that passes the top level goes to a random one, so
    that none is forgotten.
    """
    fall = jnp.where(student.roaming, 2.0, 1.0)  # a push that fells most robots teaches little
    level = jnp.maximum(student.level + passed - fall * fell - config.demotion * failed, 0)
    again = jnp.floor(config.levels * jnp.sqrt(jax.random.uniform(key)))
    return student._replace(level=jnp.where(level > config.levels - 0.5, again, level))
