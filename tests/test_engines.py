"""The engines against each other, and the training scene against the reference scene."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from conftest import KINDS, make_config

from mjx_loco.evaluate.courses import TIMESTEP, Course, reference_scene
from mjx_loco.importer.reader import read_robot
from mjx_loco.sim import actuator
from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.engines import Physics
from mjx_loco.sim.scene import Material
from mjx_loco.sim.simulator import Setting, Simulator
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.sim.terrain import APRON, Terrain, Tile

COUNT, CELL, RISE = 32, 0.3, 0.15
RISER = APRON * CELL
TERRAIN = Terrain(KINDS, 64)
NOMINAL = Motors(1.0, 1.0, 1.0, 1.0, np.zeros(12), 0.0)
PLAIN = Material(0.9, 0.02, 0.0, np.zeros(3))
LADEN = Material(0.6, 0.023, 2.0, np.array([0.04, -0.02, 0.03]))


@pytest.fixture(scope="module")
def engines(robot, config):
    sim = config.sim.substeps, config.sim.iterations
    return {name: jax.jit(jax.vmap(Simulator(robot, TERRAIN, name, *sim).step)) for name in ("mujoco", "mjx")}


def rows(x, shape=()):
    return jnp.broadcast_to(jnp.asarray(x, jnp.float32), (COUNT, *shape))


def start(robot, position, velocity=(0, 0, 0)):
    qpos = jnp.hstack([rows(position, (3,)), rows([1, 0, 0, 0], (4,)), rows(robot.default_pose, (12,))])
    return Physics(qpos, jnp.hstack([rows(velocity, (3,)), rows(0, (15,))]), rows(0, (18,)))


def simulate(step, physics, targets, kind="stairs_up", material=PLAIN, motors=NOMINAL, memory=0, rise=RISE):
    tile = Tile(jnp.full(COUNT, list(KINDS).index(kind)), rows(CELL), rows(rise), rows(0))
    fixed = jax.tree.map(lambda x: rows(x, np.shape(x)), (material, motors))
    history, past = [], rows(0, (12, 2, memory))
    for target in targets:
        physics, readings, past = step(Setting(tile, *fixed, rows(target, (12,))[:, None].repeat(3, 1)), physics, past)
        history.append((physics, readings))
    return jax.tree.map(lambda *x: np.stack(x), *history)


def reference(robot, course, physics, targets):
    """The first robot's motion in the reference scene, in the training scene's coordinates, and its feet's forces."""
    model = reference_scene(robot, course, 0.9).compile()
    data, shift = mujoco.MjData(model), np.eye(19)[0] * RISER
    data.qpos, data.qvel = physics.qpos[0] - shift, physics.qvel[0]
    for target in targets:
        for _ in range(round(actuator.CONTROL_DT / TIMESTEP)):
            data.qfrc_applied[6:] = actuator.motor_torque(robot, NOMINAL, target, data.qpos[7:], data.qvel[6:])
            mujoco.mj_step(model, data)
    return data.qpos + shift, data.sensordata[:16].reshape(4, 4)[:, 1:]


def feet(robot, qpos):
    return np.asarray(robot.legs(Vec.of(qpos), Quat.of(qpos[3:]), qpos[7:]).foot.array())


def stumbling(robot):
    """Robots that kick their way onto the first steps, and their targets."""
    x = np.linspace(0.55, 1.0, COUNT)
    physics = start(robot, np.column_stack([x, 0 * x, 0.34 + RISE * (x > 0.7)]), (0.6, 0, 0))
    phase = np.arange(40)[:, None, None] * 0.3 + np.random.default_rng(0).uniform(0, 6, (COUNT, 12))
    return physics, robot.default_pose + 0.25 * np.sin(phase)


def test_engines_agree_over_a_trajectory_on_stairs(robot, engines):
    (c, c_read), (x, x_read) = (simulate(step, *stumbling(robot), material=LADEN) for step in engines.values())
    assert c_read.leg_contact.max() > 0 and c_read.foot_force.max() > 100
    error = np.abs(c.qpos - x.qpos).max(axis=(0, 2))
    # Contact is chaotic, so rounding may send a few robots another way.
    assert np.median(error) < 1e-4
    assert np.mean(error < 1e-2) >= 0.9
    assert np.median(np.abs(c_read.foot_force - x_read.foot_force).max(axis=(0, 2))) < 0.5


def test_the_accelerators_form_of_a_step_agrees_with_the_c_engine(robot, config, engines, monkeypatch):
    physics, targets = stumbling(robot)
    c, _ = simulate(engines["mujoco"], physics, targets[:8], "stairs_nosed")
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *arguments, cpu, default: default(*arguments))
    simulator = Simulator(robot, TERRAIN, "mjx", config.sim.substeps, config.sim.iterations)
    x, readings = simulate(jax.jit(jax.vmap(simulator.step)), physics, targets[:8], "stairs_nosed")
    assert readings.foot_force.max() > 100
    assert np.median(np.abs(c.qpos - x.qpos).max(axis=(0, 2))) < 1e-4


def test_engines_agree_on_an_actuator_net():
    robot = read_robot(make_config("configs/go1.py:report").robot)
    steps = (jax.jit(jax.vmap(Simulator(robot, TERRAIN, name, 2, 4).step)) for name in ("mujoco", "mjx"))
    (c, readings), (x, _) = (simulate(step, *stumbling(robot), memory=1) for step in steps)
    assert 15 < np.abs(readings.torque).max() < 22  # the net saturates below the motors' own limits
    assert np.median(np.abs(c.qpos - x.qpos).max(axis=(0, 2))) < 1e-4


