"""Proximal policy optimisation (Schulman et al. 2017), with a privileged critic and a supervised estimator."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from ml_collections import ConfigDict

from mjx_loco.interface import Layout, Observation, Outcome
from mjx_loco.learn.estimators import Lesson
from mjx_loco.learn.networks import Actor, Agent, Critic
from mjx_loco.learn.normalizer import ROBOTS
from mjx_loco.learn.rollout import Experience


class Learner(struct.PyTreeNode):
    agent: Agent
    average: Actor  # a running mean of the actor's weights: the policy that is scored and exported
    optimizer: Any  # the actor's state and the critic's
    learning_rate: jax.Array  # () the actor's
    key: jax.Array

    @staticmethod
    def create(config: ConfigDict, agent: Agent, key: jax.Array) -> "Learner":
        states = tuple(_optimizer(config).init(jax.tree.leaves(net)) for net in (agent.actor, agent.critic))
        return Learner(agent, agent.actor, states, jnp.float32(config.learning_rate), key)


class Batch(NamedTuple):
    """Every leaf is (time, robots, ...). Observations are normalised."""

    observation: Observation
    mean: jax.Array
    action: jax.Array
    valid: jax.Array
    advantage: jax.Array
    target: jax.Array
    following: jax.Array  # the next noise-free frame
    memory: jax.Array  # (1, robots, M) before the first step


def advantages(outcome: Outcome, values: jax.Array, discount: float, trace: float) -> jax.Array:
    """Generalised advantage estimation (Schulman et al. 2016). `values` has one step more than `outcome`."""
    errors = outcome.reward + discount * ~outcome.terminated * values[1:] - values[:-1]
    carries = discount * trace * ~(outcome.terminated | outcome.truncated)

    def back(later: jax.Array, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        advantage = now[0] + now[1] * later
        return advantage, advantage

    return jax.lax.scan(
        back, jnp.zeros_like(errors[0]), (errors * outcome.valid, carries * outcome.valid), reverse=True
    )[1]


def _optimizer(config: ConfigDict) -> optax.GradientTransformation:
    """Gives a direction for each weight, with entries of about Adam's size. The caller applies the rate."""

    def orthogonal(weight: jax.Array) -> bool:
        return config.optimizer == "muon" and weight.ndim == 2 and min(weight.shape) >= 32

    size = optax.stateless_with_tree_map(lambda direction, _: 0.3 * max(direction.shape) ** 0.5 * direction)
    muon = optax.chain(
        optax.contrib.scale_by_muon(
            beta=0.9, weight_dimension_numbers=lambda w: jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(), w)
        ),
        size,
    )
    each = optax.partition(
        {True: muon, False: optax.scale_by_adam(b2=0.99)}, lambda weights: [*map(orthogonal, weights)]
    )
    return optax.chain(optax.clip_by_global_norm(config.max_gradient_norm), each)


def _log_density(action: jax.Array, mean: jax.Array, log_std: jax.Array) -> jax.Array:
    return jnp.sum(-0.5 * ((action - mean) * jnp.exp(-log_std)) ** 2 - log_std, axis=-1)


def _loss(
    config: ConfigDict, old_log_std: jax.Array, networks: tuple[Actor, Critic], batch: Batch, lesson: Lesson
) -> tuple[jax.Array, dict[str, jax.Array]]:
    actor, critic = networks
    observation, log_std = batch.observation, actor.spread()
    mean, belief = actor(batch.memory[0], observation.actor, observation.first, lesson)
    change = _log_density(batch.action, mean, log_std) - _log_density(batch.action, batch.mean, old_log_std)
    ratio = jnp.exp(jnp.minimum(change, 5))
    gain = jnp.minimum(ratio * batch.advantage, jnp.clip(ratio, 1 - config.clip, 1 + config.clip) * batch.advantage)
    spread = (jnp.exp(2 * old_log_std) + (batch.mean - mean) ** 2) * jnp.exp(-2 * log_std)
    per_sample = {
        "policy_loss": -gain,
        "value_loss": (critic(observation.critic) - batch.target) ** 2,
        "estimator_loss": belief.loss,
        "kl": jnp.sum(log_std - old_log_std + (spread - 1) / 2, axis=-1),
    }
    stats = {name: jnp.mean(value * batch.valid) for name, value in per_sample.items()}
    loss = stats["policy_loss"] + stats["value_loss"] + config.estimator_weight * stats["estimator_loss"]
    return loss - config.entropy * log_std.sum(), stats


def _rates(config: ConfigDict, learner: Learner, trusted: jax.Array) -> tuple[Any, Any]:
    """The rate of each weight of the actor and of the critic."""
    actor, critic = learner.agent.actor, learner.agent.critic
    adapting = set(map(id, jax.tree.leaves(actor.estimator.adapter)))

    def rate(weight: jax.Array) -> jax.Array:
        if not adapting:
            return learner.learning_rate
        return trusted * config.learning_rate if id(weight) in adapting else ~trusted * learner.learning_rate

    return jax.tree.map(rate, actor), jax.tree.map(lambda _: config.learning_rate, critic)


