"""Running mean and variance of a network's input."""

import jax
import jax.numpy as jnp
from flax import struct

from mjx_loco.mirror import Mirror

ROBOTS = "robots"  # the mesh axis over which robots are sharded


class Normalizer(struct.PyTreeNode):
    mean: jax.Array  # (N,)
    square: jax.Array  # (N,) mean of squares
    updates: jax.Array  # ()

    @staticmethod
    def create(size: int) -> "Normalizer":
        return Normalizer(jnp.zeros(size), jnp.ones(size), jnp.zeros(()))

    def __call__(self, x: jax.Array) -> jax.Array:
        # The floor keeps an input that has not varied yet from being blown up when it does.
        return (x - self.mean) * jax.lax.rsqrt(jnp.maximum(self.square - self.mean**2, 0) + 1e-3)

    def updated(self, batch: jax.Array, mirror: Mirror | None) -> "Normalizer":
        """Takes in a (robots, N) batch from every device, and its mirror image if given."""
        mean, square = jax.lax.pmean((batch.mean(0), (batch**2).mean(0)), ROBOTS)
        if mirror is not None:
            mean, square = (mean + mirror(mean)) / 2, (square + mirror.permute(square)) / 2
        rate = 1 / (self.updates + 1)
        return Normalizer(
            self.mean + rate * (mean - self.mean), self.square + rate * (square - self.square), self.updates + 1
        )
