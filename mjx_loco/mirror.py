"""How a vector changes when the world is reflected left to right."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np


@dataclass(frozen=True)
class Mirror:
    """A signed permutation that is its own inverse: `mirrored[i] = sign[i] * x[index[i]]`."""

    index: tuple[int, ...]
    sign: tuple[float, ...]

    def __len__(self) -> int:
        return len(self.index)

    def __call__(self, x: jax.Array, axis: int = -1) -> jax.Array:
        sign = np.array(self.sign, np.float32).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
        return self.permute(x, axis) * sign

    def permute(self, x: jax.Array, axis: int = -1) -> jax.Array:
        """Reflects magnitudes, such as variances, which keep their sign."""
        return _permute(x, self.index, axis)


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _permute(x: jax.Array, index: tuple[int, ...], axis: int) -> jax.Array:
    return jnp.take(x, np.array(index, int), axis=axis, mode="clip")


# The permutation is its own transpose. Left to itself, JAX would differentiate it into a slow scatter.
_permute.defvjp(lambda x, index, axis: (_permute(x, index, axis), None), lambda i, axis, _, g: (_permute(g, i, axis),))


def signs(*sign: float) -> Mirror:
    """Entries that stay in place."""
    return Mirror(tuple(range(len(sign))), sign)


def unchanged(size: int) -> Mirror:
    return signs(*[1.0] * size)


def swap_pairs(pairs: int, width: int = 1) -> Mirror:
    """Blocks of `width` entries that trade places two by two, as right and left legs do."""
    index = np.arange(pairs * 2 * width).reshape(pairs, 2, width)[:, ::-1]
    return Mirror(tuple(index.ravel().tolist()), (1.0,) * index.size)


def join(parts: Iterable[Mirror]) -> Mirror:
    """The mirror of a concatenation."""
    index: list[int] = []
    sign: list[float] = []
    for part in parts:
        index += [len(sign) + i for i in part.index]
        sign += part.sign
    return Mirror(tuple(index), tuple(sign))


VECTOR = signs(1, -1, 1)
ROTATION = signs(-1, 1, -1)
FEET = swap_pairs(2)
