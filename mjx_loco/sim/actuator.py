"""Joint motors, shared by both engines and the reference scene."""

import jax
import jax.numpy as jnp
from flax import struct

from mjx_loco.sim.robot import Robot

CONTROL_DT = 0.02  # s
MAX_LATENCY = 2 * CONTROL_DT


class Motors(struct.PyTreeNode):
    """How one robot's motors differ from the nominal ones. All are () factors unless noted."""

    strength: jax.Array
    stiffness: jax.Array
    damping: jax.Array
    dry_friction: jax.Array
    offset: jax.Array  # (12,) rad, the encoders' error
    latency: jax.Array  # () s


def delayed_target(targets: jax.Array, latency: jax.Array, start: jax.Array, duration: float) -> jax.Array:
    """The mean target in force from `start` s into a control step. `targets` is (3, 12), newest first."""
    newest, middle = (jnp.clip((start + age + duration - latency) / duration, 0, 1) for age in (0, CONTROL_DT))
    return newest * targets[0] + (middle - newest) * targets[1] + (1 - middle) * targets[2]


def motor_torque(robot: Robot, motors: Motors, target: jax.Array, angle: jax.Array, speed: jax.Array) -> jax.Array:
    """PD control. The torque that drives a joint faster fades out between half its speed limit and the limit."""
    wanted = motors.stiffness * robot.kp * (target - angle - motors.offset) - motors.damping * robot.kd * speed
    low, high = (robot.torque_limits * jnp.clip(2 - 2 * way * speed / robot.speed_limits, 0, 1) for way in (-1, 1))
    return motors.strength * jnp.clip(wanted, -low, high)


def friction_torque(robot: Robot, motors: Motors, speed: jax.Array, timestep: float) -> jax.Array:
    """Dry friction, viscous at speeds so low that the full torque would reverse the joint within a step."""
    limit = motors.dry_friction * robot.dry_friction
    return -jnp.clip(0.6 * robot.joint_inertia / timestep * speed, -limit, limit)
