"""Heightfields whose cells each hold a plane, which gives exact slopes and vertical risers.

A kind of terrain is one pattern of unit cells. Each robot has its own `Tile`, which stretches a pattern to a cell
size and a rise, so treads and heights vary continuously while the table stays in the processor's cache.
Robots start at the origin, on level ground, and cross the pattern along +x. It repeats along y.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from mjx_loco.errors import UserError

APRON = 3  # level cells between the origin and a pattern that is crossed
_BEHIND = 2  # level cells behind the origin
_PLANK = 0.13  # cells, the thickness of a tread that overhangs

Pattern = Callable[[np.random.Generator, int], np.ndarray]
"""Given a width, returns (rows, columns) heights in rises, or (rows, columns, 3) with their changes across x and y.

If robots cross it, the last row goes on for ever, so it must be level.
"""


class Kind(NamedTuple):
    pattern: Pattern
    limit: str | float  # the hardest level's rise in m, or the option under `terrain` that gives it
    share: float  # default share of the robots that are not on flat ground
    direction: float = 1.0  # -1 turns the pattern upside down
    sloped: bool = False  # the limit is an angle in degrees
    open: bool = False  # the pattern repeats along x too, and robots roam on it under any command
    cell: float = 0.0  # m, if it is not drawn from `terrain.tread`
    overhang: float = 0.0  # cells; each tile's risers that face along x stand back under their treads by up to this


class Tile(struct.PyTreeNode):
    kind: jax.Array  # () index into the terrain's kinds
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
    overhang: jax.Array
    plank: jax.Array


def pick(values: Sequence[Any], index: Any) -> Any:
    """`values[index]` for a short table, without a lookup that XLA would not vectorise."""
    result = jnp.asarray(values[0])
    for position, value in enumerate(values):
        result = result if np.all(value == values[0]) else jnp.where(index == position, value, result)
    return result


def _cells(name: str, kind: Kind, rng: np.random.Generator, width: int) -> np.ndarray:
    cells = kind.direction * np.asarray(kind.pattern(rng, width), np.float32)
    if cells.ndim == 2:
        cells = cells[..., None] * (1, 0, 0)
    if cells.ndim != 3 or cells.shape[2] != 3 or not cells.size or not np.isfinite(cells).all():
        raise UserError(f"The terrain {name!r} must give finite (rows, columns) heights; its shape is {cells.shape}.")
    return cells


def _vertices(cells: np.ndarray, kind: Kind) -> np.ndarray:
    """(rows, columns, 12): the four planes around each vertex, so that a patch is one lookup."""
    before = cells[-1:] if kind.open else np.zeros((_BEHIND + APRON, *cells.shape[1:]))
    cells = np.concatenate([before, cells, cells[:0] if kind.open else cells[-1:]])
    corners = []
    for x in (0, 1):
        for y in (0, 1):
            corner = np.roll(cells, 1 - y, axis=1)[x : len(cells) - 1 + x].copy()
            corner[..., 0] += corner[..., 1] * (0.5 - x) + corner[..., 2] * (0.5 - y)
            corners.append(corner)
    return np.concatenate(corners, axis=-1).astype(np.float32)


class Terrain:
    """The patterns of some kinds. Those that are generated are `width` cells wide."""

    def __init__(self, kinds: Mapping[str, Kind], width: int) -> None:
        rng = np.random.default_rng(0)
        self.names, self.kinds = tuple(kinds), tuple(kinds.values())
        patterns = [_cells(name, kind, rng, width) for name, kind in kinds.items()]
        tables = [_vertices(cells, kind) for cells, kind in zip(patterns, self.kinds, strict=True)]
        self.lengths, self.widths = ([float(cells.shape[axis]) for cells in patterns] for axis in (0, 1))
        self._rows = [float(len(table)) for table in tables]
        self._starts = np.cumsum([0, *(table.size // 12 for table in tables)], dtype=np.int32)[:-1].tolist()
        self._vertices = np.concatenate([table.reshape(-1, 12) for table in tables])

    def of(self, kind: Any, field: str) -> Any:
        """A field of the `Kind` with that index."""
        return pick([getattr(each, field) for each in self.kinds], kind)

    def patch(self, tile: Tile, x: jax.Array, y: jax.Array) -> Patch:
        rows, width, is_open = pick(self._rows, tile.kind), pick(self.widths, tile.kind), self.of(tile.kind, "open")
        row, column = jnp.floor(x / tile.cell + 0.5), jnp.floor(y / tile.cell + 0.5)
        row = jnp.where(is_open, row, jnp.clip(row, 1 - _BEHIND, rows - _BEHIND))
        across = _wrapped(jnp.where(is_open, row, row + _BEHIND - 1), rows)
        index = pick(self._starts, tile.kind) + (across * width + _wrapped(column + tile.shift, width)).astype(int)
        unit = jnp.take(self._vertices, index, axis=0, mode="clip")
        grade = tile.rise / tile.cell
        cells = (
            Plane(unit[..., i] * tile.rise, unit[..., i + 1] * grade, unit[..., i + 2] * grade) for i in (0, 3, 6, 9)
        )
        overhang = self.of(tile.kind, "overhang") * tile.cell * ((tile.shift + 1) / width) ** 2  # mostly nosings
        return Patch(x - row * tile.cell, y - column * tile.cell, tuple(cells), overhang, _PLANK * tile.cell)

    def height(self, tile: Tile, x: jax.Array, y: jax.Array) -> jax.Array:
        dx, dy, cells, *_ = self.patch(tile, x, y)
        tops = [cell.at(dx, dy) for cell in cells]
        return jnp.where(dx >= 0, jnp.where(dy >= 0, tops[3], tops[2]), jnp.where(dy >= 0, tops[1], tops[0]))


def _wrapped(index: jax.Array, count: jax.Array) -> jax.Array:
    return index - count * jnp.floor((index + 0.5) * (1 / count))
