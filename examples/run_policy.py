"""Drives a robot from an exported policy. Needs only onnxruntime, numpy and mujoco.

    python examples/run_policy.py policy.onnx --gait=trot --vx=0.5

To use a real robot, replace `SimulatedRobot` with a class that has the same three methods.
Nothing here has been tried on hardware: go through the checklist in docs/export.md first.
"""

import argparse
import json
from typing import NamedTuple

import mujoco
import numpy as np
import onnxruntime

RAMP_SECONDS = 2.0
MAX_TILT = np.radians(60)
MAX_SENSOR_AGE = 0.05  # s


class Reading(NamedTuple):
    """Joints are in the order of the policy's `joint_names`."""

    time: float  # s, when the sensors were sampled
    gyro: np.ndarray  # rad/s; x forward, y left, z up
    gravity: np.ndarray  # unit vector in the body frame; (0, 0, -1) when level
    joint_pos: np.ndarray  # rad
    joint_vel: np.ndarray  # rad/s
    foot_contact: np.ndarray = np.zeros(4)  # 1 or 0 for FR, FL, RR, RL; most policies do not read it


class JointCommand(NamedTuple):
    """torque = kp · (target − angle) − kd · speed"""

    target: np.ndarray
    kp: float
    kd: float


class Driver:
    """Ramps up to standing, runs the policy, and goes to damping for good at the first fault."""

    def __init__(self, file: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.info = json.loads(self.metadata["mjx_loco"])
        self.state = np.zeros((1, self.session.get_inputs()[-1].shape[1]), np.float32)
        self.start: Reading | None = None
        self.fault = ""

    def command(self, gait: str, **values: float) -> np.ndarray:
        command = dict(zip(self.info["command_names"], self.info["command_default"], strict=True))
        if self.info["gaits"]:  # otherwise the policy chooses its own
            values |= dict(zip(("theta1", "theta2", "theta3"), self.info["gaits"][gait], strict=True))
        return np.array([values.get(name, default) for name, default in command.items()])

    def step(self, now: float, reading: Reading, command: np.ndarray) -> JointCommand:
        """Call this every `control_dt`."""
        pose, kp, kd = np.array(self.info["default_pose"]), self.info["kp"], self.info["kd"]
        damping = JointCommand(pose, 0.0, 2 * kd)
        if not np.isfinite(np.hstack([*reading, command])).all():
            self.fault = self.fault or "a sensor or the command is not finite"
        elif now - reading.time > MAX_SENSOR_AGE:
            self.fault = self.fault or "the sensors are stale"
        elif -reading.gravity[2] < np.cos(MAX_TILT):
            self.fault = self.fault or "the robot is tilted too far"
        if self.fault:
            return damping

        self.start = self.start or reading._replace(joint_pos=reading.joint_pos.copy())
        share = (now - self.start.time) / RAMP_SECONDS
        if share < 1:
            # Stiffer than the policy's gains, which alone would leave the robot sagging.
            return JointCommand((1 - share) * self.start.joint_pos + share * pose, 3 * kp, 2 * kd)

        inputs = {**reading._asdict(), "command": command, "state": self.state[0]}
        feed = {x.name: np.asarray(inputs[x.name], np.float32)[None] for x in self.session.get_inputs()}
        targets, self.state = self.session.run(["joint_targets", "next_state"], feed)
        if not (np.isfinite(targets).all() and np.isfinite(self.state).all()):
            self.fault = "the policy's output is not finite"
            return damping
        return JointCommand(targets[0], kp, kd)


class SimulatedRobot:
    """Plain MuJoCo, with the model that the policy carries. The robot starts lying down."""

    def __init__(self, driver: Driver) -> None:
        spec = mujoco.MjSpec.from_string(driver.metadata["mjx_loco.robot"])
        for geom in spec.geoms:
            geom.conaffinity = 0  # the robot meets only the floor
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(name) for name in driver.info["joint_names"]]
        self.angles, self.speeds = [j.qposadr[0] for j in joints], [j.dofadr[0] for j in joints]
        self.feet = [self.model.geom(f"{leg}_foot").id for leg in ("FR", "FL", "RR", "RL")]
        self.data.qpos[self.angles] = np.clip(
            1.6 * np.array(driver.info["default_pose"]), *np.array([j.range for j in joints]).T
        )
        mujoco.mj_kinematics(self.model, self.data)
        self.data.qpos[2] = 0.1 - self.data.geom_xpos[self.feet, 2].min()
        self.drive(JointCommand(self.data.qpos[self.angles], 0.2 * driver.info["kp"], driver.info["kd"]), 1.0)

    def now(self) -> float:
        """On a robot: time.monotonic()."""
        return float(self.data.time)

    def read(self) -> Reading:
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, self.data.qpos[3:7])
        gyro, gravity = self.data.qvel[3:6].copy(), -rotation[6:]
        down = np.isin(self.feet, self.data.contact.geom)
        return Reading(self.now(), gyro, gravity, self.data.qpos[self.angles], self.data.qvel[self.speeds], down)

    def drive(self, joints: JointCommand, seconds: float) -> None:
        """On a robot: send the command to the motors, and sleep until the next tick."""
        limits = self.model.jnt_actfrcrange[self.model.dof_jntid[self.speeds]].T
        for _ in range(round(seconds / self.model.opt.timestep)):
            torque = joints.kp * (joints.target - self.data.qpos[self.angles]) - joints.kd * self.data.qvel[self.speeds]
            self.data.qfrc_applied[self.speeds] = np.clip(torque, *limits)
            mujoco.mj_step(self.model, self.data)


def main() -> None:
    parser = argparse.ArgumentParser(description="Drives plain MuJoCo from an exported policy.")
    parser.add_argument("policy")
    parser.add_argument("--gait", default="trot", choices=["trot", "pace", "bound", "hop"])
    parser.add_argument("--vx", type=float, default=0.5, help="m/s")
    parser.add_argument("--seconds", type=float, default=10, help="of walking, after standing up")
    flags = parser.parse_args()

    driver = Driver(flags.policy)
    robot, period = SimulatedRobot(driver), driver.info["control_dt"]
    command = driver.command(flags.gait, vx=flags.vx)
    for _ in range(round((RAMP_SECONDS + flags.seconds) / period)):
        reading = robot.read()
        robot.drive(driver.step(robot.now(), reading, command), period)
    if driver.fault:
        raise SystemExit(f"Went to damping: {driver.fault}.")
    print(f"Covered {np.linalg.norm(robot.data.qpos[:2]):.2f} m in {flags.seconds:g} s.")


if __name__ == "__main__":
    main()
