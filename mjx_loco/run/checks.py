"""Checks each option's value, and the options against each other and the robot."""

import ast
import re
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from mjx_loco.errors import UserError, check_names
from mjx_loco.policy.estimators import RMA
from mjx_loco.run.options import ByDevice, Option
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.task.gait import FREE, GAITS, Gait


def parsed(option: Option, text: str) -> Any:
    if isinstance(option.default, str):
        return text
    if isinstance(option.default, bool):
        return {"true": True, "false": False}.get(text.lower(), text)
    if isinstance(option.default, tuple) and all(isinstance(each, str | Gait) for each in option.default):
        return tuple(filter(None, (name.strip(" '\"") for name in text.strip("()[], ").split(","))))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def checked(name: str, option: Option, value: Any) -> Any:
    def refuse(wanted: str) -> UserError:
        return UserError(f"config.{name} must be {wanted}, not {value!r}.")

    def one(item: Any, kind: type) -> Any:
        if isinstance(option.allowed, list):
            if item not in option.allowed:
                raise refuse(f"one of {', '.join(option.allowed)}")
        elif option.allowed is None:
            if not isinstance(item, kind) and not (kind is str and isinstance(item, Path)):
                raise refuse("true or false" if kind is bool else "text")
        else:
            low, high = option.allowed
            number = isinstance(item, int | float) and not isinstance(item, bool)
            if not (number and low <= item <= high and kind(item) == item):
                raise refuse(f"{'a whole' if kind is int else 'a'} number from {low:g} to {high:g}")
            if option.shape == "widths" and item % 2:
                raise refuse("even, since hidden units come in mirrored pairs")
        return kind(item)

    if option.shape == "gaits":
        return _gaits(value)
    if option.shape == "path":
        return str(Path(value).expanduser()) if one(value, str) else ""
    default = option.default.cpu if isinstance(option.default, ByDevice) else option.default
    if not isinstance(default, tuple):
        return one(value, type(default))
    items = tuple(
        one(item, type(default[0] if default else ""))
        for item in (value if isinstance(value, tuple | list) else [value])
    )
    if option.shape == "range" and (len(items) != 2 or items[0] > items[1]):
        raise refuse("a pair (low, high)")
    if option.shape == "joints" and len(items) not in (1, 3, 12):
        raise refuse("one number, three for each leg's joints, or twelve")
    if option.shape == "fixed" and len(items) != len(default):
        raise refuse(f"{len(default)} {'names' if isinstance(default[0], str) else 'numbers'}")
    if not items and option.shape != "set":
        raise refuse("at least one value")
    return items


def _gaits(values: Any) -> tuple[Gait, ...]:
    """Each is a built-in gait's name, or a name, four offsets and a duty factor."""
    known = {each.name: each for each in GAITS}
    try:
        check_names("gait", [value for value in values if isinstance(value, str)], known)
        given = [known[value] if isinstance(value, str) else Gait(*value) for value in values]
        gaits = tuple(Gait(name, tuple(float(x) % 1 for x in offsets), float(duty)) for name, offsets, duty in given)
    except (TypeError, ValueError) as error:
        raise UserError(f"Each of config.commands.gaits must be a name, four offsets and a duty: {error}.") from error
    for name, offsets, duty in gaits:
        if not (isinstance(name, str) and re.fullmatch(r"\w+", name)) or name in (FREE, "none"):
            raise UserError(f"A gait's name must be a word, and neither {FREE} nor none, not {name!r}.")
        if len(offsets) != 4 or not sum(offsets) >= 0 or not 0.1 <= duty <= 0.9:
            raise UserError(f"The gait {name} needs four offsets, and a duty factor from 0.1 to 0.9.")
    patterns = {tuple(round(x - each.offsets[0], 4) % 1 for x in each.offsets) for each in gaits}
    if not 0 < len(gaits) == len(patterns) == len({each.name for each in gaits}):
        raise UserError("config.commands.gaits must hold a gait, and no two with the same name or the same offsets.")
    return gaits


def _stable(robot: Robot, substeps: int) -> bool:
    timestep = CONTROL_DT / substeps
    return bool((robot.kp * timestep + 2 * robot.kd) * timestep < 3.5 * robot.joint_inertia.min())


def least_substeps(robot: Robot) -> int:
    return next((count for count in range(2, 20) if _stable(robot, count)), 20)


def check_together(config: ConfigDict, robot: Robot, devices: int) -> None:
    commands, terrain, group = config.commands, config.terrain, config.ppo.minibatches * devices
    shin = float((robot.foot_offsets[0] ** 2).sum() ** 0.5)
    signs = robot.joint_mirror.sign
    rules = {
        f"config.num_envs must be a multiple of {group} (config.ppo.minibatches × devices)": config.num_envs % group
        == 0,
        "config.commands.max_vx must be at least config.commands.vx": commands.max_vx >= commands.vx,
        "config.commands.max_yaw_rate must be at least config.commands.yaw_rate": commands.max_yaw_rate
        >= commands.yaw_rate,
        "config.terrain.start_level must be below config.terrain.levels": terrain.start_level < terrain.levels,
        "One of config.terrain.share.* must be above zero": sum(terrain.share.values()) > 0,
        "One of config.rewards.weight.* must not be zero": any(config.rewards.weight.values()),
        "config.terrain.ways and free_ways must each have a share above zero": any(terrain.ways)
        and any(terrain.free_ways),
        f"config.terrain.tread must be at least 80% of the shin's length, {0.8 * shin:.3f} m": terrain.tread[0]
        >= 0.8 * shin,
        "kp and kd would shake the joints at this timestep. Raise config.sim.substeps or config.robot.armature": (
            _stable(robot, config.sim.substeps)
        ),
        "config.robot.mirror_signs must be 1 or -1, and the same for a left joint as for its right one": all(
            signs[index] * sign == 1 for index, sign in zip(robot.joint_mirror.index, signs, strict=True)
        ),
        "config.control.history_bins must start with 1, the present frame": config.control.history_bins[0] == 1,
        f"config.randomization.payload must leave some of the trunk's {robot.trunk_mass:.1f} kg": (
            config.randomization.payload[0] > -robot.trunk_mass
        ),
        "config.commands.given must include vx": "vx" in commands.given,
        "config.commands.least_speed must be below config.commands.vx": commands.least_speed < commands.vx,
        "Without gait in config.commands.given, config.control.prior and config.control.clock_range must be 0": (
            "gait" in commands.given or not (config.control.prior or config.control.clock_range)
        ),
        "config.commands.given must include skill if config.algorithm is diffusion, and only then": (
            ("skill" in commands.given) == (config.algorithm == "diffusion")
        ),
        "Diffusion needs config.actor=history, no config.commands.optional, and a config.control.prior and "
        "clock_range of 0, as configs/go1.py:diffusion has": config.algorithm != "diffusion"
        or not (config.actor == "gru" or commands.optional or config.control.prior or config.control.clock_range),
        f"The rma estimator needs config.actor=history and at least {RMA.LEAST_FRAMES} config.control.history_bins": (
            config.estimator.kind != "rma"
            or (config.actor == "history" and len(config.control.history_bins) >= RMA.LEAST_FRAMES)
        ),
    }
    for name in commands.default:
        low, high = commands[name]
        rules[f"config.commands.default.{name} must lie within config.commands.{name}"] = (
            low <= commands.default[name] <= high
        )
    for rule, kept in rules.items():
        if not kept:
            raise UserError(rule + ".")
