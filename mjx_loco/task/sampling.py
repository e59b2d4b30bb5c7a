"""How training draws commands."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.task import commands, draw, speeds
from mjx_loco.task.commands import STYLE, THETA, Command


class CommandSample(NamedTuple):
    """A command, before the envelope, and what training needs to know about it."""

    command: Command
    gait: jax.Array  # () index into `commands.gaits`
    duration: jax.Array  # () s until the next one
    steered: jax.Array  # () the yaw rate holds the route's heading


def gait_odds(config: ConfigDict) -> np.ndarray:
    count = len(commands.gaits(config))
    if "gait" not in commands.optional(config):
        return np.full(count, 1 / count)
    return np.array([*[(1 - config.free.share) / (count - 1)] * (count - 1), config.free.share])


def draw_command(
    config: ConfigDict, key: jax.Array, frontier: jax.Array, roaming: jax.Array, bearing: jax.Array, home: jax.Array
) -> CommandSample:
    """On open ground, any command within the speed curriculum's `frontier`. Elsewhere, one that carries the robot
    along `bearing`, mostly in its `home` gait."""
    curriculum, default = speeds.CURRICULA[config.curriculum](config), commands.default_command(config)
    u = draw.uniform(
        key,
        vy=draw.within(config.vy),
        body_pitch=draw.within(config.body_pitch),
        speed=draw.UNIT,
        duration=config.duration,
        varied=(np.zeros(len(STYLE)), 1),
        # A little past each end, which the envelope clips, so that the ends themselves are practised.
        **{name: (-0.1, 1.1) for name in STYLE},
        **dict.fromkeys(("gait", "stand", "plain", "switch", "no_vy", "cruise"), draw.UNIT),
        **dict.fromkeys(("skill", "between") * ("skill" in config.given), draw.UNIT),
        **curriculum.chances,
    )
    index = jnp.where(roaming | (u["switch"] < 0.1), draw.choice(u["gait"], gait_odds(config)), home)
    theta = jnp.asarray(commands.gait_thetas(config))[index]
    told_gait = theta[0] >= 0
    vx, yaw_rate = curriculum.drawn(frontier[index], u)
    free = (vx, u["vy"] * commands.narrowing(config, vx) * (u["no_vy"] > 0.5), yaw_rate)
    slow, fast = jnp.where(told_gait, jnp.array(config.terrain_speed), jnp.array(config.free.terrain_speed))
    speed = slow + (fast - slow) * u["speed"]
    if config.vy:  # the envelope would clip vy alone, and so turn the robot off its route
        speed = jnp.minimum(speed, config.vy / jnp.maximum(jnp.abs(jnp.sin(bearing)), 1e-3))
    steered: tuple[Any, ...] = (speed * jnp.cos(bearing), speed * jnp.sin(bearing), 0.0)
    # If only a staircase's approach had such commands, they would tell a blind robot to lift its feet.
    on_route = ~roaming | (~told_gait & (u["cruise"] < config.free.cruise_share))
    stand = u["stand"] < config.stand_share
    values = {
        name: jnp.where(on_route, a, b) * ~stand for name, a, b in zip(commands.VELOCITY, steered, free, strict=True)
    }

    styled = u["plain"] > jnp.where(roaming & told_gait, 0.15, 0.75)
    for name, chance in zip(STYLE, u["varied"], strict=True):
        low, high = config[name]
        varied = styled & (chance < (0.2 if name == "duty" else 0.55))
        values[name] = jnp.where(varied, low + (high - low) * jnp.clip(u[name], 0, 1), getattr(default, name))
    values |= dict(zip(THETA, theta, strict=True)) | {"body_pitch": u["body_pitch"] * (u["plain"] > 0.4)}
    if "skill" in config.given:
        second = u["skill"] < jnp.where(roaming, config.skill.second[0], config.skill.second[1])
        values["skill"] = jnp.where(u["between"] < config.skill.between, u["skill"], second)
    command = default._replace(**{name: values[name] for name in commands.command_names(config)})
    duration = u["duration"] * jnp.where(stand & ~roaming, 0.5, 1.0)
    return CommandSample(jax.tree.map(jnp.float32, command), index, duration, on_route)
