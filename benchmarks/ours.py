"""One measurement of mjx_loco: python ours.py NAME [OPTION=VALUE ...]. It prints one line of JSON."""

import json
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import mujoco
import numpy as np
from ml_collections import ConfigDict
from timing import BEGAN, steps_per_second

from mjx_loco import api
from mjx_loco.importer.reader import read_robot
from mjx_loco.learn.sharding import compiled
from mjx_loco.run import checkpoints, training
from mjx_loco.run.config import resolved
from mjx_loco.run.metrics import Row
from mjx_loco.sim import actuator
from mjx_loco.sim.robot import Robot
from mjx_loco.task.env import Env


def _settled(config: ConfigDict) -> tuple[ConfigDict, Robot]:
    robot = read_robot(config.robot)
    return resolved(config, robot, jax.default_backend(), jax.device_count()), robot


def device(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    first = jax.devices()[0]
    return {
        "platform": first.platform,
        "kind": first.device_kind,
        "robots": _settled(config)[0].num_envs,
        "jax": jax.__version__,
    }


def train(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    """Twenty iterations, which is long enough for robots to have landed and met their terrain."""
    config, rows = _settled(config)[0], list[Row]()
    config.total_steps = 20 * config.num_envs * config.ppo.rollout_steps
    training.train(config, scratch / "run", "", rows.append, BEGAN)
    on_device = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "steps_per_s": np.median([row["steps_per_s"] for row in rows[5:]]),
        "first_iteration_s": rows[0]["seconds"],
        "memory_gb": (on_device or on_host) / 1e9,
    }


def env(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    """The whole environment on MJX, with rewards, observations and resets."""
    config.engine = "mjx"
    config, robot = _settled(config)
    task = Env(config, robot)
    params, keys = task.params(), jax.random.split(jax.random.PRNGKey(1), config.num_envs)

    def step(carried: Any, actions: jax.Array) -> Any:
        return task.step_all(params, carried[0], actions)[:3]  # carried, so that none of it is optimised away

    states, observations = jax.jit(jax.vmap(task.reset, (None, 0)))(params, keys)
    shape = config.num_envs, len(task.layout.action)
    outcomes = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(step, (states,), np.zeros(shape))[2])
    return {"steps_per_s": steps_per_second(step, (states, observations, outcomes), shape, compiled)}


def heightfield(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    """Physics alone: our robot's feet, shins and thighs on 15 cm stairs, with MJX's own heightfield collision."""
    from mujoco import mjx

    config, robot = _settled(config)
    spec = mujoco.MjSpec.from_string(robot.xml)
    spec.option.timestep, spec.option.iterations = actuator.CONTROL_DT / config.sim.substeps, config.sim.iterations
    spec.option.ls_iterations = 4
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 0, int(geom.name.endswith(("foot", "shin", "thigh")))
    stairs = np.tile(np.arange(48) // 6, 48)  # 5 cm cells
    spec.add_hfield(name="stairs", size=(1.175, 1.175, 1.05, 0.1), nrow=48, ncol=48, userdata=stairs)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="stairs")
    scene = spec.compile()
    model, motors = mjx.put_model(scene, impl="jax"), actuator.Motors(1, 1, 1, 1, 0, 0)
    start = mjx.make_data(scene, impl="jax").replace(
        qpos=np.array([0, 0, 0.95, 1, 0, 0, 0, *robot.default_pose], np.float32)
    )

    def step(data: Any, action: jax.Array) -> Any:
        def substep(_: int, data: Any) -> Any:
            torque = actuator.motor_torque(
                robot, motors, robot.default_pose + 0.5 * action, data.qpos[7:], data.qvel[6:]
            )
            return mjx.step(model, data.replace(qfrc_applied=jax.numpy.pad(torque, (6, 0))))

        return jax.lax.fori_loop(0, config.sim.substeps, substep, data)

    batch = jax.vmap(lambda _: start)(np.arange(config.num_envs))
    return {"steps_per_s": steps_per_second(jax.vmap(step), batch, (config.num_envs, 12), compiled)}


def _climbs(run: Path) -> bool:
    """Four gaits on flat ground, and a trot up and down 15 cm stairs, each in 9 of 10 trials."""
    from mjx_loco.evaluate import scorecard

    policy = api.load_policy(run)
    stairs = [("trot", kind, "15") for kind in ("stairs_up", "stairs_down")]
    card = scorecard.score(
        policy, {k: cell for k, cell in scorecard.cells(policy) if k in stairs or k[1] == "economy"}, 10, 0
    )
    counts = [card[gait][kind][size]["in_gait"]["count"] for gait, kind, size in stairs]
    return min(counts + [card[gait]["economy"].get("gait", {}).get(gait, 0) for gait in card if gait != "free"]) >= 9


def policy(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    """Trains to the budget, keeping every checkpoint, and then finds the first from which all climb."""
    run, reached = scratch / "run", {}

    def keep(row: Row | None) -> None:
        for path in checkpoints.saved(run / "checkpoints")[:1]:
            if path.name not in reached:
                reached[path.name] = time.time() - BEGAN
                shutil.copytree(path, scratch / path.name / "checkpoints" / path.name)

    training.train(config, run, "", keep, BEGAN)
    keep(None)
    steady = {"seconds": np.inf, "steps": np.inf}
    for steps, seconds in reversed(reached.items()):
        for name in ("config.json", "robot.xml"):
            shutil.copy(run / name, scratch / steps)
        if not _climbs(scratch / steps):
            break
        steady = {"seconds": seconds, "steps": int(steps)}
    return steady


def videos(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    times = [path.stat().st_mtime - BEGAN for path in api.videos(api.load_policy(robot="go1"), scratch)]
    return {"first_s": min(times), "all_s": max(times)}


def export(config: ConfigDict, scratch: Path) -> dict[str, Any]:
    """One step of one robot in onnxruntime, on one core. The weights make no difference to the time."""
    config.total_steps, config.num_envs = 1, 8 * jax.device_count()
    exported = api.load_policy(training.train(config, scratch / "run", "", None, BEGAN).workdir)
    inputs, start = (
        {name: np.ones((1, size), np.float32) for name, size in exported.input_sizes.items()},
        time.perf_counter(),
    )
    for _ in range(2000):
        exported(**inputs)
    return {"ms": (time.perf_counter() - start) / 2}


if __name__ == "__main__":
    overrides = dict(argument.split("=", 1) for argument in sys.argv[2:])
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(globals()[sys.argv[1]](api.load_config(overrides=overrides), Path(folder))))
