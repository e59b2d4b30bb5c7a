"""One training iteration, compiled, with the robots sharded over every device."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from ml_collections import ConfigDict

from mjx_loco.interface import Environment, Metrics
from mjx_loco.learn import hosts, ppo, rollout
from mjx_loco.learn.estimators import ESTIMATORS
from mjx_loco.learn.networks import Agent
from mjx_loco.learn.normalizer import ROBOTS
from mjx_loco.learn.rollout import Robots

_GPU_OPTIONS: dict[str, Any] = {
    # MJX multiplies hundreds of tiny matrices. Tuning a kernel for each takes minutes, and plain loops do as well.
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_gemm_rewrite_size_threshold": 4000,
    "xla_gpu_autotune_level": 0,
}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for a whole program."""
    return jax.jit(function, compiler_options=_GPU_OPTIONS if jax.default_backend() == "gpu" else None, **options)


class TrainState(NamedTuple):
    learner: ppo.Learner
    shared: Any
    robots: Robots


def _collect_locally(mesh: Mesh, collect: Callable[..., Any], *arguments: Any) -> Any:
    """The C engine reads arrays from its own process's memory, so each process steps its robots apart."""
    local = multihost_utils.global_array_to_host_local_array(arguments, mesh, (P(), P(), P(ROBOTS), P()))
    robots, experience, metrics = collect(*local)
    joined = multihost_utils.host_local_array_to_global_array((robots, experience), mesh, (P(ROBOTS), P(None, ROBOTS)))
    return *joined, jax.tree.map(lambda x: x.sum(0), hosts.each(metrics))


class Trainer:
    """On MJX an iteration is two programs, rollout and update, and nothing returns to the host between them."""

    def __init__(self, config: ConfigDict, env: Environment) -> None:
        self.config, self.env = config, env
        mesh = Mesh(np.array(jax.devices()), (ROBOTS,))
        same, split, over_time = P(), P(ROBOTS), P(None, ROBOTS)
        self.shardings = TrainState(NamedSharding(mesh, same), NamedSharding(mesh, same), NamedSharding(mesh, split))  # type: ignore[arg-type]
        update = partial(ppo.update, config.ppo, env.layout)
        specs = (same, over_time, split, split, same)
        collect = partial(rollout.collect, env, config.ppo.rollout_steps)
        self.start = compiled(self._start, out_shardings=self.shardings)
        self.collect = collect if env.on_host else compiled(collect)
        if env.on_host and jax.process_count() > 1:
            self.collect = partial(_collect_locally, mesh, collect)
        self.update = compiled(jax.shard_map(update, mesh=mesh, in_specs=specs, out_specs=same, check_vma=False))
        self._adapt = jax.jit(env.adapt)
        self._trust = jax.jit(self._draw_trust)

    def _start(self, shared: Any, key: jax.Array) -> TrainState:
        agent_key, learner_key, robots_key = jax.random.split(key, 3)
        agent = Agent.create(self.config, self.env.layout, agent_key)
        keys = jax.random.split(robots_key, self.config.num_envs)
        robots = rollout.start(self.env, shared, agent.actor.memory_size, keys)
        return TrainState(ppo.Learner.create(self.config.ppo, agent, learner_key), shared, robots)

    def placed(self, state: TrainState) -> TrainState:
        """On the devices, with types that are the same for a new state and a loaded one."""
        return jax.device_put(hosts.gathered(state), self.shardings)

    def _draw_trust(self, key: jax.Array, returns: jax.Array, progress: jax.Array) -> tuple[jax.Array, jax.Array]:
        config = self.config.estimator
        chance = ESTIMATORS[config.kind].trust(config, progress, returns[:, 1])
        return chance, jax.random.bernoulli(jax.random.fold_in(key, 3), chance)

    def iterate(self, state: TrainState, progress: float) -> tuple[TrainState, Metrics, dict[str, jax.Array]]:
        """`progress` is the share of the budget that will be spent after this iteration."""
        chance, trusted = self._trust(state.learner.key, state.robots.returns, np.float32(progress))
        robots, experience, metrics = self.collect(state.learner.agent, state.shared, state.robots, trusted)
        learner, stats = self.update(state.learner, experience, state.robots.memory, robots.observation, trusted)
        return TrainState(learner, self._adapt(state.shared, metrics), robots), metrics, stats | {"trust": chance}
