"""What only the simulator knows: the critic's input, and what the estimator learns to infer."""

import jax
import jax.numpy as jnp

from mjx_loco import mirror
from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.robot import Size
from mjx_loco.sim.scene import Material
from mjx_loco.task.motion import SCAN_MIRROR, Motion

MIRRORS = {
    "velocity": mirror.VECTOR,
    "body_height": mirror.unchanged(1),
    "ground_normal": mirror.VECTOR,
    "foot_height": mirror.FEET,
    "foot_force": mirror.FEET,
    "rise_ahead": mirror.FEET,
    "height_scan": SCAN_MIRROR,
    "friction": mirror.unchanged(1),
    "softness": mirror.unchanged(1),
    "payload": mirror.unchanged(1),
    "com_shift": mirror.VECTOR,
    "motors": mirror.unchanged(5),
    "push": mirror.VECTOR,
    "masked": mirror.unchanged(1),
    "safety": mirror.unchanged(1),
    "gyro": mirror.ROTATION,
}


def privileged(
    size: Size,
    motion: Motion,
    material: Material,
    motors: Motors,
    foot_force: jax.Array,
    push: jax.Array,
    mask: jax.Array,
    safety: jax.Array,
    gyro: jax.Array,
) -> dict[str, jax.Array]:
    """Each entry of `MIRRORS`, scaled to about ±1."""
    per_metre = 10 / size.length
    values = {
        "velocity": 2 * motion.velocity.array() / size.speed,
        "body_height": per_metre * motion.height - 3,
        "ground_normal": 2 * motion.ground_normal.array(),
        "foot_height": per_metre * motion.foot_height,
        "foot_force": jnp.tanh(foot_force / (50 * size.mass)),
        "rise_ahead": per_metre * motion.rise_ahead,
        "height_scan": per_metre * motion.scan,
        "friction": material.friction,
        "softness": 100 * material.softness - 2,
        "payload": material.payload / (2 * size.mass),
        "com_shift": per_metre * material.com_shift,
        "motors": jnp.stack(
            [motors.strength, motors.stiffness, motors.damping, motors.dry_friction, 50 * motors.latency]
        ),
        "push": push / size.speed,
        # The mask has two kinds of row, so this tells all of it, and a new term leaves the critic's shape alone.
        "masked": 1.0 * (mask != 1).any(),
        "safety": 10 * safety,
        "gyro": 0.5 * gyro * size.time,
    }
    return {name: jnp.atleast_1d(values[name]) for name in MIRRORS}
