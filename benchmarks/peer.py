"""Measures MuJoCo Playground's Go1 rough-terrain task on MJX: python peer.py env|train ROBOTS

speed.py runs this with an interpreter that has playground==0.2.0. It prints one line of JSON.
"""

import functools
import json
import os
import sys
import time
import types
from typing import Any

import jax
import mujoco
import numpy as np
from timing import BEGAN, steps_per_second


def environment() -> Any:
    from mujoco_playground._src.locomotion.go1 import base, joystick

    # The meshes are only drawn, and Playground would download them, so it is handed a model without them.
    spec = mujoco.MjSpec.from_file(str(base.consts.task_to_xml("rough_terrain")))
    for geom in list(spec.geoms):
        if geom.meshname:
            spec.delete(geom)
    for mesh in list(spec.meshes):
        spec.delete(mesh)
    spec.meshdir = ""
    base.get_assets = dict
    base.mujoco = types.SimpleNamespace(MjModel=types.SimpleNamespace(from_xml_string=lambda *_, **__: spec.compile()))
    return joystick.Joystick("rough_terrain", config_overrides={"impl": "jax"})


def env(robots: int) -> dict[str, float]:
    task = environment()
    state = jax.jit(jax.vmap(task.reset))(jax.random.split(jax.random.key(1), robots))
    return {"steps_per_s": steps_per_second(jax.vmap(task.step), state, (robots, task.action_size))}


def _replicated(tree: Any, devices: list[Any]) -> Any:
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), "copies"), jax.P("copies"))
    return jax.device_put(jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], len(devices), 0), tree), sharding)


def train(robots: int) -> dict[str, float]:
    """Brax's PPO with Playground's own settings, one iteration to a report."""
    from brax.training.agents.ppo import networks
    from brax.training.agents.ppo import train as ppo
    from mujoco_playground import wrapper
    from mujoco_playground.config import locomotion_params

    vars(jax)["device_put_replicated"] = _replicated  # Brax still calls it, and JAX has dropped it
    settings = locomotion_params.brax_ppo_config("Go1JoystickRoughTerrain").to_dict()
    iterations, per_iteration, times = 8, robots * settings["unroll_length"], []
    settings |= {
        "network_factory": functools.partial(networks.make_ppo_networks, **settings["network_factory"]),
        "wrap_env_fn": wrapper.wrap_for_brax_training,
        "num_envs": robots,
        "batch_size": robots // settings["num_minibatches"],
        "num_timesteps": iterations * per_iteration,
        "num_evals": iterations + 1,
        "num_resets_per_eval": 0,
        "run_evals": False,
        "progress_fn": lambda steps, _: times.append(time.time()) if steps else None,
    }
    ppo.train(environment(), **settings)
    return {"steps_per_s": per_iteration / float(np.median(np.diff(times)[2:])), "first_iteration_s": times[0] - BEGAN}


if __name__ == "__main__":
    # The peer gets the setting that ours has, without which MJX is far slower on a CPU.
    os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_cpu_experimental_ynn_fusion_type="
    print(json.dumps({"env": env, "train": train}[sys.argv[1]](int(sys.argv[2]))))
