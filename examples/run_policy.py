"""Drives plain MuJoCo from an exported policy, through the driver's state machine.

    python examples/run_policy.py policy.onnx --gait=trot --vx=0.5

It needs onnxruntime, numpy, mujoco and the folder deploy/. docs/deploy.md is about real robots.
"""

import argparse
import sys
from pathlib import Path

import mujoco
import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "deploy"))
from mjx_loco_driver.interface import JointCommand, Reading, Refusal, Request
from mjx_loco_driver.machine import SECONDS, Driver
from mjx_loco_driver.policy import Policy


class SimulatedRobot:
    """Plain MuJoCo, with the model that the policy carries. The robot starts lying down."""

    def __init__(self, policy: Policy) -> None:
        spec = mujoco.MjSpec.from_string(policy.robot_xml)
        for geom in spec.geoms:
            geom.conaffinity = 0  # the robot meets only the floor
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(name) for name in policy.info["joint_names"]]
        self.angles, self.speeds = [j.qposadr[0] for j in joints], [j.dofadr[0] for j in joints]
        self.feet = [self.model.geom(f"{leg}_foot").id for leg in ("FR", "FL", "RR", "RL")]
        self.folded = np.clip(1.65 * np.array(policy.info["default_pose"]), *np.array([j.range for j in joints]).T)
        self.data.qpos[self.angles] = self.folded
        mujoco.mj_kinematics(self.model, self.data)
        self.data.qpos[2] = 0.1 - self.data.geom_xpos[self.feet, 2].min()
        self.drive(JointCommand(self.data.qpos[self.angles], 0.2 * policy.info["kp"], policy.info["kd"]), 1.0)

    def now(self) -> float:
        return float(self.data.time)

    def read(self) -> Reading:
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, self.data.qpos[3:7])
        gyro, gravity = self.data.qvel[3:6].copy(), -rotation[6:]
        down = np.isin(self.feet, self.data.contact.geom)
        return Reading(
            self.now(), gyro, gravity, self.data.qpos[self.angles], self.data.qvel[self.speeds], foot_contact=down
        )

    def drive(self, joints: JointCommand, seconds: float) -> None:
        limits = self.model.jnt_actfrcrange[self.model.dof_jntid[self.speeds]].T
        for _ in range(round(seconds / self.model.opt.timestep)):
            torque = joints.kp * (joints.target - self.data.qpos[self.angles]) - joints.kd * self.data.qvel[self.speeds]
            self.data.qfrc_applied[self.speeds] = np.clip(torque, *limits)
            mujoco.mj_step(self.model, self.data)


def main() -> None:
    parser = argparse.ArgumentParser(description="Drives plain MuJoCo from an exported policy.")
    parser.add_argument("policy")
    parser.add_argument("--gait", help="default: the policy's own choice, or else its first")
    parser.add_argument("--vx", type=float, default=0.5, help="m/s")
    parser.add_argument("--seconds", type=float, default=10, help="of walking, after standing up")
    flags = parser.parse_args()

    policy = Policy(flags.policy)
    robot, period, command = SimulatedRobot(policy), policy.info["control_dt"], policy.command(flags.gait, vx=flags.vx)
    driver = Driver(policy, robot.folded, say=lambda message: None)
    script = [("up", SECONDS["folded"]), ("up", SECONDS["standing"]), ("policy", SECONDS["policy"] + flags.seconds)]
    for action, seconds in script:
        for step in range(round(seconds / period) + 2):
            robot.drive(driver.step(robot.now(), robot.read(), Request((action,) * (step == 0)), command), period)
        if driver.mode == "damping":
            raise Refusal(f"Went to damping: {driver.cause}.")
    print(f"Covered {np.linalg.norm(robot.data.qpos[:2]):.2f} m in {flags.seconds:g} s.")


if __name__ == "__main__":
    try:
        main()
    except Refusal as error:
        sys.exit(f"error: {error}")
