"""Random numbers by name."""

from typing import Any

import jax
import numpy as np


def uniform(key: jax.Array, **ranges: tuple[Any, Any]) -> dict[str, jax.Array]:
    """A uniform draw for each (low, high), shaped like its bounds. One generator call serves all, to compile fast."""
    shapes = [np.broadcast_shapes(np.shape(low), np.shape(high)) for low, high in ranges.values()]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    parts = jax.numpy.split(jax.random.uniform(key, (ends[-1],)), ends[:-1])
    return {
        name: low + (high - low) * part.reshape(shape)
        for (name, (low, high)), part, shape in zip(ranges.items(), parts, shapes, strict=True)
    }


def within(bound: Any, size: int | None = None) -> tuple[Any, Any]:
    """The range ±bound, for `size` numbers if given."""
    high = bound if size is None else bound * np.ones(size, np.float32)
    return -high, high


UNIT = (0.0, 1.0)


def choice(unit: jax.Array, odds: Any) -> jax.Array:
    """An index with those relative odds, from a draw in `UNIT`."""
    return (unit >= np.cumsum(odds)[:-1] / np.sum(odds)).sum()
