"""Opens, resumes or fine-tunes a run, and hands it to the loop."""

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.importer.reader import read_robot
from mjx_loco.learn import hosts
from mjx_loco.learn.trainer import Trainer, TrainState
from mjx_loco.run import checkpoints, runtime
from mjx_loco.run.config import flat, nested, overridden, resolved
from mjx_loco.run.console import say
from mjx_loco.run.folder import FREE_ON_RESUME, PATHS, RUNS, RunFolder, Trained, difference, shipped
from mjx_loco.run.loop import Loop, last_saved
from mjx_loco.run.metrics import Row
from mjx_loco.run.options import OPTIONS, ByDevice
from mjx_loco.sim.robot import Robot
from mjx_loco.task.env import Env

_POLICY_SHAPE = [
    name
    for name in OPTIONS
    if name.startswith(("actor", "network.", "control.", "commands.given", "estimator.kind", "estimator.latent"))
]
_POLICY_SHAPE.remove("network.initial_std")
# A critic is right only for its own discount, and a long-trained actor is spoilt by a short run's coarser steps.
_TUNED_FOR = ("ppo.discount", "ppo.trace", "ppo.entropy", "ppo.learning_rate", "ppo.target_kl")


class Result(NamedTuple):
    workdir: Path
    steps: int
    signal: int  # the signal that stopped the run, or 0


def train(
    config: ConfigDict,
    workdir: Path | None,
    init_from: str,
    on_metrics: Callable[[Row], None] | None,
    began: float,
) -> Result:
    """`began` is the `time.time()` from which seconds are counted."""
    with ExitStack() as stack:
        with hosts.together():
            folder, config, robot, source, notes = _prepared(overridden(config, {}), workdir, init_from)
            runtime.use_compilation_cache()
            env = Env(config, robot)
            runtime.check_memory(config, env.layout)
            trainer, key = Trainer(config, env), jax.random.PRNGKey(config.seed)
            if hosts.writes():
                stack.enter_context(folder.locked())
            start, state = last_saved(trainer, env, folder, key)
        if np.ptp(hosts.each(np.float32(start.steps))):
            raise UserError(f"The processes see different checkpoints. {folder.path} must be on a disk that all share.")
        with hosts.together():
            if hosts.writes():
                checkpoints.set_aside_after(folder.checkpoints, start.steps)
                folder.write(config, robot)
        say(f"Run folder: {folder.path}" + (f", resuming at {start.steps:,} steps" if state else ""))
        if notes:
            say("\n  ".join([f"Robot: {robot.name}", *notes]))
        devices = f"{jax.device_count()} × {jax.devices()[0].device_kind}"
        say(f"Device: {devices}. Engine: {config.engine}. Robots: {config.num_envs}.")
        stop = stack.enter_context(runtime.stop_requests())
        state = state or _fine_tuned(trainer.start(env.shared(), key), source)
        steps = Loop(trainer, env, folder, start, began).run(trainer.placed(state), stop, on_metrics)
    return Result(folder.path, steps, stop[0] if stop else 0)


def _prepared(
    config: ConfigDict, workdir: Path | None, init_from: str
) -> tuple[RunFolder, ConfigDict, Robot, Trained | None, list[str]]:
    """Checks the input, and writes nothing. The last two are the policy to start from and notes on the robot."""
    if jax.process_count() > 1 and not workdir:
        raise UserError("Several processes need one --workdir, on a disk that all share.")
    notes: list[str] = []
    robot = _robot(config, workdir, notes)
    name = re.sub(r"\W+", "_", robot.name)[:40]
    folder = RunFolder(workdir or RUNS / f"{name}-{datetime.now():%Y%m%d-%H%M%S}")
    if checkpoints.saved(folder.checkpoints):
        return folder, _resumed(config, robot, folder), robot, None, notes
    _check_unused(folder)
    config, source = _initialised(config, robot, init_from) if init_from else (_settled(config, robot), None)
    return folder, config, robot, source, notes


def _robot(config: ConfigDict, workdir: Path | None, notes: list[str]) -> Robot:
    """A run resumes with its own copy of the robot once the files that it was read from have moved."""
    moved = not config.robot.file or any(config[name] and not Path(config[name]).exists() for name in PATHS)
    if moved and workdir and checkpoints.saved(RunFolder(workdir).checkpoints):
        notes.append("Its files were not found, so the run's own copy is used.")
        return RunFolder(workdir).read()[1]
    return read_robot(config.robot, notes)


def _settled(config: ConfigDict, robot: Robot, old: ConfigDict | None = None, names: Iterable[str] = ()) -> ConfigDict:
    """The resolved config. Of `names`, what suited the device of `old` stays, so that work can move to another."""
    kept = {
        name: old[name]
        for name in names
        if old and isinstance(OPTIONS[name].default, ByDevice) and config[name] is None
    }
    return resolved(nested(flat(config) | kept), robot, jax.default_backend(), jax.device_count())


def _check_unused(folder: RunFolder) -> None:
    if folder.path.is_file():
        raise UserError(f"The workdir {folder.path} is a file.")
    if (folder.path / ".saved").exists():
        raise UserError(
            f"The checkpoints of the run in {folder.path} are missing. Restore them, or choose a new folder."
        )
    # A run that died before its first checkpoint has nothing to lose, and starts again.
    if not folder.claimed and any(not path.name.startswith(".") for path in folder.path.glob("*")):
        raise UserError(f"{folder.path} holds other files and is not a run folder. Choose an empty or a new folder.")


def _resumed(config: ConfigDict, robot: Robot, folder: RunFolder) -> ConfigDict:
    old, old_robot = folder.read()
    config = _settled(config, robot, old, OPTIONS)
    changed = difference(old, config, [name for name in OPTIONS if name not in FREE_ON_RESUME])
    if changed or old_robot.xml != robot.xml:
        raise UserError(
            f"{folder.path} was made with a different task or network: {changed or 'the robot differs'}. "
            "Repeat its options to resume, or start a new run from it with --init_from."
        )
    return config


def _initialised(config: ConfigDict, robot: Robot, init_from: str) -> tuple[ConfigDict, Trained]:
    given = RunFolder(Path(init_from))
    folder = given if given.started or given.path.name != init_from else shipped(init_from)
    old, old_robot = folder.read()
    if not robot.turns_as(old_robot):
        raise UserError(f"The robot's joints turn about other axes than those of {init_from}. Train it from scratch.")
    config = _settled(config, robot, old, [*_POLICY_SHAPE, *_TUNED_FOR])
    if changed := difference(old, config, _POLICY_SHAPE):
        raise UserError(f"{init_from} was made with a different network: {changed}.")
    return config, folder.trained(config, robot)


def _fine_tuned(state: TrainState, source: Trained | None) -> TrainState:
    if source is None:
        return state
    # A trained policy explores little, so the same rate would move it much further than it moves a new one.
    rate = state.learner.learning_rate / 20
    return state._replace(
        learner=state.learner.replace(agent=source.agent, average=source.agent.actor, learning_rate=rate)
    )
