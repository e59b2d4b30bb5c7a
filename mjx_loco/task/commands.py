"""What the robot is told to do, and how training draws it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.robot import LEFT
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import draw, gait, speeds

STYLE = ("body_height", "step_frequency", "step_height", "stance_width")
GIVEN = ("vx", "vy", "yaw_rate", *STYLE, "gait", "body_pitch")  # what a policy can be told
UNITS = {  # the attribute of `Size` that each grows with
    **dict.fromkeys(("vx", "vy"), "speed"),
    **dict.fromkeys(("yaw_rate", "step_frequency"), "frequency"),
    **dict.fromkeys(("body_height", "step_height"), "length"),
    "stance_width": "width",
}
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
    body_pitch: Any = 0.0  # rad, nose down
    march: Any = 0.0  # 1 if the feet keep stepping at zero velocity

    @property
    def theta(self) -> jax.Array:
        return jnp.stack([self.theta1, self.theta2, self.theta3], axis=-1)

    @property
    def velocity(self) -> Vec:
        return Vec(self.vx, self.vy, 0.0)

    @property
    def moving(self) -> jax.Array:
        """1, or 0 when told to stand still."""
        return jnp.where(self.vx**2 + self.vy**2 + self.yaw_rate**2 > _DEADBAND**2, 1.0, self.march)


def foot_places(command: Command, stance_x: Any, phase: jax.Array) -> Vec:
    """Raibert's heuristic: each foot sweeps, about its place, the ground that the commands cover during a stance."""
    place = Vec(stance_x, LEFT * command.stance_width / 2, 0.0)
    sweep = (jnp.abs(1 - 2 * phase) - 0.5) * 0.5 / command.step_frequency * command.moving
    return place + (command.velocity + Vec(0.0, 0.0, command.yaw_rate).cross(place)) * sweep


MIRROR_SIGNS = Command(1, -1, -1, *[1] * 9)._asdict()  # each of the four gaits is its own mirror image


def told(config: ConfigDict) -> tuple[str, ...]:
    """The fields of `Command` that the policy sees. The others stay at their defaults."""
    return tuple(name for name in Command._fields if ("gait" if name.startswith("theta") else name) in config.given)


def default_command(config: ConfigDict) -> Command:
    """Standing, with trot selected."""
    style = (config.default[name] for name in STYLE)
    return Command._make([0.0, 0.0, 0.0, *style, *gait.GAITS["trot"], 0.0, float(config.march)])


def restricted(config: ConfigDict, command: Command) -> Command:
    return default_command(config)._replace(**{name: getattr(command, name) for name in told(config)})


def command_ranges(config: ConfigDict, speed_limits: Any) -> dict[str, tuple[float, float]]:
    """The (low, high) of each command that is told. `speed_limits` is the largest (vx, yaw rate)."""
    vx, yaw_rate = (float(limit) for limit in speed_limits)
    slowest = -min(vx, config.max_backward) if config.max_backward else config.least_speed
    velocity = (slowest, vx), draw.within(config.vy), draw.within(yaw_rate)
    style = (tuple(config[name]) for name in STYLE)
    ranges = Command._make([*velocity, *style, *[(0.0, 0.5)] * 3, draw.within(config.body_pitch), None])
    return {name: getattr(ranges, name) for name in told(config)}


class Order(NamedTuple):
    """A command and what training needs to know about it."""

    command: Command
    gait: jax.Array  # () index into GAITS
    duration: jax.Array  # () s until the next one


def draw_order(
    config: ConfigDict, key: jax.Array, reach: jax.Array, roaming: jax.Array, bearing: jax.Array, home: jax.Array
) -> Order:
    """On open ground, any command within the speed curriculum's `reach`. Elsewhere, one that carries the robot along
    `bearing`, mostly in its `home` gait."""
    curriculum = speeds.CURRICULA[config.curriculum](config)
    chances = dict.fromkeys(("stand", "plain", "switch", "no_vy"), draw.UNIT) | curriculum.chances
    u = draw.uniform(
        key,
        gait=(0, len(gait.GAITS) - 1e-3),
        vy=draw.within(config.vy),
        body_pitch=draw.within(config.body_pitch),
        speed=config.terrain_speed,
        duration=config.duration,
        varied=(np.zeros(len(STYLE)), 1),
        # A little past each end, then clipped, so that the ends themselves are practised.
        **{name: (-0.1, 1.1) for name in STYLE},
        **chances,
    )
    index = jnp.where(roaming | (u["switch"] < 0.1), u["gait"].astype(int), home)
    vx, yaw_rate = curriculum.drawn(reach[index], u)
    free = (vx, u["vy"] * speeds.calm(config, vx) * (u["no_vy"] > 0.5), yaw_rate)
    steered: tuple[Any, ...] = (
        u["speed"] * jnp.cos(bearing),
        jnp.clip(u["speed"] * jnp.sin(bearing), -config.vy, config.vy),
        0.0,
    )
    stand = u["stand"] < config.stand_share
    velocity = [jnp.where(roaming, a, b) * ~stand for a, b in zip(free, steered, strict=True)]

    style = {}
    for name, chance in zip(STYLE, u["varied"], strict=True):
        low, high = config[name]
        varied = (chance < 0.6) & (u["plain"] > jnp.where(roaming, 0.15, 0.7))
        style[name] = jnp.where(varied, low + (high - low) * jnp.clip(u[name], 0, 1), config.default[name])
    style["step_frequency"] = frequency_for(config, velocity[0], style["step_frequency"])
    pitch = u["body_pitch"] * (u["plain"] > 0.4)
    command = Command._make([*velocity, *style.values(), *jnp.asarray(gait.THETAS)[index], pitch, 0.0])
    return Order(
        Command._make(map(jnp.float32, restricted(config, command))),
        index,
        u["duration"] * jnp.where(stand & ~roaming, 0.5, 1.0),
    )


def frequency_for(config: ConfigDict, vx: Any, wanted: Any) -> Any:
    """The step frequency, raised where the stride would be longer than the legs allow."""
    return (abs(vx) / config.max_stride).clip(wanted, config.step_frequency[1])


def steer(heading: Any, wanted: Any) -> Any:
    """The yaw-rate command that turns a robot towards a heading, in training and in trials."""
    error = (wanted - heading + np.pi) % (2 * np.pi) - np.pi
    return (1.5 * error).clip(-1, 1)
