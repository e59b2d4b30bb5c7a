"""The blind actor with its estimator, and the policy: all that export, scoring and driving need."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, struct
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout
from mjx_loco.policy.denoiser import Denoiser
from mjx_loco.policy.estimators import Estimate, Estimator, EstimatorTargets
from mjx_loco.policy.layers import MLP, Dense
from mjx_loco.policy.normalizer import Normalizer


class Actor(nnx.Module):
    """An estimator sums up the past. The body acts on that and on the present."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net, symmetric = config.network, config.network.symmetric
        self.present, self.action_mirror = layout.present, layout.explored if symmetric else None
        self.estimator: Estimator = config.registry.estimators[config.estimator.kind](config, layout, rngs)
        inputs = mirror.join([layout.present_mirror, self.estimator.outputs])
        self.body = MLP(inputs, net.body, net.activation, symmetric, rngs)
        self.head = Dense(self.body.outputs, layout.action, symmetric, rngs, gain=0.02)
        self.log_std = nnx.Param(jnp.full(len(layout.explored), np.log(net.initial_std), jnp.float32))

    @property
    def memory_size(self) -> int:
        return self.estimator.memory_size

    def __call__(
        self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: EstimatorTargets | None = None
    ) -> tuple[jax.Array, Estimate]:
        """The mean action. `x` is normalised, with time as its first axis."""
        estimate = self.estimator(memory, x, first, targets)
        return self.head(self.body(jnp.concatenate([x[..., : self.present], estimate.features], axis=-1))), estimate

    def noise_log_std(self) -> jax.Array:
        """The log standard deviation of the exploration noise, which guided actions go without."""
        log_std = self.log_std[...]
        return log_std if self.action_mirror is None else (log_std + self.action_mirror.permute(log_std)) / 2


class Policy(struct.PyTreeNode):
    actor: Any  # an `Actor` or a `Denoiser`
    normalizer: Normalizer

    @staticmethod
    def create(config: ConfigDict, layout: Layout, key: jax.Array) -> "Policy":
        actor = {"ppo": Actor, "diffusion": Denoiser}[config.algorithm]
        return Policy(actor(config, layout, nnx.Rngs(params=key)), Normalizer.create(len(layout.actor)))

    def initial_memory(self) -> jax.Array:
        return jnp.zeros(self.actor.memory_size)

    def step(self, memory: jax.Array, observation: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The action and the next memory."""
        mean, estimate = self.actor(memory, self.normalizer(observation)[None], jnp.zeros(1, bool))
        return mean[0], estimate.memory
