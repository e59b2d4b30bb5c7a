"""Collects experience from all the robots of a device."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from mjx_loco.interface import Environment, Metrics, Observation, Outcome
from mjx_loco.policy.actor import Policy
from mjx_loco.policy.estimators import EstimatorTargets


class Explorer(Protocol):
    @property
    def policy(self) -> Policy: ...

    def normalized(self, seen: Observation) -> Observation: ...


class RolloutState(NamedTuple):
    """Every leaf has one row for each robot."""

    state: Any
    observation: Observation
    memory: jax.Array
    key: jax.Array
    returns: jax.Array  # (2,) the reward of this episode so far, and of the last one


class Experience(NamedTuple):
    """Every leaf is (time, robots, ...). Observations are normalised."""

    observation: Observation
    mean: jax.Array
    action: jax.Array
    outcome: Outcome


def start(env: Environment, params: Any, policy: Policy, keys: jax.Array) -> RolloutState:
    def one(key: jax.Array) -> RolloutState:
        reset_key, key = jax.random.split(key)
        return RolloutState(*env.reset(params, reset_key), policy.initial_memory(), key, jnp.zeros(2))

    return jax.vmap(one)(keys)


@jax.jit
def _explore(
    agent: Explorer, observation: Observation, memory: jax.Array, keys: jax.Array, use_estimate: jax.Array
) -> tuple[Observation, jax.Array, jax.Array, jax.Array, jax.Array]:
    observation = agent.normalized(observation)
    targets = EstimatorTargets(
        observation.estimator_target[None], use_estimate, jnp.zeros(()), keys[0]
    )  # the last two only enter the loss
    (mean,), estimate = agent.policy.actor(memory, observation.actor[None], observation.first[None], targets)
    keys, noise_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    std = jnp.exp(agent.policy.actor.noise_log_std())
    noise = std * jax.vmap(lambda key: jax.random.normal(key, std.shape))(noise_keys)
    action = mean + jnp.pad(noise, ((0, 0), (0, mean.shape[1] - len(std))))
    return observation, mean, action, estimate.memory, keys


@partial(jax.jit, static_argnums=1)
def _split(tree: Any, count: int) -> list[Any]:
    return [jax.tree.map(lambda x, i=i: jnp.array_split(x, count)[i], tree) for i in range(count)]


@jax.jit
def _joined(shares: list[tuple[Any, list[Any]]]) -> Any:
    """Each share of the robots has its last carry, and a row for each step."""

    def stacked(rows: list[Any]) -> Any:
        return jax.tree.map(lambda *leaves: jnp.stack(leaves), *rows)

    carries, rows = zip(*shares, strict=True)
    return (
        jax.tree.map(lambda *x: jnp.concatenate(x), *carries),
        jax.tree.map(lambda *x: jnp.concatenate(x, axis=1), *map(stacked, rows)),
    )


@jax.jit
def _summed(returns: jax.Array, outcomes: Outcome, metrics: Metrics) -> tuple[jax.Array, Metrics]:
    def add(returns: jax.Array, outcome: Outcome) -> tuple[jax.Array, None]:
        earned, ended = returns[:, 0] + outcome.reward, outcome.terminated | outcome.truncated
        return jnp.stack([earned * ~ended, jnp.where(ended, earned, returns[:, 1])], axis=1), None

    return jax.lax.scan(add, returns, outcomes)[0], jax.tree.map(lambda x: x.sum((0, 1)), metrics)


def _host_scan(step: Callable[..., Any], carry: Any, length: int) -> Any:
    """Half of the robots go in each of two threads, so that physics fills the cores that XLA's small programs leave."""

    def scan(carry: Any) -> tuple[Any, list[Any]]:
        rows = []
        for _ in range(length):
            carry, row = step(carry, None)
            rows.append(row)
        return carry, rows

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 2
    count = min(len(jax.tree.leaves(carry)[0]), cores, 2)
    with ThreadPoolExecutor(count) as threads:
        return _joined(list(threads.map(scan, _split(carry, count))))


def collect(
    env: Environment, steps: int, agent: Explorer, params: Any, robots: RolloutState, use_estimate: jax.Array
) -> tuple[RolloutState, Experience, Metrics]:
    def step(robots: RolloutState, _: None) -> tuple[RolloutState, tuple[Experience, Metrics]]:
        seen, mean, action, memory, key = _explore(agent, robots.observation, robots.memory, robots.key, use_estimate)
        state, observation, outcome, metrics = env.step_all(params, robots.state, action)
        return RolloutState(state, observation, memory, key, robots.returns), (
            Experience(seen, mean, action, outcome),
            metrics,
        )

    scan: Callable[..., Any] = _host_scan if env.on_host else jax.lax.scan
    robots, (experience, metrics) = scan(step, robots, length=steps)
    returns, metrics = _summed(robots.returns, experience.outcome, metrics)
    return robots._replace(returns=returns), experience, metrics
