"""A policy with its privileged critic."""

import jax
from flax import nnx, struct
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout, Observation
from mjx_loco.policy.actor import Policy
from mjx_loco.policy.layers import MLP, Dense
from mjx_loco.policy.normalizer import Normalizer


class ValueNetwork(nnx.Module):
    def __init__(self, config: ConfigDict, layout: Layout, rngs: nnx.Rngs) -> None:
        net = config.network
        self.body = MLP(layout.critic, net.critic, net.activation, net.symmetric, rngs)
        self.head = Dense(self.body.outputs, mirror.unchanged(1), net.symmetric, rngs, gain=0.1)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.head(self.body(x))[..., 0]


class Critic(struct.PyTreeNode):
    network: ValueNetwork
    normalizer: Normalizer

    @staticmethod
    def create(config: ConfigDict, layout: Layout, key: jax.Array) -> "Critic":
        return Critic(ValueNetwork(config, layout, nnx.Rngs(params=key)), Normalizer.create(len(layout.critic)))


class Agent(struct.PyTreeNode):
    policy: Policy
    critic: Critic

    @staticmethod
    def create(config: ConfigDict, layout: Layout, key: jax.Array) -> "Agent":
        policy_key, critic_key = jax.random.split(key)
        return Agent(Policy.create(config, layout, policy_key), Critic.create(config, layout, critic_key))

    def normalized(self, seen: Observation) -> Observation:
        return seen.replace(actor=self.policy.normalizer(seen.actor), critic=self.critic.normalizer(seen.critic))
