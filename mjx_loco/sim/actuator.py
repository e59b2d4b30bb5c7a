"""Joint motors, shared by both engines and the reference scene. They take JAX or NumPy arrays."""

from typing import Any

import numpy as np
from flax import struct

from mjx_loco.sim.robot import Robot

CONTROL_DT = 0.02  # s
MAX_LATENCY = 2 * CONTROL_DT


class Motors(struct.PyTreeNode):
    """How one robot's motors differ from the nominal ones. All are () factors unless noted."""

    strength: Any
    stiffness: Any
    damping: Any
    dry_friction: Any
    offset: Any  # (12,) rad, the encoders' error
    latency: Any  # () s


def delayed_target(targets: Any, latency: Any, start: Any, duration: float) -> Any:
    """The mean target in force from `start` s into a control step. `targets` is (3, 12), newest first."""
    newest, middle = (((start + age + duration - latency) / duration).clip(0, 1) for age in (0, CONTROL_DT))
    return newest * targets[0] + (middle - newest) * targets[1] + (1 - middle) * targets[2]


def motor_torque(robot: Robot, motors: Motors, target: Any, angle: Any, speed: Any) -> Any:
    """PD control."""
    wanted = motors.stiffness * robot.kp * (target - angle - motors.offset) - motors.damping * robot.kd * speed
    return delivered(robot, motors, wanted, speed)


def delivered(robot: Robot, motors: Motors, wanted: Any, speed: Any) -> Any:
    """The torque that drives a joint faster fades out between its corner speed and its speed limit."""
    fade = robot.driving_torques / (robot.speed_limits - robot.corner_speeds)

    def most(speed: Any) -> Any:
        driving = (fade * (robot.speed_limits - speed)).clip(0, robot.driving_torques)
        return driving + (speed < 0) * (robot.torque_limits - robot.driving_torques)

    low, high = most(-speed), most(speed)
    return motors.strength * wanted.clip(-low, high)


class Drive:
    """A robot's motors at one physics timestep: its actuator net if it has one, and PD otherwise."""

    def __init__(self, robot: Robot, timestep: float) -> None:
        self.robot = robot
        lags = np.arange(3) * (robot.net.period / timestep if robot.net else 0)  # in physics steps
        steps = np.arange(np.ceil(lags[-1] - 1e-6) + 1)
        self._sampling = np.maximum(1 - np.abs(steps[:, None] - lags), 0).astype(np.float32)  # linear interpolation
        self.at_rest = np.zeros((12, 2, len(steps) - 1), np.float32)

    def __call__(self, motors: Motors, target: Any, angle: Any, speed: Any, past: Any) -> tuple[Any, Any]:
        """The torque and the next `past`, which holds each joint's earlier errors and speeds, newest first."""
        if not self.robot.net:
            return motor_torque(self.robot, motors, target, angle, speed), past
        xp = angle.__array_namespace__()
        now = xp.stack([motors.stiffness * (angle + motors.offset - target), motors.damping * speed], axis=-1)
        window = xp.concat([now[..., None], past], axis=-1)
        wanted = self.robot.net((window @ self._sampling).reshape(*angle.shape, 6))
        return delivered(self.robot, motors, wanted, speed), window[..., :-1]


def friction_torque(robot: Robot, motors: Motors, speed: Any, timestep: float) -> Any:
    """Dry friction, viscous at speeds so low that the full torque would reverse the joint within a step."""
    limit = motors.dry_friction * robot.dry_friction
    return -(0.6 * robot.joint_inertia / timestep * speed).clip(-limit, limit)
