"""What differs from one episode's robot to the next."""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.scene import Material
from mjx_loco.task import draw

SLOPE_GRIP = 0.15  # friction beyond tan(slope), without which a slope cannot be climbed


def draw_robot(config: ConfigDict, key: jax.Array, least_friction: jax.Array) -> tuple[Material, Motors]:
    low, high = (jnp.maximum(bound, least_friction) for bound in config.friction)
    u = draw.uniform(
        key,
        friction=(low, high),
        softness=config.softness,
        payload=config.payload,
        com_shift=draw.within(jnp.array(config.com_shift)),
        strength=config.strength,
        stiffness=config.gains,
        damping=config.gains,
        dry_friction=config.joint_friction,
        offset=draw.within(config.joint_offset, 12),
        latency=config.latency,
    )
    material = Material(*(u.pop(name) for name in ("friction", "softness", "payload", "com_shift")))
    return material, Motors(**u)