def test_engines_agree_while_motors_saturate(robot, engines):
    targets = [robot.default_pose + 3 * sign for sign in (1, 1, 1, -1, -1, -1)]
    (c, readings), (x, _) = (simulate(step, start(robot, (0, 0, 2)), targets) for step in engines.values())
    assert 0 < readings.torque[0, 0, 0] <= robot.torque_limits[0] < 3 * robot.kp
    np.testing.assert_allclose(c.qvel, x.qvel, atol=5e-3)


@pytest.mark.parametrize("engine", ["mujoco", "mjx"])
def test_standing_height_and_force_match_the_reference(robot, engines, engine):
    physics, targets = start(robot, (0, 0, 0.33)), [robot.default_pose] * 400
    trained, readings = simulate(engines[engine], physics, targets)
    qpos, forces = reference(robot, Course(), physics, targets)
    assert trained.qpos[-1, 0, 2] == pytest.approx(qpos[2], abs=0.005)
    assert readings.foot_force[-1, 0].sum() == pytest.approx(robot.mass * 9.81, rel=0.01)
    np.testing.assert_allclose(readings.foot_force[-1, 0], -forces[:, 2], atol=2.5)


@pytest.mark.parametrize("engine", ["mujoco", "mjx"])
def test_foot_stops_at_a_riser_as_in_the_reference(robot, engines, engine):
    physics = start(robot, (RISER - 0.24, 0, 0.325))
    reach = robot.default_pose + np.array([0, -0.45, -0.3] + [0] * 9)
    targets = [robot.default_pose + (reach - robot.default_pose) * min(i / 4, 1) for i in range(12)]
    trained, _ = simulate(engines[engine], physics, targets)
    qpos, forces = reference(robot, Course("stairs_up", RISE, CELL), physics, targets)
    foot = feet(robot, trained.qpos[-1, 0])[0]
    assert forces[0, 0] > 2
    assert foot[0] == pytest.approx(RISER - robot.foot_radius, abs=0.004)
    np.testing.assert_allclose(foot, feet(robot, qpos)[0], atol=0.012)


@pytest.mark.parametrize("kind", ["stairs_up", "blocks", "slope_up", "rough"])
def test_thrown_feet_come_back_out_and_gain_no_energy(robot, engines, kind):
    rng = np.random.default_rng(1)
    tile = Tile(list(KINDS).index(kind), CELL, RISE, 0.0)
    xy = np.column_stack([rng.uniform(0.5, 2, COUNT), rng.uniform(-1, 1, COUNT)])
    around = xy[:, None] + np.mgrid[-0.35:0.36:0.05, -0.2:0.21:0.1].reshape(2, -1).T
    z = np.asarray(TERRAIN.height(tile, around[..., 0], around[..., 1])).max(1) + 0.33
    way = np.column_stack([rng.uniform(0, 1, COUNT), rng.uniform(-1, 1, COUNT), -rng.uniform(0.3, 1, COUNT)])
    physics = start(
        robot,
        np.column_stack([xy, z]),
        way / np.linalg.norm(way, axis=1, keepdims=True) * np.linspace(1, 5, COUNT)[:, None],
    )
    limp = NOMINAL.replace(stiffness=0.0)
    states, _ = simulate(engines["mujoco"], physics, [robot.default_pose] * 40, kind, motors=limp)

    model = mujoco.MjModel.from_xml_string(robot.xml)
    model.opt.enableflags = mujoco.mjtEnableBit.mjENBL_ENERGY.value
    data = mujoco.MjData(model)

    def energy(qpos, qvel):
        data.qpos, data.qvel = qpos, qvel
        mujoco.mj_forward(model, data)
        return data.energy.sum()

    for i in range(COUNT):
        assert max(map(energy, states.qpos[:, i], states.qvel[:, i])) < energy(physics.qpos[i], physics.qvel[i]) + 0.1
        soles = feet(robot, states.qpos[-1, i])
        assert (soles[:, 2] > TERRAIN.height(tile, soles[:, 0], soles[:, 1])).all()


def test_mjx_solves_with_a_dense_jacobian_of_nine_contacts(robot):
    from mujoco import mjx

    model = Simulator(robot, TERRAIN, "mujoco", 2, 4).model
    assert not mujoco.mj_isSparse(model)
    assert mjx.make_data(model, impl="jax")._impl.efc_J.shape == (9 * 4 + 12, 18)


def test_a_head_stops_at_a_riser_as_in_the_reference_and_is_no_fall():
    go2 = read_robot(make_config("configs/go2.py").robot)
    step, tall = jax.jit(jax.vmap(Simulator(go2, TERRAIN, "mujoco", 2, 4).step)), 0.3
    physics, targets = start(go2, (RISER - 0.37, 0, 0.325), (1.0, 0, 0)), [go2.default_pose] * 6
    trained, readings = simulate(step, physics, targets, rise=tall)
    qpos, _ = reference(go2, Course("stairs_up", tall, CELL), physics, targets)
    assert readings.head_contact.max() > 0 == readings.trunk_contact.max()
    assert trained.qpos[-1, 0, 0] == pytest.approx(qpos[0], abs=0.01) and qpos[0] < RISER - 0.32
