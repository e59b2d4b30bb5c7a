"""From a rollout to the samples that PPO learns from."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from mjx_loco.interface import Layout, Observation, Outcome
from mjx_loco.learn.agent import Agent
from mjx_loco.learn.rollout import Experience
from mjx_loco.policy.normalizer import ROBOTS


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


def advantages(outcome: Outcome, values: jax.Array, discount: float, gae_lambda: float) -> jax.Array:
    """Generalised advantage estimation (Schulman et al. 2016). `values` has one step more than `outcome`."""
    errors = outcome.reward + discount * ~outcome.terminated * values[1:] - values[:-1]
    carries = discount * gae_lambda * ~(outcome.terminated | outcome.truncated)

    def back(later: jax.Array, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        advantage = now[0] + now[1] * later
        return advantage, advantage

    return jax.lax.scan(
        back, jnp.zeros_like(errors[0]), (errors * outcome.valid, carries * outcome.valid), reverse=True
    )[1]


def batch(
    config: ConfigDict, layout: Layout, agent: Agent, experience: Experience, memory: jax.Array, last: Observation
) -> Batch:
    observation, last, critic = experience.observation, agent.normalized(last), agent.critic.network
    values = jnp.concatenate([critic(observation.critic), critic(last.critic)[None]])
    frame = slice(layout.present - len(layout.frame), layout.present)
    following = jnp.concatenate([observation.critic[1:, :, frame], last.critic[None, :, frame]])
    outcome = experience.outcome.replace(reward=experience.outcome.reward * config.reward_scale)
    advantage = advantages(outcome, values, config.discount, config.gae_lambda)
    mean, square = jax.lax.pmean((advantage.mean(), (advantage**2).mean()), ROBOTS)
    standard = (advantage - mean) * jax.lax.rsqrt(jnp.maximum(square - mean**2, 0) + 1e-12)
    target = advantage + values[:-1]
    return Batch(
        observation, experience.mean, experience.action, outcome.valid, standard, target, following, memory[None]
    )
