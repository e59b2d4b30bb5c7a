"""Barrier-function reward shaping (Nilaksh et al. 2024): add ḣ + λh, where h > 0 marks the safe set."""

from typing import Any

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.spatial import Vec


def exponential(x: jax.Array, low: Any, high: Any, sharpness: float) -> jax.Array:
    """h/A = 1 − exp(B(x − high)) − exp(B(low − x)), clamped so that leaving the range cannot swamp the reward."""
    return 1 - jnp.exp(jnp.minimum(sharpness * (x - high), 1)) - jnp.exp(jnp.minimum(sharpness * (low - x), 1))


def quadratic(x: jax.Array, low: Any, high: Any, sharpness: float) -> jax.Array:
    """h/A = (x − low)(high − x), scaled to peak at 1."""
    return jnp.maximum(4 * (x - low) * (high - x) / (high - low) ** 2, -2)


FORMS = {"exponential": exponential, "quadratic": quadratic}


def safety(
    config: ConfigDict, robot: Robot, joint_pos: jax.Array, joint_vel: jax.Array, torque: jax.Array, ground_normal: Vec
) -> jax.Array:
    """h, summed over the barriers. Speed, torque and tilt are normalised to ±1, since B is per radian."""
    form, (low, high) = FORMS[config.form], robot.joint_limits.T
    tilt = jnp.stack([ground_normal.x, ground_normal.y]) / jnp.sin(config.max_tilt)
    bounded = {
        "joint_speed": joint_vel / (config.max_speed * robot.speed_limits),
        "torque": torque / (config.max_torque * robot.torque_limits),
        "tilt": tilt,
    }
    h = config.joint_angle * form(joint_pos, low, high, config.angle_sharpness).mean()
    return h + sum(config[name] * form(x, -1, 1, config.sharpness).mean() for name, x in bounded.items())


def shaping(config: ConfigDict, before: jax.Array, after: jax.Array) -> jax.Array:
    return (after - before) / CONTROL_DT + config.decay * after
