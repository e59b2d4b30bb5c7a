"""What algorithms that learn from each rollout and then drop it have in common."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import jax
from ml_collections import ConfigDict

from mjx_loco.interface import Environment
from mjx_loco.learn import rollout
from mjx_loco.learn.algorithm import TrainState
from mjx_loco.learn.sharding import RUN_ONCE, Devices, compiled


class OnPolicy(ABC):
    def __init__(self, config: ConfigDict, env: Environment) -> None:
        self.config, self.env, self.devices = config, env, Devices()
        self.steps_per_iteration: int = config.num_envs * config.ppo.rollout_steps
        self.start = compiled(self._start, RUN_ONCE, out_shardings=self.devices.shardings)
        self.placed = self.devices.placed
        self.collect = self.devices.rollouts(partial(rollout.collect, env, config.ppo.rollout_steps), env.on_host)

    @abstractmethod
    def _start(self, params: Any, key: jax.Array) -> TrainState: ...
