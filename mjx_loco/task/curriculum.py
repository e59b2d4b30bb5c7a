"""Who trains on which terrain, and how hard it is."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.patterns import FLAT, OPEN_GROUND
from mjx_loco.sim.terrain import APRON, Terrain, Tile, pick
from mjx_loco.task import commands, draw, gait, sampling

WAYS = ("forward", "backward", "sideways", "any")
MAP = "map"  # the name of the kind that `terrain.map.file` makes


class TerrainLevel(NamedTuple):
    """What a robot keeps from episode to episode. Its level is for one kind of terrain, in one gait, facing one way."""

    kind: jax.Array  # () index into the terrain's kinds
    gait: jax.Array  # () index into `commands.gaits`
    way: jax.Array  # () index into `WAYS`
    level: jax.Array  # () from 0 to levels − 1; on open ground it also sets how hard the pushes are


class Route(NamedTuple):
    """The way across a tile."""

    tile: Tile
    bearing: jax.Array  # () rad, the direction of travel in the body frame
    heading: jax.Array  # () rad, the yaw that the robot is steered to


class TerrainCurriculum:
    def __init__(self, config: ConfigDict, scale: float) -> None:
        """`scale` is the robot's length."""
        self.config, self.commands, registry = config.terrain, config.commands, config.registry
        shares = {name: share for name, share in sorted(self.config.share.items()) if share}
        kinds = {name: registry.terrains[name] for name in shares}
        shares = {name: share / sum(shares.values()) for name, share in shares.items()}
        if registry.height_map is not None:
            kinds[MAP], share = registry.height_map.kind(scale), self.config.map.share
            shares = {name: (1 - share) * each for name, each in shares.items()} | {MAP: share}
        self.terrain = Terrain({FLAT: OPEN_GROUND} | kinds, self.config.width)
        # Only robots that choose their gait meet overhangs, which slow the learning of a bound or a hop.
        every = np.array([*shares.values()])
        plain = every * [not kind.overhang for kind in kinds.values()]
        self._free_odds, self._odds = map(self._with_flat, (every, plain if plain.any() else every))

    def _with_flat(self, shares: np.ndarray) -> list[float]:
        return [self.config.flat_share, *(1 - self.config.flat_share) * shares / shares.sum()]

    def _free(self, index: jax.Array) -> jax.Array:
        return pick([each.name == gait.FREE for each in commands.gaits(self.commands)], index)

    def roaming(self, level: TerrainLevel) -> jax.Array:
        """On open ground, with nothing to cross."""
        return self.terrain.of(level.kind, "open")

    def finish(self, tile: Tile) -> jax.Array:
        """The x at which the hind feet have left the pattern."""
        return (APRON + pick(self.terrain.lengths, tile.kind)) * tile.cell

    def grade(self, tile: Tile) -> jax.Array:
        """tan(slope) on a slope, and zero elsewhere."""
        return self.terrain.of(tile.kind, "sloped") * tile.rise / tile.cell

    def initial_level(self, key: jax.Array) -> TerrainLevel:
        config = self.config
        u = draw.uniform(key, kind=draw.UNIT, gait=draw.UNIT, way=draw.UNIT, level=(0, config.start_level + 1 - 1e-3))
        index = draw.choice(u["gait"], sampling.gait_odds(self.commands))
        free = self._free(index)
        way = jnp.where(free, draw.choice(u["way"], config.free_ways), draw.choice(u["way"], config.ways))
        kind = jnp.where(free, draw.choice(u["kind"], self._free_odds), draw.choice(u["kind"], self._odds))
        return TerrainLevel(kind, index, way, jnp.floor(u["level"]))

    def draw_route(self, key: jax.Array, level: TerrainLevel) -> Route:
        config, terrain = self.config, self.terrain
        u = draw.uniform(
            key, cell=config.tread, shift=draw.UNIT, level=(-0.5, 1.5), bearing=draw.within(np.pi), slant=(-1, 1)
        )
        bearing = jnp.stack([0.0, np.pi, jnp.sign(u["bearing"]) * np.pi / 2, u["bearing"]])[level.way]
        limits = [float(config[kind.limit] if isinstance(kind.limit, str) else kind.limit) for kind in terrain.kinds]
        size = jnp.clip((level.level + u["level"]) / config.levels, 0, 1) * pick(limits, level.kind)
        cell = jnp.where(terrain.of(level.kind, "cell") > 0, terrain.of(level.kind, "cell"), u["cell"])
        rise = jnp.where(terrain.of(level.kind, "sloped"), jnp.tan(jnp.radians(size)) * cell, size)
        tile = Tile(level.kind, cell, rise, jnp.floor(u["shift"] * pick(terrain.widths, level.kind)))
        return Route(tile, bearing, config.max_slant * u["slant"] ** 3 - bearing)

    def update_level(
        self, key: jax.Array, level: TerrainLevel, passed: jax.Array, fell: jax.Array, failed: jax.Array
    ) -> TerrainLevel:
        """A level up for a pass and one down for a fall, but only part of one for getting stuck or losing the gait.

        Robots learn to climb fastest where they mostly get stuck. One that passes the top level goes to a random one,
        so that none is forgotten.
        """
        # One that chooses its gait would learn to step high everywhere, if it mostly failed.
        share = jnp.where(self._free(level.gait), 1.0, self.config.gait_demotion)
        fall = jnp.where(self.roaming(level), 2.0, share)  # a push that fells most robots teaches little
        next_level = jnp.maximum(level.level + passed - fall * fell - share * self.config.demotion * failed, 0)
        again = jnp.floor(self.config.levels * jnp.sqrt(jax.random.uniform(key)))
        return level._replace(level=jnp.where(next_level > self.config.levels - 0.5, again, next_level))
