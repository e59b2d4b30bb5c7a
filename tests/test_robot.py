import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from conftest import make_config

from mjx_loco.importer.reader import read_robot
from mjx_loco.sim import actuator
from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.robot import LEGS
from mjx_loco.sim.spatial import Quat, Vec

NOMINAL = Motors(1.0, 1.0, 1.0, 1.0, 0.0, 0.0)


def test_go1_has_its_published_figures(robot):
    assert robot.mass == pytest.approx(12.74, abs=0.01)
    assert robot.joint_names[:4] == ("FR_hip_joint", "FR_thigh_joint", "FR_calf_joint", "FL_hip_joint")
    assert robot.torque_limits[:3] == pytest.approx([23.7, 23.7, 35.55])
    assert robot.spawn_height() == pytest.approx(0.32, abs=0.01)
    assert robot.size == (1, 1, 1, 1, 1, 0)
    np.testing.assert_allclose(robot.joint_limits[1:3], [[-0.663, 2.966], [-2.721, -0.888]])


def test_leg_kinematics_match_mujoco(robot):
    model = mujoco.MjModel.from_xml_string(robot.xml)
    data = mujoco.MjData(model)
    data.qpos = np.random.default_rng(0).normal(size=19)
    data.qpos[3:7] /= np.linalg.norm(data.qpos[3:7])
    mujoco.mj_kinematics(model, data)
    legs = robot.legs(Vec.of(data.qpos), Quat.of(data.qpos[3:]), data.qpos[7:])
    np.testing.assert_allclose(legs.foot.array(), [data.geom(f"{leg}_foot").xpos for leg in LEGS], atol=1e-5)
    np.testing.assert_allclose(legs.knee.array(), [data.body(f"{leg}_calf").xpos for leg in LEGS], atol=1e-5)


def test_mirrored_joints_give_mirrored_feet(robot):
    offset = jnp.linspace(-0.4, 0.5, 12)

    def feet(offset):
        return robot.legs(Vec(0, 0, 0), Quat(1.0, Vec(0, 0, 0)), robot.default_pose + offset).foot.array()

    np.testing.assert_allclose(
        feet(robot.joint_mirror(offset)), feet(offset)[[1, 0, 3, 2], :] * np.array([1, -1, 1]), atol=1e-6
    )


@pytest.mark.parametrize(
    ("error", "speed", "knee_torque"),
    [(0.1, 0, 2.0), (0.1, 1, 1.5), (3, 0, 35.55), (3, 15, 17.775), (3, 20, 0), (-3, 20, -35.55)],
)
def test_motor_is_pd_within_torque_and_speed_limits(robot, error, speed, knee_torque):
    torque = actuator.motor_torque(robot, NOMINAL, np.full(12, error), np.zeros(12), np.full(12, speed))
    assert torque[2] == pytest.approx(knee_torque, abs=1e-4)


@pytest.mark.parametrize(
    ("latency", "start", "expected"), [(0, 0, 3), (0.005, 0, 2.5), (0.02, 0.01, 2), (0.03, 0, 1), (0.03, 0.01, 2)]
)
def test_latency_delays_targets(latency, start, expected):
    assert actuator.delayed_target(np.array([3, 2, 1]), np.float64(latency), start, 0.01) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("error", "speed", "torque"), [(3, 1, 20.2), (3, 13.5, 20.2), (3, 21.75, 10.1), (-3, 20, -23.4)]
)
def test_the_go2_has_its_mass_and_its_motors_curve(error, speed, torque):
    go2 = read_robot(make_config("configs/go2.py").robot)
    assert go2.mass == pytest.approx(15.21, abs=0.01) and len(go2.bumpers) == 2
    assert actuator.motor_torque(go2, NOMINAL, np.full(12, error), np.zeros(12), np.full(12, speed))[
        0
    ] == pytest.approx(torque)
