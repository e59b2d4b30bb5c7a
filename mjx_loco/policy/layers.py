"""Layers that can be exactly left-right symmetric at no extra cost per sample.

Hidden units come in two halves that trade places under the mirror, and each kernel is averaged with its mirror image.
Activations act on single units, so they commute with the trade, and the whole network commutes with the mirror.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from flax import nnx

from mjx_loco import mirror
from mjx_loco.mirror import Mirror

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": lambda x: jnp.maximum(x, 0),
    "elu": lambda x: jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1),
}


def units(width: int) -> Mirror:
    return mirror.swap_pairs(1, width // 2)


class Dense(nnx.Module):
    def __init__(self, inputs: Mirror, outputs: Mirror, symmetric: bool, rngs: nnx.Rngs, gain: float = 1.0) -> None:
        self.inputs, self.outputs, self.symmetric = inputs, outputs, symmetric
        scale = gain * ((1 + symmetric) / len(inputs)) ** 0.5  # averaging with the mirror image halves the variance
        self.kernel = nnx.Param(scale * jax.random.normal(rngs.params(), (len(inputs), len(outputs))))
        self.bias = nnx.Param(jnp.zeros(len(outputs)))

    def weights(self) -> tuple[jax.Array, jax.Array]:
        kernel, bias = self.kernel[...], self.bias[...]
        if not self.symmetric:
            return kernel, bias
        return (kernel + self.outputs(self.inputs(kernel, axis=0))) / 2, (bias + self.outputs(bias)) / 2

    def __call__(self, x: jax.Array) -> jax.Array:
        kernel, bias = self.weights()
        return x @ kernel + bias


class MLP(nnx.Module):
    """Hidden layers, each followed by the activation."""

    def __init__(self, inputs: Mirror, widths: Sequence[int], activation: str, symmetric: bool, rngs: nnx.Rngs) -> None:
        sides = [inputs, *map(units, widths)]
        self.layers = nnx.data([Dense(a, b, symmetric, rngs) for a, b in zip(sides, sides[1:], strict=False)])
        self.activation, self.outputs = activation, sides[-1]

    def __call__(self, x: jax.Array) -> jax.Array:
        for layer in self.layers:
            x = ACTIVATIONS[self.activation](layer(x))
        return x


class Convolution(MLP):
    """Along the last axis but one, without padding. The kernel's length is a multiple of the stride."""

    def __init__(self, width: int, kernel: int, stride: int, activation: str, symmetric: bool, rngs: nnx.Rngs) -> None:
        super().__init__(mirror.join([units(width)] * kernel), (width,), activation, symmetric, rngs)
        self.stride, self.span = stride, kernel // stride

    def __call__(self, x: jax.Array) -> jax.Array:
        count = x.shape[-2] // self.stride
        blocks = x[..., : count * self.stride, :].reshape(*x.shape[:-2], count, -1)
        windows = [blocks[..., i : count - self.span + 1 + i, :] for i in range(self.span)]
        return super().__call__(jnp.concatenate(windows, axis=-1))


class GRU(nnx.Module):
    def __init__(self, inputs: Mirror, width: int, symmetric: bool, rngs: nnx.Rngs) -> None:
        self.outputs = units(width)
        gates = mirror.join([self.outputs] * 3)
        self.feed, self.loop = Dense(inputs, gates, symmetric, rngs), Dense(self.outputs, gates, symmetric, rngs)

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array) -> jax.Array:
        """The memory after each step of `x`, whose first axis is time. It is cleared where `first` is set."""
        kernel, bias = self.loop.weights()

        def step(memory: jax.Array, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            fed, first = now
            memory = jnp.where(first[..., None], 0, memory)
            (reset, keep, new), (reset_h, keep_h, new_h) = (jnp.split(g, 3, -1) for g in (fed, memory @ kernel + bias))
            candidate = jnp.tanh(new + jax.nn.sigmoid(reset + reset_h) * new_h)
            memory = candidate + jax.nn.sigmoid(keep + keep_h) * (memory - candidate)
            return memory, memory

        if len(x) == 1:  # a single step needs no loop, here or in an exported graph
            return step(memory, (self.feed(x[0]), first[0]))[0][None]
        return jax.lax.scan(step, memory, (self.feed(x), first))[1]
