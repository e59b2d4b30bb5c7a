"""Builds, overrides, checks and resolves a configuration."""

import ast
import difflib
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from mjx_loco.errors import UserError, one_line
from mjx_loco.learn.estimators import RMA
from mjx_loco.run.methods import METHODS
from mjx_loco.run.options import OPTIONS, ByDevice, Option
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.task.commands import STYLE

_PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent  # holds configs/ and robots/


@dataclass(frozen=True)
class Scaled:
    """A method's value for a Go1, until the robot's size is known."""

    value: Any


def nested(values: Mapping[str, Any]) -> ConfigDict:
    """From dotted names. The result is locked, so that a typo cannot add an option."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *groups, leaf = name.split(".")
        reduce(lambda node, group: node.setdefault(group, {}), groups, tree)[leaf] = value
    return ConfigDict(tree, type_safe=False).lock()


def flat(config: ConfigDict) -> dict[str, Any]:
    return {name: config[name] for name in OPTIONS}


def default_config(method: str = "") -> ConfigDict:
    """The main method, or one of `METHODS`. What follows from the robot or the device is None until resolved."""
    if method and method not in METHODS:
        raise UserError(f"There is no method {method!r}. Choose from: {', '.join(METHODS)}.")
    defaults = {name: None if option.automatic else option.default for name, option in OPTIONS.items()}
    chosen = {name: Scaled(x) if OPTIONS[name].scale else x for name, x in METHODS.get(method, {}).items()}
    return nested(defaults | chosen)


def load_config(source: str) -> ConfigDict:
    """Runs `get_config` of FILE or FILE:VARIANT. A file that is not found is looked for among the bundled ones."""
    name, marker, variant = source.rpartition(".py:")
    file = Path(name + ".py" if marker else source)
    path = file if file.is_file() else BUNDLED / file
    if not path.is_file():
        raise UserError(f"The config file {file} does not exist.")
    try:
        config = runpy.run_path(str(path))["get_config"](*([variant] if marker else []))
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The config {source} failed: {type(error).__name__}: {one_line(error)}") from error
    if not isinstance(config, ConfigDict):
        raise UserError(f"get_config() in {file} must return the config, not {type(config).__name__}.")
    return config


def overridden(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A checked copy. Overrides are values, or text as typed on a command line."""
    values = flat(config)
    for name, value in overrides.items():
        if name not in OPTIONS:
            close = difflib.get_close_matches(name, OPTIONS, n=1)
            hint = f"Did you mean config.{close[0]}?" if close else "docs/options.md lists them."
            raise UserError(f"There is no option config.{name}. {hint}")
        values[name] = _parsed(OPTIONS[name], value) if isinstance(value, str) else value
    return nested({name: _checked(name, OPTIONS[name], value) for name, value in values.items()})


def resolved(config: ConfigDict, robot: Robot, platform: str, devices: int) -> ConfigDict:
    """Fills in what follows from the robot's size and the device, and checks the options against each other."""
    values = flat(config)
    for name, option in OPTIONS.items():
        value = values[name]
        if not isinstance(value, Scaled | None) or option.inferred:
            continue
        if isinstance(option.default, ByDevice):
            values[name] = option.default.cpu if platform == "cpu" else option.default.accelerator
        else:
            factor, default = getattr(robot.size, option.scale), value.value if value else option.default
            values[name] = tuple(round(x * factor, 4) for x in default) if option.shape else round(default * factor, 4)
    if config.engine == "auto":
        values["engine"] = "mujoco" if platform == "cpu" else "mjx"
    config = nested(values)
    _check_together(config, robot, devices)
    return config


def _parsed(option: Option, text: str) -> Any:
    if isinstance(option.default, str):
        return text
    if isinstance(option.default, bool):
        return {"true": True, "false": False}.get(text.lower(), text)
    if isinstance(option.default, tuple) and isinstance(option.default[0], str):
        return tuple(name.strip(" '\"") for name in text.strip("()[], ").split(","))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _checked(name: str, option: Option, value: Any) -> Any:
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

    if isinstance(value, Scaled | None) and option.automatic:
        return value
    default = option.default.cpu if isinstance(option.default, ByDevice) else option.default
    if not isinstance(default, tuple):
        return one(value, type(default))
    items = tuple(one(item, type(default[0])) for item in (value if isinstance(value, tuple | list) else [value]))
    if option.shape == "range" and (len(items) != 2 or items[0] > items[1]):
        raise refuse("a pair (low, high)")
    if option.shape == "joints" and len(items) not in (1, 3, 12):
        raise refuse("one number, three for each leg's joints, or twelve")
    if not items or (option.shape == "xyz" and len(items) != 3):
        raise refuse("three numbers" if option.shape == "xyz" else "at least one value")
    return items


def _check_together(config: ConfigDict, robot: Robot, devices: int) -> None:
    commands, terrain, group = config.commands, config.terrain, config.ppo.minibatches * devices
    shin = float((robot.foot_offsets[0] ** 2).sum() ** 0.5)
    timestep, signs = CONTROL_DT / config.sim.substeps, robot.joint_mirror.sign
    rules = {
        f"config.num_envs must be a multiple of {group} (config.ppo.minibatches × devices)": config.num_envs % group
        == 0,
        "config.commands.max_vx must be at least config.commands.vx": commands.max_vx >= commands.vx,
        "config.commands.max_yaw_rate must be at least config.commands.yaw_rate": commands.max_yaw_rate
        >= commands.yaw_rate,
        "config.terrain.start_level must be below config.terrain.levels": terrain.start_level < terrain.levels,
        "One of config.terrain.share.* must be above zero": sum(terrain.share.values()) > 0,
        f"config.terrain.tread must be at least 80% of the shin's length, {0.8 * shin:.3f} m": terrain.tread[0]
        >= 0.8 * shin,
        "kp and kd would shake the joints at this timestep. Raise config.sim.substeps or config.robot.armature": (
            (robot.kp * timestep + 2 * robot.kd) * timestep < 3.5 * robot.joint_inertia.min()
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
        f"The rma estimator needs config.actor=history and at least {RMA.LEAST_FRAMES} config.control.history_bins": (
            config.estimator.kind != "rma"
            or (config.actor == "history" and len(config.control.history_bins) >= RMA.LEAST_FRAMES)
        ),
    }
    for name in STYLE:
        low, high = commands[name]
        rules[f"config.commands.default.{name} must lie within config.commands.{name}"] = (
            low <= commands.default[name] <= high
        )
    for rule, kept in rules.items():
        if not kept:
            raise UserError(rule + ".")
