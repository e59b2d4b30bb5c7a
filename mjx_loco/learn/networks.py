"""The blind actor with its estimator, and the privileged critic."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, struct
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout, Observation
from mjx_loco.learn.layers import GRU, MLP, Dense
from mjx_loco.learn.normalizer import Normalizer


class Decision(NamedTuple):
    mean: jax.Array  # (time, ..., actions)
    estimate: jax.Array  # (time, ..., E)
    memory: jax.Array  # (..., M) after the last step; empty for the history actor


class Actor(nnx.Module):
    """An encoder sums up the past. The body acts on that, on the estimate drawn from it, and on the present."""

    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net, symmetric = config.network, config.network.symmetric
        self.present, self.action_mirror = layout.present, layout.action if symmetric else None
        self.memory_size = net.gru if config.actor == "gru" else 0
        self.encoder: GRU | MLP = (
            GRU(layout.actor, net.gru, symmetric, rngs)
            if self.memory_size
            else MLP(layout.actor, net.encoder, net.activation, symmetric, rngs)
        )
        self.estimator = Dense(self.encoder.outputs, layout.hidden, symmetric, rngs)
        present = mirror.Mirror(layout.actor.index[: self.present], layout.actor.sign[: self.present])
        inputs = mirror.join([present, layout.hidden, self.encoder.outputs])
        self.body = MLP(inputs, net.body, net.activation, symmetric, rngs)
        self.head = Dense(self.body.outputs, layout.action, symmetric, rngs, gain=0.02)
        self.log_std = nnx.Param(jnp.full(len(layout.action), np.log(net.initial_std), jnp.float32))

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array) -> Decision:
        """`x` is normalised, with time as its first axis."""
        if isinstance(self.encoder, GRU):
            past = self.encoder(memory, x, first)
            memory = past[-1]
        else:
            past = self.encoder(x)
        estimate = self.estimator(past)
        inputs = jnp.concatenate([x[..., : self.present], jax.lax.stop_gradient(estimate), past], axis=-1)
        return Decision(self.head(self.body(inputs)), estimate, memory)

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
        decision = self.actor(memory, self.actor_normalizer(observation)[None], first[None])
        return decision.mean[0], decision.memory
