"""Decides what a training command means: a new run, a resumed one or a fine-tuned one. It writes nothing."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.importer.reader import read_robot
from mjx_loco.run import saved_config
from mjx_loco.run.config import BUNDLED, chosen, flat, overridden, replaced, resolved
from mjx_loco.run.folder import RunFolder, Stored, named
from mjx_loco.run.growth import GROWABLE, grown
from mjx_loco.run.options import options
from mjx_loco.run.saved_config import FILES
from mjx_loco.sim.height_map import HeightMap
from mjx_loco.sim.robot import Robot
from mjx_loco.task import commands

FREE_ON_RESUME = ("total_steps", "max_minutes", "engine", "checkpoint_seconds", "final_scorecard")
_NETWORK = (  # the options that give the weights their meaning
    *("algorithm", "actor", "network.", "commands.given", "commands.optional", "estimator.kind", "estimator.latent"),
    *("control.action_scale", "control.prior", "control.pitch_prior", "control.clock_range"),
    *("control.swing", "control.reflex", "control.frame", "control.history_bins"),
)
# A critic is right only for its own discount, and a long-trained actor is spoilt by a short run's coarser steps.
_TUNED_FOR = ("ppo.discount", "ppo.gae_lambda", "ppo.entropy", "ppo.learning_rate")


class Source(NamedTuple):
    """What a run takes over from the one that it is fine-tuned from."""

    parts: dict[str, Any]
    speed_limits: np.ndarray  # (gaits, 2)


def opened(
    config: ConfigDict, folder: RunFolder | None, init_from: str, notes: list[str]
) -> tuple[Stored, Source | None]:
    config = overridden(config, {})
    if folder and folder.resumable:
        return _resumed(config, folder, init_from, notes), None
    if folder:
        folder.check_unused()
    config, robot = with_files(config, notes)
    facts, source = {"digests": _digests(config)}, None
    if init_from:
        config, source, facts["init_from"] = _fine_tuned(config, robot, init_from, notes)
    config = on_this_device(config, robot)
    return Stored(config, robot, saved_config.described(config, **facts)), source


def with_files(config: ConfigDict, notes: list[str]) -> tuple[ConfigDict, Robot]:
    """Reads the robot, and the height map into the registry."""
    if file := config.terrain.map.file:
        height_map = HeightMap.load(Path(file), config.terrain.map.cell, config.terrain.map.height)
        config = replaced(config, {"registry": replace(config.registry, height_map=height_map)})
    return config, read_robot(config.robot, notes)


def on_this_device(config: ConfigDict, robot: Robot) -> ConfigDict:
    return resolved(config, robot, jax.default_backend(), jax.device_count())


def _digests(config: ConfigDict) -> dict[str, str]:
    files = {name: Path(config[name]) for name in FILES if config[name]}
    return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items() if path.is_file()}


def _differences(old: ConfigDict, new: ConfigDict, names: list[str]) -> list[str]:
    return [f"config.{name} is {old[name]} there and {new[name]} here" for name in names if old[name] != new[name]]


def _resumed(config: ConfigDict, folder: RunFolder, init_from: str, notes: list[str]) -> Stored:
    """The run keeps its own options and robot. What the user has set must agree with them."""
    old, robot, document = folder.read(config.registry, "training")
    mine = [name for name in chosen(config) if name not in FILES]
    changes = _changed_files(config, robot, document, notes)
    changes += _differences(old, config, [name for name in mine if name not in FREE_ON_RESUME])
    if config.method and "method" not in document:
        changes += _differences(old, config, ["estimator.kind", "commands.given"])
    elif config.method not in ("", document.get("method")):
        changes.append(f"its method is {document['method'] or 'the main one'}, not {config.method}")
    if init_from and init_from != (started := document.get("init_from", {})).get("name"):
        named(init_from).document()
        if "digests" in document:  # format 1 did not record where a run started from
            changes.append(f"it started from {started.get('name', 'scratch')}, not from {init_from}")
    if changes:
        raise UserError(
            f"{folder.path} holds another run: {changes[0]}. "
            "Leave that out to resume it, or start a new run from it with --init_from."
        )
    kept = {name: config[name] for name in FREE_ON_RESUME if name in mine or name in ("engine", "max_minutes")}
    config = on_this_device(replaced(old, kept), robot)
    return Stored(config, robot, document | {"options": saved_config.described(config)["options"]})


def _changed_files(config: ConfigDict, robot: Robot, document: saved_config.Document, notes: list[str]) -> list[str]:
    """A file may have moved, and a bundled one may have changed with a release. The run has its own copy of each."""
    changes, digests, before = [], _digests(config), document.get("digests")
    had = {
        "robot.file": True,
        "robot.actuator": bool(robot.net),
        "terrain.map.file": "terrain.map.file" in (before or ()),
    }
    for name in (name for name in FILES if config[name]):
        path = Path(config[name])
        if not had[name]:
            changes.append(f"it has no config.{name}")
        elif name not in digests:
            notes.append(f"{path} was not found, so the run's own copy is used.")
        elif before is not None and not path.is_relative_to(BUNDLED / "robots"):
            changes += [f"{path} is not the file that it was made with"] * (digests[name] != before.get(name))
        elif name == "robot.file":
            given = read_robot(replaced(config, {"robot.actuator": ""}).robot)
            same = given.name == robot.name and abs(given.mass / robot.mass - 1) < 1e-3
            changes += [f"its robot is not the one in {path}"] * (not same)
    return changes


def _fine_tuned(config: ConfigDict, robot: Robot, init_from: str, notes: list[str]) -> tuple[ConfigDict, Source, Any]:
    """The config with the source's network, what is taken over, and a record of the source."""
    folder, table, mine = named(init_from), options(config.registry), chosen(config)
    old, old_robot, _ = stored = folder.read(config.registry, "critic")
    if not robot.turns_as(old_robot):
        raise UserError(f"The robot's joints turn about other axes than those of {init_from}. Train it from scratch.")
    network = [name for name in table if name.startswith(_NETWORK) and name != "network.initial_std"]
    mine += ["algorithm"]
    mine += ("estimator.kind", "commands.given", "commands.optional") if config.method else ()
    asked = [name for name in network if name in mine]
    more = [name for name in GROWABLE if name in mine and set(old[name]) < set(config[name])]
    if changes := _differences(old, config, [name for name in asked if name not in more]):
        raise UserError(f"{init_from} was made with a different network: {changes[0]}.")
    parts, facts = folder.networks(stored, critic=config.algorithm == "ppo")
    tuned = [name for name in _TUNED_FOR if config[name] is None]
    taken = {name: old[name] for name in (*network, *tuned)}
    if "level" in facts and "terrain.start_level" not in mine:
        taken["terrain.start_level"] = min(round(facts["level"] * config.terrain.levels), config.terrain.levels - 1)
    config = on_this_device(replaced(config, {name: x for name, x in taken.items() if name not in mine}), robot)

    steps, shown = facts["steps"], [name for name in flat(config) if name not in (*FILES, *FREE_ON_RESUME)]
    notes.append("\n  ".join([f"Starting from {init_from} at {steps:,} steps.", *_differences(old, config, shown)]))
    reached = [facts["speed_limits"].get(each.name, (0, 0)) for each in commands.gaits(config.commands)]
    growth = config.commands.max_vx / old.commands.max_vx if robot.size != old_robot.size else 1.0
    limits = np.multiply(reached, (growth, robot.size.frequency / old_robot.size.frequency))
    return (
        config,
        Source(grown(parts, old, config, robot), limits),
        {"name": init_from, "steps": steps, "digest": facts["digests"]["policy"]},
    )
