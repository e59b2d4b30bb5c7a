"""A config that adds one of everything: python train.py --config=examples/own_parts.py. See docs/extending.md."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from ml_collections import ConfigDict

from mjx_loco import api, extend


def splay(s: extend.Step) -> jax.Array:
    """How far the abduction joints are from the default pose."""
    return jnp.sum((s.joint_pos - s.robot.default_pose)[::3] ** 2)


def joint_torque(body: extend.Body) -> jax.Array:
    """In tens of N·m, as the motors estimate it."""
    return body.torque / 10


def tilt_speed(world: extend.World) -> jax.Array:
    return jnp.linalg.norm(world.body.qvel[3:5])


def ridges(rng: np.random.Generator, width: int) -> np.ndarray:
    heights = np.zeros((8, width))
    heights[0:7:2] = 1
    return heights


class Squashed(extend.Estimator):
    """A linear estimate from the whole history, kept within ±3."""

    def __init__(self, config: ConfigDict, layout: extend.Layout, rngs: nnx.Rngs) -> None:
        self.outputs = layout.estimator_target
        self.linear = extend.Dense(layout.actor, self.outputs, config.network.symmetric, rngs)

    def __call__(self, memory: jax.Array, x: jax.Array, first: jax.Array, targets: Any) -> extend.Estimate:
        estimate = 3 * jnp.tanh(self.linear(x) / 3)
        loss = extend.squared_error(estimate, targets.truth) if targets else 0.0
        return extend.Estimate(jax.lax.stop_gradient(estimate), memory, loss)


def get_config() -> ConfigDict:
    config = api.load_config("configs/go1.py")
    config = extend.reward(config, splay, weight=-0.5, off_flat=0.2)
    config = extend.observation(config, joint_torque, mirror=None, noise=0.1)
    config = extend.observation(config, tilt_speed, mirror=extend.mirror.unchanged(1), source="simulator")
    config = extend.terrain(config, ridges, rise=0.15, share=0.2)
    config = extend.estimator(config, Squashed)
    return config
