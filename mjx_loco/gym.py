"""The environment as a Gymnasium vector environment. It needs the extra `gym`."""

from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from ml_collections import ConfigDict

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.interface import Observation
from mjx_loco.learn.sharding import compiled

_ACTION_BOUND = 10.0  # beyond what reaches any joint's limit


class VectorEnv(gymnasium.vector.VectorEnv):
    """`config.num_envs` robots. Observations are the actor's; `info["critic"]` holds the critic's."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, config: ConfigDict) -> None:
        self.env = env = api.make_env(config)
        self.num_envs, self.params = env.config.num_envs, env.params()
        self.single_observation_space = Box(-np.inf, np.inf, (len(env.layout.actor),))
        self.single_action_space = Box(-_ACTION_BOUND, _ACTION_BOUND, (len(env.layout.action),))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._reset = jax.jit(jax.vmap(env.reset, (None, 0)))
        self._step = env.step_all if env.on_host else compiled(env.step_all)
        self._states: Any = None
        self._metrics: list[Any] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        keys = jax.random.split(jax.random.PRNGKey(self.np_random.integers(2**31)), self.num_envs)
        self.params, self._metrics = self.env.params(), []
        self._states, observation = self._reset(self.params, keys)
        return _split(observation)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._states is None:
            raise UserError("Call reset before step.")
        self._states, observation, outcome, metrics = self._step(self.params, self._states, jnp.asarray(actions, float))
        self._metrics.append(jax.device_get(metrics["frontier"]))
        if len(self._metrics) == self.env.config.ppo.rollout_steps:
            summed = jax.tree.map(lambda *steps: np.sum(steps, (0, 1)), *self._metrics)
            self.params, self._metrics = self.env.adapt(self.params, {"frontier": summed}), []
        seen, info = _split(observation)
        return seen, np.array(outcome.reward), np.array(outcome.terminated), np.array(outcome.truncated), info

    def set_command(self, gait: str | None = None, **values: Any) -> None:
        """Until each robot's episode ends. A value is one number, or one for each robot."""
        self._states = self.env.with_command(self._states, gait, **values)


def _split(observation: Observation) -> tuple[np.ndarray, dict[str, Any]]:
    return np.array(observation.actor), {"critic": np.array(observation.critic)}
