"""Asymmetric PPO as an `Algorithm`."""

from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.interface import Environment, Metrics
from mjx_loco.learn import ppo_update, rollout
from mjx_loco.learn.agent import Agent
from mjx_loco.learn.algorithm import TrainState
from mjx_loco.learn.on_policy import OnPolicy
from mjx_loco.learn.sharding import OVER_TIME, SAME, SPLIT
from mjx_loco.policy.actor import Policy


class PPO(OnPolicy):
    """On MJX an iteration is two programs, rollout and update, and nothing returns to the host between them."""

    name = "ppo"

    def __init__(self, config: ConfigDict, env: Environment) -> None:
        super().__init__(config, env)
        update = partial(ppo_update.update, config.ppo, env.layout)
        self.update = self.devices.on_each(update, SAME, OVER_TIME, SPLIT, SPLIT, SAME)
        self._estimator = config.registry.estimators[config.estimator.kind]
        self._adapt, self._begun = jax.jit(env.adapt), jax.jit(self._begin)

    def _start(self, params: Any, key: jax.Array) -> TrainState:
        agent_key, learner_key, robots_key = jax.random.split(key, 3)
        agent = Agent.create(self.config, self.env.layout, agent_key)
        robots = rollout.start(self.env, params, agent.policy, jax.random.split(robots_key, self.config.num_envs))
        return TrainState(ppo_update.Learner.create(self.config.ppo, agent, learner_key), params, robots)

    def fine_tuned(self, state: TrainState, parts: dict[str, Any]) -> TrainState:
        agent = Agent(parts["policy"], parts["critic"])
        # A trained policy explores little, so the same rate would move it much further than it moves a new one.
        rate = state.learner.learning_rate / 20
        return state._replace(
            learner=state.learner.replace(agent=agent, average=agent.policy.actor, learning_rate=rate)
        )

    def _begin(self, learner: ppo_update.Learner, params: Any, returns: jax.Array, progress: jax.Array) -> Any:
        """An iteration's `params`, the chance that it uses the estimate, and whether it does."""
        params = self.env.scheduled(params, learner.agent.policy.normalizer.updates)
        chance = self._estimator.use_chance(self.config.estimator, progress, returns[:, 1])
        return params, chance, jax.random.bernoulli(jax.random.fold_in(learner.key, 3), chance)

    def iterate(self, state: TrainState, progress: float) -> tuple[TrainState, Metrics, dict[str, jax.Array]]:
        params, chance, use = self._begun(state.learner, state.params, state.rollout.returns, np.float32(progress))
        robots, experience, metrics = self.collect(state.learner.agent, params, state.rollout, use)
        learner, stats = self.update(state.learner, experience, state.rollout.memory, robots.observation, use)
        return TrainState(learner, self._adapt(params, metrics), robots), metrics, stats | {"trust": chance}

    def policy(self, state: TrainState) -> Policy:
        return state.learner.agent.policy.replace(actor=state.learner.average)

    def parts(self, state: TrainState) -> dict[str, Any]:
        return {"critic": state.learner.agent.critic}

    def ready(self, progress: float) -> bool:
        return self._estimator.ready(self.config.estimator, progress)
