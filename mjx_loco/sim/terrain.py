"""Heightfields whose cells each hold a plane, which gives exact slopes and vertical risers.

A kind of terrain is one pattern of unit cells. Each robot has its own `Tile`, which stretches a pattern to a cell
size and a rise, so treads and heights vary continuously while the table stays in the processor's cache.
Robots start at the origin, on level ground, and cross the pattern along +x. It repeats along y.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from scipy import ndimage

APRON = 3  # level cells between the origin and the pattern
LENGTH = 7  # cells of pattern; beyond them the ground is level again
_BEHIND = 2  # level cells behind the origin
_ROWS = _BEHIND + APRON + LENGTH + 2

Pattern = Callable[[np.random.Generator, int], np.ndarray]
"""Returns (LENGTH + 1, width, 3): each cell's height at its centre and its change across x and y, in rises.

The last row continues for ever, so it must be level. On open ground it repeats the first instead.
"""


def _flat(rng: np.random.Generator, width: int) -> np.ndarray:
    return np.zeros((LENGTH + 1, width, 3))


def _stairs(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[..., 0] = np.minimum(np.arange(LENGTH + 1) + 1, LENGTH)[:, None]
    return cells


def _slope(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _stairs(rng, width)
    cells[:-1] += (-0.5, 1, 0)
    return cells


def _rough(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[:-1] = rng.uniform(-0.5, 0.5, (LENGTH, width, 3))
    return cells


def _blocks(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[:-1, :, 0] = rng.choice([-0.5, 0, 0.5], (LENGTH, width))
    return cells


def _fractal(rng: np.random.Generator, width: int) -> np.ndarray:
    """Two octaves of smooth noise, the second with twice the frequency and a quarter of the height."""
    corners = np.zeros((LENGTH, width))
    for knots, gain in ((3, 1.0), (6, 0.25)):
        lattice = rng.uniform(-0.5, 0.5, (knots, max(width * knots // LENGTH, 1)))
        corners += gain * ndimage.zoom(
            lattice, np.divide(corners.shape, lattice.shape), mode="grid-wrap", grid_mode=True
        )
    a, b, c, d = (np.roll(corners, shift, (0, 1)) for shift in ((0, 0), (0, -1), (-1, 0), (-1, -1)))
    cells = np.stack([(a + b + c + d) / 4, (c + d - a - b) / 2, (b + d - a - c) / 2], axis=-1)
    return np.concatenate([cells, cells[:1]])


class Kind(NamedTuple):
    pattern: Pattern
    limit: str  # the option under `terrain` that gives the hardest level's rise in m, or its angle in degrees
    share: float  # default share of the robots that are not on flat ground
    direction: float = 1.0  # -1 turns the pattern upside down
    sloped: bool = False
    open: bool = False  # the pattern repeats along x, and robots roam on it under any command


KINDS = {
    "flat": Kind(_flat, "max_step", 0.0, open=True),
    "stairs_up": Kind(_stairs, "max_step", 0.38),
    "stairs_down": Kind(_stairs, "max_step", 0.36, direction=-1.0),
    "slope_up": Kind(_slope, "max_slope", 0.07, sloped=True),
    "slope_down": Kind(_slope, "max_slope", 0.07, direction=-1.0, sloped=True),
    "rough": Kind(_rough, "max_roughness", 0.06),
    "blocks": Kind(_blocks, "max_block", 0.06),
    "fractal": Kind(_fractal, "max_roughness", 0.0, open=True),
}
FLAT = 0


def is_open(kind: jax.Array) -> jax.Array:
    return reduce(or_, (kind == index for index, each in enumerate(KINDS.values()) if each.open))


class Tile(struct.PyTreeNode):
    kind: jax.Array  # () index into KINDS
    cell: jax.Array  # () m; on stairs, the tread
    rise: jax.Array  # () m per unit of the pattern
    shift: jax.Array  # () cells along y, so that robots meet different parts of a pattern


class Plane(NamedTuple):
    """A cell's top, relative to the grid vertex that it touches."""

    height: jax.Array
    slope_x: jax.Array
    slope_y: jax.Array

    def at(self, x: Any, y: Any) -> jax.Array:
        return self.height + self.slope_x * x + self.slope_y * y


class Patch(NamedTuple):
    """The four cells around the grid vertex nearest to a point."""

    x: jax.Array  # the point's offset from the vertex
    y: jax.Array
    cells: tuple[Plane, ...]  # behind right, behind left, ahead right, ahead left


class Terrain:
    """The patterns of all kinds, `width` cells wide."""

    def __init__(self, width: int) -> None:
        rng = np.random.default_rng(0)
        cells = np.zeros((len(KINDS), _ROWS, width, 3), np.float32)
        for pattern, kind in zip(cells, KINDS.values(), strict=True):
            pattern[_BEHIND + APRON : -1] = kind.direction * kind.pattern(rng, width)
            pattern[-1] = pattern[-2]
        corners = []
        for x in (0, 1):
            for y in (0, 1):
                corner = np.roll(cells, 1 - y, axis=2)[:, x : _ROWS - 1 + x].copy()
                corner[..., 0] += corner[..., 1] * (0.5 - x) + corner[..., 2] * (0.5 - y)
                corners.append(corner)
        self.width = width
        self._corners = np.concatenate(corners, axis=-1).reshape(-1, 12)  # so that a patch is one lookup

    def patch(self, tile: Tile, x: jax.Array, y: jax.Array) -> Patch:
        row, column = jnp.floor(x / tile.cell + 0.5), jnp.floor(y / tile.cell + 0.5)
        repeats = is_open(tile.kind) * LENGTH * jnp.floor(jnp.maximum(row - APRON - 0.5, 0) / LENGTH)
        row = jnp.clip(row - repeats, 1 - _BEHIND, _ROWS - _BEHIND - 1)
        wrapped = column + tile.shift - self.width * jnp.floor((column + tile.shift + 0.5) / self.width)
        index = (tile.kind * (_ROWS - 1) + row.astype(int) + _BEHIND - 1) * self.width + wrapped.astype(int)
        unit = jnp.take(self._corners, index, axis=0, mode="clip")
        grade = tile.rise / tile.cell
        cells = (
            Plane(unit[..., i] * tile.rise, unit[..., i + 1] * grade, unit[..., i + 2] * grade) for i in (0, 3, 6, 9)
        )
        return Patch(x - (row + repeats) * tile.cell, y - column * tile.cell, tuple(cells))

    def height(self, tile: Tile, x: jax.Array, y: jax.Array) -> jax.Array:
        dx, dy, cells = self.patch(tile, x, y)
        tops = [cell.at(dx, dy) for cell in cells]
        return jnp.where(dx >= 0, jnp.where(dy >= 0, tops[3], tops[2]), jnp.where(dy >= 0, tops[1], tops[0]))
