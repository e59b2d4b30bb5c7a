"""A run folder: its config, its robot and its checkpoints. A shipped policy is one too."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.learn.networks import Agent
from mjx_loco.run import checkpoints
from mjx_loco.run.config import BUNDLED, default_config, flat, overridden, resolved
from mjx_loco.run.console import say
from mjx_loco.sim.robot import Robot
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout
from mjx_loco.task.gait import GAITS
from mjx_loco.task.rewards import TERMS

RUNS = Path("runs")
PATHS = ("robot.file", "robot.actuator")  # what they hold is saved in robot.xml, and they mean nothing elsewhere
FREE_ON_RESUME = ("total_steps", "max_minutes", "engine", "checkpoint_seconds", "final_scorecard", *PATHS)


class Trained(NamedTuple):
    """The part of a checkpoint that evaluation and fine-tuning need."""

    agent: Agent
    speed_limits: Any  # (gaits, 2) the vx and yaw rate that the curriculum reached


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def started(self) -> bool:
        return (self.path / "config.json").exists()

    @property
    def claimed(self) -> bool:
        """Whether training has ever begun here."""
        return (self.path / ".run").exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another process is training in {self.path}.") from None
        with lock:
            (self.path / ".run").touch()
            yield

    def write(self, config: ConfigDict, robot: Robot) -> None:
        write_whole(self.path / "robot.xml", robot.xml)
        write_whole(self.path / "config.json", config_json(config))

    def read(self) -> tuple[ConfigDict, Robot]:
        if not self.started:
            raise UserError(f"{self.path} is not a run folder: it has no config.json.")
        try:
            return restored(*((self.path / name).read_text(encoding="utf-8") for name in ("config.json", "robot.xml")))
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise UserError(f"config.json or robot.xml in {self.path} is damaged: {error!r}.") from error

    def trained(self, config: ConfigDict, robot: Robot) -> Trained:
        """The newest policy, which must fit `config`."""
        sizes = layout(config, Controller(config, robot))
        agent = jax.eval_shape(lambda: Agent.create(config, sizes, jax.random.PRNGKey(0)))
        like = Trained(agent, np.zeros((len(GAITS), 2), np.float32))
        return checkpoints.load_newest(self.checkpoints, {"policy": like}, say)[0]["policy"]


def config_json(config: ConfigDict) -> str:
    options = flat(config) | dict.fromkeys(PATHS, "")
    return json.dumps({"format": checkpoints.FORMAT, "options": options}, indent=1) + "\n"


def restored(saved_config: str, xml: str) -> tuple[ConfigDict, Robot]:
    """The config and the robot that a run folder or an export describes."""
    document = json.loads(saved_config)
    checkpoints.check_format(document["format"])
    robot = Robot.from_xml(xml)
    later_terms = {f"rewards.weight.{name}": 0 for name in TERMS}  # one that it does not list had no part in it
    return resolved(overridden(default_config(), later_terms | document["options"]), robot, "cpu", 1), robot


def write_whole(path: Path, content: str | bytes) -> None:
    """Leaves the old file or the new one, whenever the process dies."""
    draft = path.with_name(path.name + ".part")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)


def shipped(robot: str) -> RunFolder:
    known = {path.parent.name: path for path in (BUNDLED / "robots").glob("*/policy")}
    if robot not in known:
        raise UserError(f"No policy is shipped for {robot!r}. There is one for: {', '.join(sorted(known))}.")
    return RunFolder(known[robot])


def newest() -> RunFolder | None:
    """The run under runs/ that saved a checkpoint last."""
    saves = [path for folder in RUNS.glob("*/checkpoints") for path in checkpoints.saved(folder)]
    return RunFolder(max(saves, key=lambda path: path.stat().st_mtime).parents[1]) if saves else None


def difference(old: ConfigDict, new: ConfigDict, names: list[str]) -> str:
    """The first of some options that differs, in words."""
    return next(
        (f"config.{name} is {old[name]} there and {new[name]} here" for name in names if old[name] != new[name]), ""
    )
