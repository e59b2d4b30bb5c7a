"""DAgger (Ross et al. 2011) as an `Algorithm`: a denoiser learns the actions that the environment's teachers give."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from ml_collections import ConfigDict

from mjx_loco.interface import Environment, Layout, Metrics, Observation
from mjx_loco.learn import optimizer, rollout
from mjx_loco.learn.algorithm import TrainState
from mjx_loco.learn.on_policy import OnPolicy
from mjx_loco.learn.sharding import OVER_TIME, SAME, SPLIT
from mjx_loco.policy.actor import Policy
from mjx_loco.policy.normalizer import ROBOTS


class Student(struct.PyTreeNode):
    policy: Policy
    optimizer: Any
    key: jax.Array

    def normalized(self, seen: Observation) -> Observation:
        return seen.replace(actor=self.policy.normalizer(seen.actor))


def _update(
    config: ConfigDict, layout: Layout, student: Student, seen: Observation, last: Observation, progress: jax.Array
) -> tuple[Student, dict[str, jax.Array]]:
    key, shuffle_key, noise_key = jax.random.split(student.key, 3)
    x, labels = (each.reshape(-1, each.shape[-1]) for each in (seen.actor, seen.estimator_target))
    order = jax.random.permutation(shuffle_key, jnp.tile(jnp.arange(len(x)), (config.epochs, 1)), 1, independent=True)
    rate = config.learning_rate * (0.01 + 0.99 * jnp.cos(np.pi / 2 * jnp.minimum(progress, 1)) ** 2)

    def minibatch(carried: tuple[Any, Any], rows: jax.Array) -> tuple[tuple[Any, Any], jax.Array]:
        def loss(actor: Any) -> jax.Array:
            return actor.loss(x[rows], labels[rows], jax.random.fold_in(noise_key, rows[0])).mean()

        actor, state = carried
        value, gradient = jax.lax.pmean(jax.value_and_grad(loss)(actor), ROBOTS)
        return optimizer.descended(config, actor, gradient, state, jax.tree.map(lambda _: rate, actor)), value

    start = student.policy.actor, student.optimizer
    (actor, state), losses = jax.lax.scan(minibatch, start, order.reshape(-1, len(x) // config.minibatches))
    normalizer = student.policy.normalizer.updated(last.actor, layout.actor if actor.head.symmetric else None)
    return Student(Policy(actor, normalizer), state, key), {"loss": losses[0], "learning_rate": rate}


class Cloning(OnPolicy):
    """Each rollout is learned from once and dropped, as in PPO, whose batch and optimiser options it shares."""

    name = "diffusion"

    def __init__(self, config: ConfigDict, env: Environment) -> None:
        super().__init__(config, env)
        self.update = self.devices.on_each(partial(_update, config.ppo, env.layout), SAME, OVER_TIME, SPLIT, SAME)

    def _start(self, params: Any, key: jax.Array) -> TrainState:
        policy_key, learner_key, robots_key = jax.random.split(key, 3)
        policy = Policy.create(self.config, self.env.layout, policy_key)
        robots = rollout.start(self.env, params, policy, jax.random.split(robots_key, self.config.num_envs))
        state = optimizer.initial_state(self.config.ppo, policy.actor)
        return TrainState(Student(policy, state, learner_key), params, robots)

    def fine_tuned(self, state: TrainState, parts: dict[str, Any]) -> TrainState:
        return state._replace(learner=state.learner.replace(policy=parts["policy"]))

    def iterate(self, state: TrainState, progress: float) -> tuple[TrainState, Metrics, dict[str, jax.Array]]:
        student_drives = np.bool_(progress > self.config.diffusion.teachers_drive)
        robots, experience, metrics = self.collect(state.learner, state.params, state.rollout, student_drives)
        student, stats = self.update(state.learner, experience.observation, robots.observation, np.float32(progress))
        return TrainState(student, state.params, robots), metrics, stats

    def policy(self, state: TrainState) -> Policy:
        policy: Policy = state.learner.policy
        return policy

    def parts(self, state: TrainState) -> dict[str, Any]:
        return {}

    def ready(self, progress: float) -> bool:
        return True
