"""Whole programs, compiled with the robots sharded over every device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from mjx_loco.learn import hosts
from mjx_loco.learn.algorithm import TrainState
from mjx_loco.policy.normalizer import ROBOTS

SAME, SPLIT, OVER_TIME = P(), P(ROBOTS), P(None, ROBOTS)
GPU_OPTIONS: dict[str, Any] = {
    # MJX multiplies hundreds of tiny matrices. Tuning a kernel for each takes minutes, and plain loops do as well.
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_gemm_rewrite_size_threshold": 4000,
    "xla_gpu_autotune_level": 0,
}
RUN_ONCE = {"xla_backend_optimization_level": 0}  # optimising takes longer than it saves
_FOR_MJX = {"xla_cpu_experimental_ynn_fusion_type": ""}  # through YNNPACK, a step of MJX takes twice as long


def compiled(function: Callable[..., Any], on_cpu: dict[str, Any] | None = _FOR_MJX, **options: Any) -> Any:
    """`jax.jit` for a whole program, with XLA's options for the device."""
    flags = {"gpu": GPU_OPTIONS, "cpu": on_cpu}
    return jax.jit(function, compiler_options=flags.get(jax.default_backend()), **options)


class Devices:
    def __init__(self) -> None:
        self.mesh = Mesh(np.array(jax.devices()), (ROBOTS,))
        self.shardings = TrainState._make(NamedSharding(self.mesh, spec) for spec in (SAME, SAME, SPLIT))

    def placed(self, state: TrainState) -> TrainState:
        return jax.device_put(hosts.gathered(state), self.shardings)

    def on_each(self, function: Callable[..., Any], *specs: P) -> Any:
        """Runs a function on each device's robots. Its results must be the same on all."""
        sharded = jax.shard_map(function, mesh=self.mesh, in_specs=specs, out_specs=SAME, check_vma=False)
        return compiled(sharded, on_cpu=None)

    def rollouts(self, collect: Callable[..., Any], on_host: bool) -> Any:
        """`collect` is `rollout.collect` from its argument `agent` on."""
        if not on_host:
            return compiled(collect)
        return partial(self._collect_locally, collect) if jax.process_count() > 1 else collect

    def _collect_locally(self, collect: Callable[..., Any], *arguments: Any) -> Any:
        """The C engine reads arrays from its own process's memory, so each process steps its robots apart."""
        local = multihost_utils.global_array_to_host_local_array(arguments, self.mesh, (SAME, SAME, SPLIT, SAME))
        rollout, experience, metrics = collect(*local)
        joined = multihost_utils.host_local_array_to_global_array((rollout, experience), self.mesh, (SPLIT, OVER_TIME))
        return *joined, jax.tree.map(lambda x: x.sum(0), hosts.each(metrics))
