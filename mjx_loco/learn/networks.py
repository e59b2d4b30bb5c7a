"""The blind actor with its estimator, and the privileged critic."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, struct
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout, Observation
from mjx_loco.learn.estimators import ESTIMATORS, Belief, Estimator, Lesson
from mjx_loco.learn.layers import MLP, Dense
from mjx_loco.learn.normalizer import Normalizer


class Actor(nnx.Module):
    """An estimator sums up the past. The body acts on that and on the present."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net, symmetric = config.network, config.network.symmetric
        self.present, self.action_mirror = layout.present, layout.action if symmetric else None
        self.estimator: Estimator = ESTIMATORS[config.estimator.kind](config, layout, rngs)
        present = mirror.Mirror(layout.actor.index[: self.present], layout.actor.sign[: self.present])
        inputs = mirror.join([present, self.estimator.outputs])
        self.body = MLP(inputs, net.body, net.activation, symmetric, rngs)
        self.head = Dense(self.body.outputs, layout.action, symmetric, rngs, gain=0.02)
        self.log_std = nnx.Param(jnp.full(len(layout.action), np.log(net.initial_std), jnp.float32))

    @property
    def memory_size(self) -> int:
        return self.estimator.memory_size

    def __call__(
        self, memory: jax.Array, x: jax.Array, first: jax.Array, lesson: Lesson | None = None
    ) -> tuple[jax.Array, Belief]:
        """The mean action. `x` is normalised, with time as its first axis."""
        belief = self.estimator(memory, x, first, lesson)
        return self.head(self.body(jnp.concatenate([x[..., : self.present], belief.features], axis=-1))), belief

    def spread(self) -> jax.Array:
        """The log standard deviation of the exploration noise."""
        log_std = self.log_std[...]
        return log_std if self.action_mirror is None else (log_std + self.action_mirror.permute(log_std)) / 2


class Critic(nnx.Module):
    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net = config.network
        self.body = MLP(layout.critic, net.critic, net.activation, net.symmetric, rngs)
        self.head = Dense(self.body.outputs, mirror.unchanged(1), net.symmetric, rngs, gain=0.1)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.head(self.body(x))[..., 0]


class Agent(struct.PyTreeNode):
    actor: Actor
    critic: Critic
    actor_normalizer: Normalizer
    critic_normalizer: Normalizer

    @staticmethod
    def create(config: ConfigDict, layout: Layout, key: jax.Array) -> "Agent":
        rngs = nnx.Rngs(params=key)
        networks = Actor(config, layout, rngs), Critic(config, layout, rngs)
        return Agent(*networks, Normalizer.create(len(layout.actor)), Normalizer.create(len(layout.critic)))

    def normalized(self, seen: Observation) -> Observation:
        return seen.replace(actor=self.actor_normalizer(seen.actor), critic=self.critic_normalizer(seen.critic))

    def decide(self, memory: jax.Array, observation: jax.Array, first: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The mean action and the next memory, for one step."""
        mean, belief = self.actor(memory, self.actor_normalizer(observation)[None], first[None])
        return mean[0], belief.memory
