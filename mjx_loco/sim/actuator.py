"""Joint motors, shared by both engines and the reference scene. They take JAX or NumPy arrays."""

from typing import Any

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
    """PD control. The torque that drives a joint faster fades out between half its speed limit and the limit."""
    wanted = motors.stiffness * robot.kp * (target - angle - motors.offset) - motors.damping * robot.kd * speed
    low, high = (robot.torque_limits * (2 - 2 * way * speed / robot.speed_limits).clip(0, 1) for way in (-1, 1))
    return motors.strength * wanted.clip(-low, high)


def friction_torque(robot: Robot, motors: Motors, speed: Any, timestep: float) -> Any:
    """Dry friction, viscous at speeds so low that the full torque would reverse the joint within a step."""
    limit = motors.dry_friction * robot.dry_friction
    return -(0.6 * robot.joint_inertia / timestep * speed).clip(-limit, limit)
