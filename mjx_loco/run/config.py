"""Builds, overrides and resolves a configuration.

Besides the options, a config holds its `registry`, its `method`, and the names of the options that were `overridden`.
"""

import difflib
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from mjx_loco.errors import UserError, check_names, one_line
from mjx_loco.run import checks, migration
from mjx_loco.run.methods import METHODS
from mjx_loco.run.options import ByDevice, options
from mjx_loco.run.registry import Registry
from mjx_loco.sim.robot import Robot

_PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent  # holds configs/ and robots/


@dataclass(frozen=True)
class Pending:
    """A method's value for a Go1 or for each device, until the robot and the device are known."""

    value: Any


class _Renaming(ConfigDict):
    """Tells a config file that uses an option's old name the new one."""

    def __getattr__(self, name: str) -> Any:
        _refuse_old_name(name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        _refuse_old_name(name)
        super().__setattr__(name, value)


def _refuse_old_name(name: str) -> None:
    for old, new in migration.RENAMED.items():
        if old.split(".")[1] == name:
            raise UserError(f"config.{old.strip('.')} is now config.{new.strip('.')}.")


def nested(values: Mapping[str, Any]) -> ConfigDict:
    """From dotted names. The result is locked, so that a typo cannot add an option."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        *groups, leaf = name.split(".")
        reduce(lambda node, group: node.setdefault(group, {}), groups, tree)[leaf] = value
    tree |= {group: _Renaming(tree[group], type_safe=False) for group in ("ppo", "rewards")}
    return ConfigDict(tree, type_safe=False).lock()


def flat(config: ConfigDict) -> dict[str, Any]:
    return {name: config[name] for name in options(config.registry)}


def replaced(config: ConfigDict, values: Mapping[str, Any]) -> ConfigDict:
    """An unchecked copy."""
    return nested(flat(config) | {name: config[name] for name in ("registry", "method", "overridden")} | dict(values))


def default_config(method: str = "", registry: Registry | None = None) -> ConfigDict:
    """The main method, or one of `METHODS`. What follows from the robot or the device is None until resolved."""
    check_names("method", filter(None, [method]), METHODS)
    table = options(registry := registry or Registry())
    defaults = {name: None if option.automatic else option.default for name, option in table.items()}
    own = METHODS.get(method, {})
    chosen = {name: Pending(x) if table[name].scale or isinstance(x, ByDevice) else x for name, x in own.items()}
    return nested(defaults | chosen | {"registry": registry, "method": method, "overridden": frozenset()})


def load_config(source: str) -> ConfigDict:
    """Runs `get_config` of FILE or FILE:VARIANT. A file that is not found is looked for among the bundled ones."""
    name, marker, variant = source.rpartition(".py:")
    file = Path(name + ".py" if marker else source).expanduser()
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
    table, values = options(config.registry), flat(config)
    for name, value in overrides.items():
        if name not in table:
            if (new := migration.renamed(name)) != name:
                raise UserError(f"config.{name} is now config.{new}.")
            close = difflib.get_close_matches(name, table, n=1)
            hint = f"Did you mean config.{close[0]}?" if close else "docs/options.md lists them."
            raise UserError(f"There is no option config.{name}. {hint}")
        values[name] = checks.parsed(table[name], value) if isinstance(value, str) else value
    for name, value in values.items():
        if not (isinstance(value, Pending | None) and table[name].automatic):
            values[name] = checks.checked(name, table[name], value)
    return replaced(config, values | {"overridden": config.overridden | set(overrides)})


def chosen(config: ConfigDict) -> list[str]:
    """The options that the user has set, in a file or by overriding, as opposed to those left at a default."""
    defaults = flat(overridden(default_config(config.method, config.registry), {}))
    return [name for name, value in flat(config).items() if name in config.overridden or value != defaults[name]]


def resolved(config: ConfigDict, robot: Robot, platform: str, devices: int) -> ConfigDict:
    """Fills in what follows from the robot's size and the device, and checks the options against each other."""
    values = flat(config)
    for name, option in options(config.registry).items():
        value = values[name]
        if not isinstance(value, Pending | None) or option.inferred:
            continue
        if isinstance(default := value.value if value else option.default, ByDevice):
            values[name] = default.cpu if platform == "cpu" else default.accelerator
        else:
            scaled = partial(robot.size.scaled, option.scale)
            values[name] = tuple(map(scaled, default)) if option.shape else scaled(default)
    if config.engine == "auto":
        values["engine"] = "mujoco" if platform == "cpu" else "mjx"
    if config.sim.substeps is None:
        values["sim.substeps"] = checks.least_substeps(robot)
    config = replaced(config, values)
    checks.check_together(config, robot, devices)
    return config
