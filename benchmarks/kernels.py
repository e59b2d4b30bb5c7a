"""Counts the GPU kernels of a default training iteration, compiled for a T4. It needs no GPU, and runs nothing.

    pip install "jax[cuda12]"      # 6 GB, so use a virtual environment of its own
    JAX_PLATFORMS=cpu python benchmarks/kernels.py [OPTION=VALUE ...]

The kernels are small, so their number stands in for time. A call to cuBLAS or cuSOLVER counts as one.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies

from mjx_loco import api
from mjx_loco.importer.reader import read_robot
from mjx_loco.learn import ppo_update, rollout
from mjx_loco.learn.ppo import PPO
from mjx_loco.learn.sharding import GPU_OPTIONS
from mjx_loco.policy.normalizer import ROBOTS
from mjx_loco.run.config import resolved
from mjx_loco.task.env import Env

T4 = {  # NVIDIA's figures, under the names of XLA's GpuDeviceInfoProto
    "cuda_compute_capability": "{major: 7 minor: 5}",
    "core_count": 40,
    "fpus_per_core": 64,
    "clock_rate_ghz": 1.59,
    "device_memory_size": 15_800_000_000,
    "memory_bandwidth": 320 * 10**9,
    "l2_cache_size": 4 * 2**20,
    "threads_per_warp": 32,
    "shared_memory_per_block": 48 * 2**10,
    "block_dim_limit_x": 2**31 - 1,
    **dict.fromkeys(("block_dim_limit_y", "block_dim_limit_z"), 2**16 - 1),
    **dict.fromkeys(("threads_per_block_limit", "threads_per_core_limit"), 1024),
    **dict.fromkeys(("shared_memory_per_block_optin", "shared_memory_per_core"), 2**16),
    **dict.fromkeys(("registers_per_block_limit", "registers_per_core_limit"), 2**16),
}


def for_t4(function: Callable[..., Any], *shapes: Any) -> Any:
    fields = " ".join(f"{name}: {value}" for name, value in T4.items())
    target = f'platform_name: "CUDA" dnn_version_info {{major: 9 minor: 8}} gpu_device_info {{{fields}}}'
    (gpu,) = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices
    mesh = jax.sharding.Mesh(np.array([gpu]), (ROBOTS,))
    on_gpu = jax.shard_map(function, mesh=mesh, in_specs=jax.P(), out_specs=jax.P(), check_vma=False)
    return jax.jit(on_gpu, in_shardings=jax.NamedSharding(mesh, jax.P())).lower(*shapes).compile(GPU_OPTIONS)


def kernels(hlo: str) -> Counter[str]:
    """By the JAX operation that each came from. A loop counts once for each of its trips."""
    computations = {text.split()[0]: text.splitlines() for text in hlo.split("\n\n") if text.strip()}

    @cache
    def count(name: str) -> Counter[str]:
        total = Counter[str]()
        for line in computations[name]:
            if inner := re.search(r" (?:while\(.*body|call\(.*to_apply)=(%[\w.-]+)", line):
                trips = re.search(r"known_trip_count\D+(\d+)", line)
                total.update({origin: n * int(trips[1] if trips else 1) for origin, n in count(inner[1]).items()})
            elif launch := re.search(r' (fusion|custom-call|sort|copy)\((?:.*op_name="([^"]+))?', line):
                total[launch[2] or launch[1]] += 1
        return total

    return count("ENTRY")


def programs(overrides: dict[str, str]) -> dict[str, tuple[Any, ...]]:
    """Each program of an iteration: its function, then the shapes of its arguments."""
    config = api.load_config(overrides=overrides)
    robot = read_robot(config.robot)
    env = Env(config := resolved(config, robot, "gpu", 1), robot)
    learner, params, robots = jax.eval_shape(PPO(config, env).start, env.params(), jax.random.PRNGKey(0))
    learner, params, robots = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), (learner, params, robots))
    collect, use = partial(rollout.collect, env, config.ppo.rollout_steps), np.True_
    experience = jax.eval_shape(collect, learner.agent, params, robots, use)[1]
    update = partial(ppo_update.update, config.ppo, env.layout)
    return {
        "rollout": (collect, learner.agent, params, robots, use),
        "update": (update, learner, experience, robots.memory, robots.observation, use),
    }


if __name__ == "__main__":
    for name, program in programs(dict(argument.split("=", 1) for argument in sys.argv[1:])).items():
        compiled = for_t4(*program)
        memory = compiled.memory_analysis()
        size = memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes
        print(f"{name}: {kernels(compiled.as_text()).total():,} kernels, {size / 1e9:.2f} GB", flush=True)
