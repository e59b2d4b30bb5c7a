"""What the robot is told to do, and how training draws it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.robot import LEFT
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import draw, gait

STYLE = ("body_height", "step_frequency", "step_height", "stance_width")
_DEADBAND = 0.05  # m/s and rad/s


class Command(NamedTuple):
    vx: Any  # m/s, in the body frame
    vy: Any
    yaw_rate: Any  # rad/s
    body_height: Any  # m, trunk origin above the ground
    step_frequency: Any  # Hz
    step_height: Any  # m, foot clearance at mid-swing
    stance_width: Any  # m
    theta1: Any  # cycles; see gait.GAITS
    theta2: Any
    theta3: Any

    @property
    def theta(self) -> jax.Array:
        return jnp.stack([self.theta1, self.theta2, self.theta3], axis=-1)

    @property
    def velocity(self) -> Vec:
        return Vec(self.vx, self.vy, 0.0)

    @property
    def moving(self) -> jax.Array:
        """1, or 0 when told to stand still."""
        return jnp.where(self.vx**2 + self.vy**2 + self.yaw_rate**2 > _DEADBAND**2, 1.0, 0.0)


def foot_places(command: Command, stance_x: Any, phase: jax.Array) -> Vec:
    """Raibert's heuristic: each foot sweeps, about its place, the ground that the commands cover during a stance."""
    place = Vec(stance_x, LEFT * command.stance_width / 2, 0.0)
    sweep = (jnp.abs(1 - 2 * phase) - 0.5) * 0.5 / command.step_frequency * command.moving
    return place + (command.velocity + Vec(0.0, 0.0, command.yaw_rate).cross(place)) * sweep


MIRROR_SIGNS = Command(1, -1, -1, 1, 1, 1, 1, 1, 1, 1)  # each of the four gaits is its own mirror image


def default_command(config: ConfigDict) -> Command:
    """Standing, with trot selected."""
    return Command._make([0.0, 0.0, 0.0, *(config.default[name] for name in STYLE), *gait.GAITS["trot"]])


def command_ranges(config: ConfigDict, speed_limits: Any) -> Command:
    """The (low, high) of each command. `speed_limits` is the largest (vx, yaw rate)."""
    vx, yaw_rate = (float(limit) for limit in speed_limits)
    backward = min(vx, config.max_backward)
    style = (tuple(config[name]) for name in STYLE)
    return Command((-backward, vx), (-config.vy, config.vy), (-yaw_rate, yaw_rate), *style, *[(0.0, 0.5)] * 3)


class Order(NamedTuple):
    """A command and what training needs to know about it."""

    command: Command
    gait: jax.Array  # () index into GAITS
    duration: jax.Array  # () s until the next one


def draw_order(
    config: ConfigDict, key: jax.Array, speed_limits: jax.Array, flat: jax.Array, bearing: jax.Array, home: jax.Array
) -> Order:
    """On flat ground, any command. Elsewhere, one that carries the robot along `bearing`, mostly in its `home` gait.

    `speed_limits` is (gaits, 2): the vx and the yaw rate that the curriculum has reached.
    """
    chances = dict.fromkeys(("stand", "plain", "switch", "wide", "no_vx", "no_vy", "no_yaw", "brief"), draw.UNIT)
    u = draw.uniform(
        key,
        gait=(0, len(gait.GAITS) - 1e-3),
        vx=(-1, 1),
        vy=draw.within(config.vy),
        yaw_rate=(-1, 1),
        speed=config.terrain_speed,
        duration=config.duration,
        varied=(np.zeros(len(STYLE)), 1),
        # A little past each end, then clipped, so that the ends themselves are practised.
        **{name: (-0.1, 1.1) for name in STYLE},
        **chances,
    )
    index = jnp.where(flat | (u["switch"] < 0.1), u["gait"].astype(int), home)
    limits = jnp.where(u["wide"] < 0.4, speed_limits[index], jnp.array([config.vx, config.yaw_rate]))
    vx = jnp.where(u["vx"] * limits[0] < -config.max_backward, -u["vx"], u["vx"]) * limits[0] * (u["no_vx"] > 0.15)
    calm = config.vx / jnp.maximum(jnp.abs(vx), config.vx)  # a fast robot cannot also sidestep and turn fast
    free = (vx, u["vy"] * calm**2 * (u["no_vy"] > 0.5), u["yaw_rate"] * limits[1] * calm**2 * (u["no_yaw"] > 0.4))
    steered: tuple[Any, ...] = (
        u["speed"] * jnp.cos(bearing),
        jnp.clip(u["speed"] * jnp.sin(bearing), -config.vy, config.vy),
        0.0,
    )
    stand = u["stand"] < config.stand_share
    velocity = [jnp.where(flat, a, b) * ~stand for a, b in zip(free, steered, strict=True)]

    style = {}
    for name, chance in zip(STYLE, u["varied"], strict=True):
        low, high = config[name]
        varied = (chance < 0.6) & (u["plain"] > jnp.where(flat, 0.15, 0.7))
        style[name] = jnp.where(varied, low + (high - low) * jnp.clip(u[name], 0, 1), config.default[name])
    style["step_frequency"] = frequency_for(config, velocity[0], style["step_frequency"])
    command = Command(*velocity, *style.values(), *jnp.asarray(gait.THETAS)[index])
    return Order(command, index, u["duration"] * jnp.where(stand & ~flat, 0.5, 1.0))


def frequency_for(config: ConfigDict, vx: Any, wanted: Any) -> Any:
    """The step frequency, raised where the stride would be longer than the legs allow."""
    return (abs(vx) / config.max_stride).clip(wanted, config.step_frequency[1])


def steer(heading: Any, wanted: Any) -> Any:
    """The yaw-rate command that turns a robot towards a heading, in training and in trials."""
    error = (wanted - heading + np.pi) % (2 * np.pi) - np.pi
    return (1.5 * error).clip(-1, 1)
