"""Opens a run, and hands it to the loop."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.learn import hosts
from mjx_loco.learn.algorithm import Algorithm
from mjx_loco.learn.cloning import Cloning
from mjx_loco.learn.ppo import PPO
from mjx_loco.run import checkpoints, runtime, snapshot, teachers
from mjx_loco.run.backup import Backup
from mjx_loco.run.console import say
from mjx_loco.run.folder import RunFolder, Stored
from mjx_loco.run.loop import Loop
from mjx_loco.run.metrics import Row
from mjx_loco.run.opening import opened
from mjx_loco.task.env import Env
from mjx_loco.task.teaching import TaughtEnv


class Result(NamedTuple):
    workdir: Path
    steps: int
    signal: int  # the signal that stopped the run, or 0
    ready: bool = True  # whether the policy can run on a robot yet


def parts(stored: Stored, found: list[teachers.Found]) -> tuple[Env, Algorithm]:
    config, robot, _ = stored
    env = TaughtEnv(config, robot, [each.teacher for each in found]) if found else Env(config, robot)
    return env, (Cloning if found else PPO)(config, env)


def train(
    config: ConfigDict,
    workdir: Path | None,
    init_from: str,
    on_metrics: Callable[[Row], None] | None,
    began: float,
    backup: Backup | None = None,
) -> Result:
    """`began` is the `time.time()` from which seconds are counted."""
    with ExitStack() as stack:
        stack.enter_context(runtime.memory_errors())
        with hosts.together():
            if not workdir and (backup or jax.process_count() > 1):
                raise UserError("With --backup or several processes, give a --workdir, on a disk that all share.")
            runtime.check_accelerator()
            given, notes = RunFolder(workdir) if workdir else None, list[str]()
            if given and backup and hosts.writes():
                backup.restore(given)
        with hosts.together():
            try:
                stored, source = opened(config, given, init_from, notes)
            finally:
                for note in notes:  # a refusal may rest on them
                    say(note)
            found = teachers.found(stored, given if given and given.resumable else None)
            config, (env, algorithm) = stored.config, parts(stored, found)
            runtime.use_compilation_cache()
            runtime.check_memory(config, env.layout)
            key = jax.random.PRNGKey(config.seed)
            folder = given or RunFolder.new(stored.robot.name)
            if hosts.writes():
                stack.enter_context(folder.locked())
            start, state = snapshot.newest(folder, algorithm, env, key)
        if np.ptp(hosts.each(np.float32(start.steps))):
            raise UserError(f"The processes see different checkpoints. {folder.path} must be on a disk that all share.")
        with hosts.together():
            if hosts.writes():
                checkpoints.set_aside_after(folder.checkpoints, start.steps)
                teachers.keep(folder, found)
                records = {"teachers": [each.record for each in found]} if found else {}
                folder.write(stored._replace(document=stored.document | records))
        say(f"Run folder: {folder.path}" + (f", resuming at {start.steps:,} steps" if state else ""))
        devices = f"{jax.device_count()} × {jax.devices()[0].device_kind}"
        say(f"Device: {devices}. Engine: {config.engine}. Robots: {config.num_envs}.")
        if state is None:
            state = algorithm.start(env.params(source and source.speed_limits), key)
            state = algorithm.fine_tuned(state, source.parts) if source else state
        loop = Loop(algorithm, env, folder, backup, start, began)
        stopped_by = loop.run(algorithm.placed(state), on_metrics)
    return Result(folder.path, loop.now.steps, stopped_by, algorithm.ready(loop.now.progress))