def _descend(
    config: ConfigDict, old_log_std: jax.Array, learner: Learner, batch: Batch, lesson: Lesson
) -> tuple[Learner, dict[str, jax.Array]]:
    networks = learner.agent.actor, learner.agent.critic
    gradients, stats = jax.lax.pmean(
        jax.grad(partial(_loss, config, old_log_std), has_aux=True)(networks, batch, lesson), ROBOTS
    )
    stepped, states = [], []
    rates = _rates(config, learner, lesson.trusted)
    for network, gradient, state, rate in zip(networks, gradients, learner.optimizer, rates, strict=True):
        weights, structure = jax.tree.flatten(network)
        directions, state = _optimizer(config).update(jax.tree.leaves(gradient), state)
        steps = zip(weights, jax.tree.leaves(rate), directions, strict=True)
        stepped.append(jax.tree.unflatten(structure, [w - r * d for w, r, d in steps]))
        states.append(state)
    agent = learner.agent.replace(actor=stepped[0], critic=stepped[1])
    return learner.replace(agent=agent, optimizer=tuple(states)), stats


def _batch(
    config: ConfigDict, layout: Layout, agent: Agent, experience: Experience, memory: jax.Array, last: Observation
) -> Batch:
    observation, last = experience.observation, agent.normalized(last)
    values = jnp.concatenate([agent.critic(observation.critic), agent.critic(last.critic)[None]])
    frame = slice(layout.present - len(layout.frame), layout.present)
    following = jnp.concatenate([observation.critic[1:, :, frame], last.critic[None, :, frame]])
    outcome = experience.outcome.replace(reward=experience.outcome.reward * config.reward_scale)
    advantage = advantages(outcome, values, config.discount, config.trace)
    mean, square = jax.lax.pmean((advantage.mean(), (advantage**2).mean()), ROBOTS)
    standard = (advantage - mean) * jax.lax.rsqrt(jnp.maximum(square - mean**2, 0) + 1e-12)
    target = advantage + values[:-1]
    return Batch(
        observation, experience.mean, experience.action, outcome.valid, standard, target, following, memory[None]
    )


def update(
    config: ConfigDict,
    layout: Layout,
    learner: Learner,
    experience: Experience,
    memory: jax.Array,
    last: Observation,
    trusted: jax.Array,
) -> tuple[Learner, dict[str, jax.Array]]:
    """Learns from one rollout, which began with `memory` and ended at `last`.

    A minibatch holds whole trajectories, so that a recurrent actor is trained through time.
    """
    agent = learner.agent
    batch, old_log_std = _batch(config, layout, agent, experience, memory, last), agent.actor.spread()
    key, shuffle_key, lesson_key = jax.random.split(learner.key, 3)
    robots = jnp.tile(jnp.arange(len(memory)), (config.epochs, 1))
    order = jax.random.permutation(shuffle_key, robots, axis=1, independent=True)

    def minibatch(learner: Learner, chosen: jax.Array) -> tuple[Learner, dict[str, jax.Array]]:
        rows = jax.tree.map(lambda x: jnp.take(x, chosen, axis=1, mode="clip"), batch)
        noise_key = jax.random.fold_in(lesson_key, chosen[0])
        lesson = Lesson(rows.observation.hidden, trusted, rows.following, noise_key)
        return _descend(config, old_log_std, learner, rows, lesson)

    learner, stats = jax.lax.scan(minibatch, learner, order.reshape(config.epochs * config.minibatches, -1))
    stats = {name: values[-config.minibatches :].mean() for name, values in stats.items()}
    factor = jnp.clip(jnp.sqrt(config.target_kl / stats["kl"]), 0.67, 1.2)
    rate = jnp.clip(learner.learning_rate * factor, 1e-5, config.learning_rate)
    symmetric = agent.actor.head.symmetric
    agent = learner.agent.replace(
        actor_normalizer=agent.actor_normalizer.updated(last.actor, layout.actor if symmetric else None),
        critic_normalizer=agent.critic_normalizer.updated(last.critic, layout.critic if symmetric else None),
    )
    # The window grows with the run, so that a young policy is not held back by its past.
    blend = 1 / jnp.minimum(1 + agent.actor_normalizer.updates / 50, config.average_over)
    average = jax.tree.map(lambda old, new: old + blend * (new - old), learner.average, agent.actor)
    stats |= {"learning_rate": rate, "action_std": jnp.exp(agent.actor.spread()).mean()}
    return Learner(agent, average, learner.optimizer, rate, key), stats
