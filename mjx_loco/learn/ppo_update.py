"""PPO's update (Schulman et al. 2017), with a privileged critic and a supervised estimator."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from ml_collections import ConfigDict

from mjx_loco.interface import Layout, Observation
from mjx_loco.learn import advantages, optimizer
from mjx_loco.learn.advantages import Batch
from mjx_loco.learn.agent import Agent, Critic, ValueNetwork
from mjx_loco.learn.rollout import Experience
from mjx_loco.policy.actor import Actor, Policy
from mjx_loco.policy.estimators import EstimatorTargets
from mjx_loco.policy.normalizer import ROBOTS

_JITTER = 0.15  # units of action; a larger second difference is taken for a deliberate one
_CALMING = 4000  # iterations over which `ppo.smoothness` comes in, since it holds a new policy back

Networks = tuple[Actor, ValueNetwork]
Stats = dict[str, jax.Array]


class Learner(struct.PyTreeNode):
    agent: Agent
    average: Actor  # a running mean of the actor's weights: the policy that is scored and exported
    optimizer: Any  # the actor's state and the critic's
    learning_rate: jax.Array  # () the actor's
    key: jax.Array

    @staticmethod
    def create(config: ConfigDict, agent: Agent, key: jax.Array) -> "Learner":
        states = tuple(optimizer.initial_state(config, net) for net in (agent.policy.actor, agent.critic.network))
        return Learner(agent, agent.policy.actor, states, jnp.float32(config.learning_rate), key)


def _log_density(action: jax.Array, mean: jax.Array, log_std: jax.Array) -> jax.Array:
    return jnp.sum(-0.5 * ((action - mean) * jnp.exp(-log_std)) ** 2 - log_std, axis=-1)


def _roughness(mean: jax.Array, valid: jax.Array) -> jax.Array:
    """A Cauchy loss on the mean action's second difference, which removes jitter and spares reflexes.

    As a reward, it would be lost in the exploration noise's.
    """
    bend = _JITTER**2 * jnp.log1p(((mean[2:] - 2 * mean[1:-1] + mean[:-2]) / _JITTER) ** 2)
    return jnp.sum(bend.sum(-1) * (valid[2:] & valid[1:-1] & valid[:-2])) / valid.size


def _loss(
    networks: Networks,
    config: ConfigDict,
    weights: tuple[Any, Any],
    old_log_std: Any,
    batch: Batch,
    targets: EstimatorTargets,
) -> tuple[jax.Array, Stats]:
    actor, critic = networks
    observation, log_std = batch.observation, actor.noise_log_std()
    outputs, estimate = actor(batch.memory[0], observation.actor, observation.first, targets)
    mean, guided = jnp.split(outputs, [len(log_std)], axis=-1)
    action, old_mean = batch.action[..., : len(log_std)], batch.mean[..., : len(log_std)]
    guide = targets.truth[..., targets.truth.shape[-1] - guided.shape[-1] :]
    change = _log_density(action, mean, log_std) - _log_density(action, old_mean, old_log_std)
    ratio = jnp.exp(jnp.minimum(change, 5))
    gain = jnp.minimum(ratio * batch.advantage, jnp.clip(ratio, 1 - config.clip, 1 + config.clip) * batch.advantage)
    variance_ratio = (jnp.exp(2 * old_log_std) + (old_mean - mean) ** 2) * jnp.exp(-2 * log_std)
    per_sample = {
        "policy_loss": -gain,
        "value_loss": (critic(observation.critic) - batch.target) ** 2,
        "estimator_loss": estimate.loss + jnp.sum((guided - guide) ** 2, axis=-1),
        "kl": jnp.sum(log_std - old_log_std + (variance_ratio - 1) / 2, axis=-1),
    }
    stats = {name: jnp.mean(value * batch.valid) for name, value in per_sample.items()}
    stats["roughness"] = _roughness(mean, batch.valid)
    loss = stats["policy_loss"] + stats["value_loss"] + config.estimator_weight * stats["estimator_loss"]
    entropy, smoothness = weights
    return loss + smoothness * stats["roughness"] - entropy * log_std.sum(), stats


def _rates(config: ConfigDict, networks: Networks, actor_rate: jax.Array, use_estimate: jax.Array) -> tuple[Any, Any]:
    """The rate of each weight of the actor and of the critic."""
    actor, critic = networks
    adapting = set(map(id, jax.tree.leaves(actor.estimator.adapter)))

    def rate(weight: jax.Array) -> jax.Array:
        if not adapting:
            return actor_rate
        return use_estimate * config.learning_rate if id(weight) in adapting else ~use_estimate * actor_rate

    return jax.tree.map(rate, actor), jax.tree.map(lambda _: config.learning_rate, critic)


def update(
    config: ConfigDict,
    layout: Layout,
    learner: Learner,
    experience: Experience,
    memory: jax.Array,
    last: Observation,
    use_estimate: jax.Array,
) -> tuple[Learner, Stats]:
    """Learns from one rollout, which began with `memory` and ended at `last`.

    A minibatch holds whole trajectories, so that a recurrent actor is trained through time.
    """
    policy, critic = learner.agent.policy, learner.agent.critic
    batch = advantages.batch(config, layout, learner.agent, experience, memory, last)
    # The normaliser counts iterations, those of a run that this one was fine-tuned from included.
    iterations, old_log_std = policy.normalizer.updates, policy.actor.noise_log_std()
    fade = 0.5 ** (iterations / config.half_life) if config.half_life else 1.0
    anneal = config.floor + (1 - config.floor) * fade
    weights = anneal * config.entropy, config.smoothness * jnp.minimum(iterations / _CALMING, 1)
    target_kl = anneal * config.target_kl
    key, shuffle_key, noise_key = jax.random.split(learner.key, 3)
    robots = jnp.tile(jnp.arange(len(memory)), (config.epochs, 1))
    order = jax.random.permutation(shuffle_key, robots, axis=1, independent=True)

    def minibatch(carried: tuple[Networks, Any], chosen: jax.Array) -> tuple[tuple[Any, Any], Stats]:
        (networks, states), rows = carried, jax.tree.map(lambda x: jnp.take(x, chosen, axis=1, mode="clip"), batch)
        targets = EstimatorTargets(
            rows.observation.estimator_target, use_estimate, rows.following, jax.random.fold_in(noise_key, chosen[0])
        )
        gradients, stats = jax.lax.pmean(
            jax.grad(_loss, has_aux=True)(networks, config, weights, old_log_std, rows, targets), ROBOTS
        )
        rates = _rates(config, networks, learner.learning_rate, use_estimate)
        stepped = (optimizer.descended(config, *each) for each in zip(networks, gradients, states, rates, strict=True))
        networks, states = zip(*stepped, strict=True)
        return (networks, states), stats

    start = (policy.actor, critic.network), learner.optimizer
    ((actor, value), states), stats = jax.lax.scan(
        minibatch, start, order.reshape(-1, len(memory) // config.minibatches)
    )
    stats = {name: values[-config.minibatches :].mean() for name, values in stats.items()}
    # Before any step is taken the divergence is zero, or by rounding just below.
    factor = jnp.clip(jnp.sqrt(target_kl / jnp.maximum(stats["kl"], 1e-9)), 0.67, 1.2)
    rate = jnp.clip(learner.learning_rate * factor, 1e-5, config.learning_rate)
    symmetric = actor.head.symmetric
    agent = Agent(
        Policy(actor, policy.normalizer.updated(last.actor, layout.actor if symmetric else None)),
        Critic(value, critic.normalizer.updated(last.critic, layout.critic if symmetric else None)),
    )
    # The window grows with the run, so that a young policy is not held back by its past.
    blend = 1 / jnp.minimum(1 + (iterations + 1) / 50, config.average_over)
    average = jax.tree.map(lambda old, new: old + blend * (new - old), learner.average, actor)
    stats |= {"learning_rate": rate, "action_std": jnp.exp(actor.noise_log_std()).mean()}
    return Learner(agent, average, states, rate, key), stats
