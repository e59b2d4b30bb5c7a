"""A run folder: its config, its robot and its checkpoints. A shipped policy is one too."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError, one_line
from mjx_loco.learn.agent import Critic
from mjx_loco.policy.actor import Policy
from mjx_loco.run import checkpoints, saved_config
from mjx_loco.run.config import BUNDLED
from mjx_loco.run.console import say
from mjx_loco.run.registry import Registry
from mjx_loco.sim.height_map import HeightMap
from mjx_loco.sim.robot import Robot
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout

RUNS = Path("runs")


class Stored(NamedTuple):
    """What a run folder says of itself."""

    config: ConfigDict
    robot: Robot
    document: saved_config.Document


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @staticmethod
    def new(robot: str) -> "RunFolder":
        """Making the folder is what claims its name."""
        stem = re.sub(r"\W+", "_", robot)[:40] + f"-{datetime.now():%Y%m%d-%H%M%S}"
        RUNS.mkdir(exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := RUNS / (stem if number == 1 else f"{stem}-{number}")).mkdir()
                break
        return RunFolder(path)

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def meshes(self) -> Path:
        return self.path / "meshes.npz"

    @property
    def teachers(self) -> Path:
        return self.path / "teachers"

    @property
    def started(self) -> bool:
        return (self.path / "config.json").exists()

    @property
    def resumable(self) -> bool:
        return bool(checkpoints.saved(self.checkpoints))

    def check_unused(self) -> None:
        if self.path.is_file():
            raise UserError(f"The workdir {self.path} is a file.")
        if (self.path / ".saved").exists():
            raise UserError(
                f"The checkpoints of the run in {self.path} are missing. Restore them, or choose a new folder."
            )
        # A run that died before its first checkpoint has nothing to lose, and starts again.
        if not (self.path / ".run").exists() and any(not path.name.startswith(".") for path in self.path.glob("*")):
            raise UserError(f"{self.path} holds other files and is not a run folder. Choose an empty or a new folder.")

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

    def write(self, stored: Stored) -> None:
        write_whole(self.path / "robot.xml", stored.robot.xml)
        if stored.robot.meshes:
            write_whole(self.meshes, stored.robot.meshes)
        if (height_map := stored.config.registry.height_map) is not None:
            np.savez(file := io.BytesIO(), **height_map._asdict())
            write_whole(self.path / "height_map.npz", file.getvalue())
        write_whole(self.path / "config.json", saved_config.dumped(stored.document))

    def document(self) -> saved_config.Document:
        if not self.started:
            raise UserError(f"{self.path} is not a run folder: it has no config.json.")
        with self._reading():
            return saved_config.loaded((self.path / "config.json").read_text(encoding="utf-8"))

    def read(self, registry: Registry | None = None, purpose: saved_config.Purpose = "policy") -> Stored:
        document, registry = self.document(), replace(registry or Registry(), height_map=None)
        with self._reading():
            robot = Robot.from_xml((self.path / "robot.xml").read_text(encoding="utf-8"))
            if self.meshes.exists():
                robot = replace(robot, meshes=self.meshes.read_bytes())
            if purpose == "training" and "terrain.map.file" in document.get("digests", ()):
                with np.load(self.path / "height_map.npz") as file:
                    registry = replace(registry, height_map=HeightMap(file["heights"], float(file["cell"])))
            return Stored(saved_config.restored(document, robot, registry, purpose), robot, document)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise UserError(f"A file of the run in {self.path} is damaged: {one_line(repr(error))}.") from error

    def networks(self, stored: Stored, critic: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
        """The newest checkpoint's "policy", its "critic" if asked for, and its facts."""
        config, key = stored.config, jax.random.PRNGKey(0)
        sizes = layout(config, Controller(config, stored.robot), critic)
        like = {"policy": jax.eval_shape(lambda: Policy.create(config, sizes, key))}
        if critic:
            like["critic"] = jax.eval_shape(lambda: Critic.create(config, sizes, key))
        checkpoint = checkpoints.load_newest(self.checkpoints, config, say)
        return {part: checkpoint.part(part, tree) for part, tree in like.items()}, checkpoint.facts


def write_whole(path: Path, content: str | bytes) -> None:
    """Leaves the old file or the new one, whenever the process dies."""
    draft = path.with_name(path.name + ".part")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)


def _shipped() -> dict[str, Path]:
    folders = (path.parent for path in (BUNDLED / "robots").glob("*/*/config.json"))
    return {f"{path.parent.name}:{path.name}".removesuffix(":policy"): path for path in folders}


def shipped(name: str) -> RunFolder:
    """ROBOT, or ROBOT:METHOD for a baseline."""
    if name not in (known := _shipped()):
        raise UserError(f"No policy is shipped for {name!r}. There is one for: {', '.join(sorted(known))}.")
    return RunFolder(known[name])


def named(name: str) -> RunFolder:
    """A run folder, or else a shipped policy."""
    given = RunFolder(Path(name).expanduser())
    return given if given.started or given.path.is_file() or given.path.name != name else shipped(name)


def newest() -> RunFolder | None:
    """The run under runs/ that saved a checkpoint last."""
    saves = [path for folder in RUNS.glob("*/checkpoints") for path in checkpoints.saved(folder)]
    return RunFolder(max(saves, key=lambda path: path.stat().st_mtime).parents[1]) if saves else None
