"""An actor that samples its action by denoising, and learns from a teacher's."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout
from mjx_loco.policy.estimators import Estimate, EstimatorTargets, squared_error
from mjx_loco.policy.layers import MLP, Dense

_HARMONICS = np.pi * np.array([0.5, 1, 2, 4], np.float32)


class Denoiser(nnx.Module):
    """Predicts the action a from x = t·a + (1 − t)·ε, with ε unit Gaussian: flow matching (Lipman et al. 2023).

    With `diffusion.steps=0` it only ever sees x = 0 and t = 0, which is plain regression.
    """

    memory_size = 0

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net, self.present, self.steps = config.network, layout.present, config.diffusion.steps
        self.noise, self.size = net.initial_std, len(layout.action)
        self.encoder = MLP(layout.actor, net.encoder, net.activation, net.symmetric, rngs)
        inputs = [layout.present_mirror, self.encoder.outputs, layout.action, mirror.unchanged(2 * len(_HARMONICS))]
        self.body = MLP(mirror.join(inputs), net.body, net.activation, net.symmetric, rngs)
        self.head = Dense(self.body.outputs, layout.action, net.symmetric, rngs, gain=0.1)

    def __call__(
        self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None = None
    ) -> tuple[jax.Array, Estimate]:
        """Euler steps from x = 0, so that nothing random runs on the robot. The targets' truth is the teacher's."""
        condition, steps = self._condition(x), max(self.steps, 1)
        action = jnp.zeros((*x.shape[:-1], self.size))
        for step in range(steps):
            action += (self._clean(condition, action, step / steps) - action) / (steps - step)
        action = jnp.where(targets.use_estimate, action, targets.truth) if targets else action
        return action, Estimate(condition, memory)

    def loss(self, x: jax.Array, action: jax.Array, key: jax.Array) -> jax.Array:
        time_key, noise_key = jax.random.split(key)
        # The sampler's first step starts from t = 0 exactly, so that gets a share of its own.
        t = jnp.maximum(jax.random.uniform(time_key, (*x.shape[:-1], 1), minval=-0.1), 0) * bool(self.steps)
        noisy = (t * action + (1 - t) * jax.random.normal(noise_key, action.shape)) * bool(self.steps)
        return squared_error(self._clean(self._condition(x), noisy, t), action)

    def noise_log_std(self) -> jax.Array:
        """Noise on the executed action shows the student how its teachers recover from mistakes."""
        return jnp.full(self.size, np.log(self.noise), jnp.float32)

    def _condition(self, x: jax.Array) -> jax.Array:
        return jnp.concatenate([x[..., : self.present], self.encoder(x)], axis=-1)

    def _clean(self, condition: jax.Array, noisy: jax.Array, t: jax.Array | float) -> jax.Array:
        angles = jnp.broadcast_to(t * _HARMONICS, (*noisy.shape[:-1], len(_HARMONICS)))
        return self.head(self.body(jnp.concatenate([condition, noisy, jnp.sin(angles), jnp.cos(angles)], axis=-1)))
