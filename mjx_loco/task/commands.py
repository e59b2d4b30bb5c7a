"""What the robot is told to do, and the envelope that every command is brought within."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.robot import LEFT
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import draw, gait

VELOCITY = ("vx", "vy", "yaw_rate")
STYLE = ("body_height", "step_frequency", "step_height", "stance_width", "duty")
THETA = ("theta1", "theta2", "theta3")
OPTIONAL = (*STYLE, "gait")  # what a policy can be left to choose
GIVEN = (*VELOCITY, *OPTIONAL, "body_pitch", "skill")  # what a policy can be told
USUAL = (*VELOCITY, "body_height", "step_frequency", "step_height", "stance_width", "gait")
CHOOSE = -1.0  # as can any value below zero
UNITS = {  # the attribute of `Size` that each grows with
    **dict.fromkeys(("vx", "vy"), "speed"),
    **dict.fromkeys(("yaw_rate", "step_frequency"), "frequency"),
    **dict.fromkeys(("body_height", "step_height"), "length"),
    "stance_width": "width",
}
MIRROR_SIGNS = {"vy": -1, "yaw_rate": -1}  # a gait's mirror image shows in the feet's phases, which frames hold
_DEADBAND = 0.05  # m/s and rad/s


class Command(NamedTuple):
    vx: Any  # m/s, in the body frame
    vy: Any
    yaw_rate: Any  # rad/s
    body_height: Any  # m, trunk origin above the ground
    step_frequency: Any  # Hz
    step_height: Any  # m, foot clearance at mid-swing
    stance_width: Any  # m
    theta1: Any  # cycles; see `Gait.theta`
    theta2: Any
    theta3: Any
    body_pitch: Any = 0.0  # rad, nose down
    duty: Any = 0.5
    march: Any = 0.0  # 1 if the feet keep stepping at zero velocity
    skill: Any = None  # from 0 to 1, between a cloned policy's two teachers
    told: Any = None  # after `enveloped`: for each of `commands.optional`, 1, or 0 if the policy is to choose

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

    def binds(self, name: str) -> Any:
        """1 if the robot is to obey that one of `OPTIONAL`, or 0 if its value is only where the policy starts from."""
        return (self.told or {}).get(name, 1.0)


def foot_places(command: Command, stance_x: Any, phase: jax.Array) -> Vec:
    """Raibert's heuristic: each foot sweeps, about its place, the ground that the commands cover during a stance."""
    place = Vec(stance_x, LEFT * command.stance_width / 2, 0.0)
    sweep = (jnp.abs(1 - 2 * phase) - 0.5) * command.duty / command.step_frequency * command.moving
    return place + (command.velocity + Vec(0.0, 0.0, command.yaw_rate).cross(place)) * sweep


def command_names(config: ConfigDict) -> tuple[str, ...]:
    """The fields of `Command` that the policy sees. The others stay at their defaults."""
    return tuple(name for name in Command._fields if ("gait" if name in THETA else name) in config.given)


def optional(config: ConfigDict) -> tuple[str, ...]:
    return tuple(name for name in OPTIONAL if name in config.optional and name in config.given)


def gaits(config: ConfigDict) -> tuple[gait.Gait, ...]:
    """Those that training tells apart. The free gait comes last, and its clock is a trot's."""
    free = gait.TROT._replace(name=gait.FREE)
    return (*config.gaits, *[free] * ("gait" in config.optional)) if "gait" in config.given else (free,)


def gait_thetas(config: ConfigDict) -> np.ndarray:
    """(gaits, 3): the θ that commands each."""
    chosen = "gait" in optional(config)
    return np.array([(CHOOSE,) * 3 if g.name == gait.FREE and chosen else g.theta for g in gaits(config)], np.float32)


def default_command(config: ConfigDict) -> Command:
    """Standing. All that the policy may choose is left to it, and the duty factor is the gait's own."""
    style = {name: CHOOSE if name in (*optional(config), "duty") else config.default[name] for name in STYLE}
    theta = gait_thetas(config)[-1 if "gait" in optional(config) else 0].tolist()
    others = {"march": float(config.march), "skill": 0.0 if "skill" in config.given else None}
    return Command(0.0, 0.0, 0.0, **style, **dict(zip(THETA, theta, strict=True)), **others)


def speed_limits(config: ConfigDict, by_gait: Mapping[str, Any]) -> np.ndarray:
    """(gaits, 2), from a checkpoint's."""
    return np.array([by_gait[each.name] for each in gaits(config)], np.float32)


