"""Trots a policy up and down stairs in the training scene, on each engine, and prints how often it gets across."""

import argparse

import jax
import numpy as np

from mjx_loco import api
from mjx_loco.evaluate import footfalls, probes
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.engines import ENGINES, Physics
from mjx_loco.sim.patterns import KINDS, LENGTH
from mjx_loco.sim.scene import Material
from mjx_loco.sim.simulator import Setting, Simulator
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.sim.terrain import APRON, Terrain, Tile
from mjx_loco.task.commands import steer


def crossed(policy: ExportedPolicy, engine: str, height: float, trials: int) -> np.ndarray:
    """(2, trials), up and then down: across in a trot, in twice the nominal time, the trunk never touching."""
    robot, options, count, rng = policy.robot, policy.options, 2 * trials, np.random.default_rng(0)
    simulator = Simulator(robot, Terrain(KINDS, 2), engine, options["sim.substeps"], options["sim.iterations"])
    step, past = jax.jit(jax.vmap(simulator.step)), jax.device_put(np.tile(simulator.drive.at_rest, (count, 1, 1, 1)))
    one, kinds = np.ones(count), [list(KINDS).index(kind) for kind in ("stairs_up", "stairs_down")]
    tile = Tile(*jax.device_put((np.repeat(kinds, trials), rng.uniform(*probes.TREADS, count), height * one, 0 * one)))
    material = Material(
        *jax.device_put((rng.uniform(0.5, 1.2, count), 0.02 * one, rng.random(count), np.zeros((count, 3))))
    )
    motors = Motors(one, one, one, one, np.zeros((count, 12)), rng.uniform(0, 0.02, count))
    qpos = np.tile([0, 0, robot.spawn_height(), 1, 0, 0, 0, *robot.default_pose], (count, 1))
    qpos[:, 0] = rng.uniform(0, 0.3, count)
    physics = Physics(*jax.device_put((qpos, np.zeros((count, 18)), np.zeros((count, 18)))))
    targets, state = np.tile(robot.default_pose, (count, 3, 1)), np.zeros((count, policy.state_size))
    first, finish = APRON * np.asarray(tile.cell), (APRON + LENGTH) * np.asarray(tile.cell)
    history = []
    for _ in range(probes.steps(2 * finish.max() / probes.SPEED)):
        qpos, qvel = np.asarray(physics.qpos), np.asarray(physics.qvel)
        orientation = Quat.of(qpos[:, 3:7])
        target, state = policy(
            gyro=qvel[:, 3:6],
            gravity=np.asarray(orientation.unrotate(Vec(0, 0, -1)).array()),
            joint_pos=qpos[:, 7:],
            joint_vel=qvel[:, 6:],
            command=policy.command("trot", vx=probes.SPEED, yaw_rate=steer(np.asarray(orientation.yaw()), 0)),
            state=state,
        )
        targets = np.concatenate([target[:, None], targets[:, :2]], axis=1)
        physics, readings, past = step(Setting(tile, material, motors, jax.device_put(targets)), physics, past)
        history.append((qpos[:, 0], readings.trunk_contact, readings.foot_force > 5 * robot.size.mass))
    x, touched, down = (np.stack(column, axis=1) for column in zip(*history, strict=True))
    starts, ends = (x > first[:, None]).argmax(1), (x > finish[:, None]).argmax(1)
    good = [
        b > 0 and not touched[i, :b].any() and footfalls.main_gait(down[i, a:b], policy.patterns) == "trot"
        for i, (a, b) in enumerate(zip(starts, ends, strict=True))
    ]
    return np.reshape(good, (2, trials))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", help="a run folder or an exported file (default: as for eval.py)")
    parser.add_argument("--height", type=float, default=0.15, help="of a step, in m")
    parser.add_argument("--trials", type=int, default=50)
    flags = parser.parse_args()
    policy = api.load_policy(flags.workdir)
    for engine in ENGINES:
        up, down = crossed(policy, engine, flags.height, flags.trials).mean(axis=1)
        print(f"{engine}: {up:.0%} up, {down:.0%} down, of {flags.trials} trials each")
