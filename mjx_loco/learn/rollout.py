"""Collects experience from all the robots of a device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mjx_loco.interface import Environment, Metrics, Observation, Outcome
from mjx_loco.learn.networks import Agent


class Robots(NamedTuple):
    """Every leaf has one row for each robot."""

    state: Any
    observation: Observation
    memory: jax.Array
    key: jax.Array


class Experience(NamedTuple):
    """Every leaf is (time, robots, ...). Observations are normalised."""

    observation: Observation
    mean: jax.Array
    action: jax.Array
    outcome: Outcome


def start(env: Environment, shared: Any, memory_size: int, keys: jax.Array) -> Robots:
    def one(key: jax.Array) -> Robots:
        reset_key, key = jax.random.split(key)
        return Robots(*env.reset(shared, reset_key), jnp.zeros(memory_size), key)

    return jax.vmap(one)(keys)


@jax.jit
def _explore(
    agent: Agent, observation: Observation, memory: jax.Array, keys: jax.Array
) -> tuple[Observation, jax.Array, jax.Array, jax.Array, jax.Array]:
    observation = agent.normalized(observation)
    decision = agent.actor(memory, observation.actor[None], observation.first[None])
    keys, noise_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    mean, std = decision.mean[0], jnp.exp(agent.actor.spread())
    action = mean + std * jax.vmap(lambda key: jax.random.normal(key, std.shape))(noise_keys)
    return observation, mean, action, decision.memory, keys


@jax.jit
def _stack(rows: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *rows)


@jax.jit
def _total(metrics: Metrics) -> Metrics:
    return jax.tree.map(lambda x: x.sum((0, 1)), metrics)


def _host_scan(step: Callable[..., Any], carry: Any, length: int) -> Any:
    rows = []
    for _ in range(length):
        carry, row = step(carry, None)
        rows.append(row)
    return carry, _stack(rows)


def collect(
    env: Environment, steps: int, agent: Agent, shared: Any, robots: Robots
) -> tuple[Robots, Experience, Metrics]:
    def step(robots: Robots, _: None) -> tuple[Robots, tuple[Experience, Metrics]]:
        seen, mean, action, memory, key = _explore(agent, robots.observation, robots.memory, robots.key)
        state, observation, outcome, metrics = env.step_all(shared, robots.state, action)
        return Robots(state, observation, memory, key), (Experience(seen, mean, action, outcome), metrics)

    scan: Callable[..., Any] = _host_scan if env.on_host else jax.lax.scan
    robots, (experience, metrics) = scan(step, robots, length=steps)
    return robots, experience, _total(metrics)