def command_ranges(config: ConfigDict, speed_limits: Any) -> dict[str, tuple[float, float]]:
    """The (low, high) of each command that is told. `speed_limits` is the largest (vx, yaw rate)."""
    vx, yaw_rate = (float(limit) for limit in speed_limits)
    ranges = {
        "vx": (-min(vx, config.max_backward) if config.max_backward else config.least_speed, vx),
        "vy": draw.within(config.vy),
        "yaw_rate": draw.within(yaw_rate),
        "body_pitch": draw.within(config.body_pitch),
        "skill": draw.UNIT,
        **{name: tuple(config[name]) for name in STYLE},
        **dict.fromkeys(THETA, (0.0, max(0.5, *(max(each.theta) for each in config.gaits)))),
    }
    return {name: ranges[name] for name in command_names(config)}


def narrowing(config: ConfigDict, vx: Any) -> jax.Array:
    """A factor on sideways speed and turning, since a fast robot cannot also do those fast."""
    return (config.vx / jnp.maximum(jnp.abs(vx), config.vx)) ** 2


def enveloped(config: ConfigDict, speed_limits: jax.Array, wanted: Command) -> Command:
    """The nearest command that training practises, with a value to start from for all that the policy may choose.

    `speed_limits` is (gaits, 2): the vx and the yaw rate that the curriculum has reached in each.
    """
    table = gaits(config)
    distances = jnp.abs(wanted.theta - gait_thetas(config)).sum(-1)
    nearest = jnp.where(distances <= distances.min(), 1.0, 0.0)
    nearest /= nearest.sum()
    top_vx, top_yaw_rate = (nearest[:, None] * speed_limits).sum(0)
    slowest = -jnp.minimum(top_vx, config.max_backward) if config.max_backward else config.least_speed
    vx = jnp.clip(wanted.vx, slowest, top_vx)
    narrow = narrowing(config, vx)
    top_vy, top_yaw_rate = config.vy * narrow, top_yaw_rate * (narrow if config.curriculum == "limits" else 1)
    vy, yaw_rate = jnp.clip(wanted.vy, -top_vy, top_vy), jnp.clip(wanted.yaw_rate, -top_yaw_rate, top_yaw_rate)

    given = {name: getattr(wanted, "theta1" if name == "gait" else name) >= 0 for name in (*optional(config), "duty")}
    start = dict(config.default) | {"duty": (nearest * np.array([each.duty for each in table], np.float32)).sum()}
    theta = {name: jnp.clip(getattr(wanted, name), 0, 1) for name in THETA}
    if "gait" in given:
        free = _free_style(config, jnp.sqrt(vx**2 + vy**2))
        start |= {name: jnp.where(given["gait"], start[name], value) for name, value in free.items()}
        theta = {name: jnp.where(given["gait"], theta[name], x) for name, x in zip(THETA, gait.TROT.theta, strict=True)}
    style = {name: jnp.clip(getattr(wanted, name), *config[name]) for name in STYLE}
    style |= {name: jnp.where(given[name], style[name], start[name]) for name in STYLE if name in given}
    if "step_frequency" in config.given:  # a stride must be no longer than the legs allow
        least = jnp.maximum(abs(vx) / config.max_stride, style["step_frequency"])
        style["step_frequency"] = jnp.minimum(least, config.step_frequency[1])
    pitch = jnp.clip(wanted.body_pitch, -config.body_pitch, config.body_pitch)
    told = {name: jnp.where(given[name], 1.0, 0.0) for name in optional(config)}
    skill = jnp.clip(wanted.skill, 0, 1) if "skill" in config.given else None
    return Command(vx, vy, yaw_rate, **style, **theta, body_pitch=pitch, march=wanted.march, skill=skill, told=told)


def _free_style(config: ConfigDict, speed: jax.Array) -> dict[str, Any]:
    """Tall, with low steps that are slow and long at a walk, which is cheapest."""
    frequency, duty = (rest + (brisk - rest) * speed / config.vx for rest, brisk in (config.free.hz, config.free.duty))
    return {
        "body_height": config.free.body_height,
        "step_height": config.free.step_height,
        "step_frequency": frequency,
        "duty": jnp.maximum(duty, config.duty[0]),
    }


def steer(heading: Any, wanted: Any) -> Any:
    """The yaw-rate command that turns a robot towards a heading, in training and in trials."""
    error = (wanted - heading + np.pi) % (2 * np.pi) - np.pi
    return (1.5 * error).clip(-1, 1)
