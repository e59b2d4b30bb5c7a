"""The training loop: opens or resumes a run folder, iterates, logs and saves."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import jax
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.learn.trainer import Trainer, TrainState
from mjx_loco.run import checkpoints, runtime
from mjx_loco.run.config import flat, nested, overridden, resolved
from mjx_loco.run.console import progress, say
from mjx_loco.run.folder import FREE_ON_RESUME, RUNS, RunFolder, Trained, difference, shipped
from mjx_loco.run.metrics import MetricsLog, Row, summary
from mjx_loco.run.options import OPTIONS, ByDevice
from mjx_loco.sim.robot import Robot, read_robot
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import Env, layout

_POLICY_SHAPE = [name for name in OPTIONS if name.startswith(("actor", "network.", "control."))]
_POLICY_SHAPE.remove("network.initial_std")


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
    config = overridden(config, {})
    robot = read_robot(config.robot.file)
    folder = RunFolder(workdir or RUNS / f"{Path(robot.name).name}-{datetime.now():%Y%m%d-%H%M%S}")
    resuming = bool(checkpoints.saved(folder.checkpoints))
    if resuming:
        config, source = _resumed(config, robot, folder), None
    else:
        _check_unused(folder)
        config, source = _initialised(config, robot, init_from) if init_from else (_settled(config, robot), None)
    runtime.check_memory(config, layout(config, Controller(config, robot)))
    runtime.use_compilation_cache()
    env = Env(config, robot)
    trainer, key = Trainer(config, env), jax.random.PRNGKey(config.seed)

    with folder.locked():
        steps, earlier = 0, 0.0
        if resuming:
            like = jax.eval_shape(trainer.start, env.shared(), key)
            parts, facts = checkpoints.load_newest(folder.checkpoints, {"state": like}, say)
            steps, earlier = facts["steps"], facts["seconds"]
            checkpoints.set_aside_after(folder.checkpoints, steps)
        folder.write(config, robot)
        device = jax.devices()[0]
        say(f"Run folder: {folder.path}" + (f", resuming at {steps:,} steps" if resuming else ""))
        say(f"Device: {jax.device_count()} × {device.device_kind}. Engine: {config.engine}. Robots: {config.num_envs}.")
        with runtime.stop_requests() as stop:
            state = parts["state"] if resuming else _fine_tuned(trainer.start(env.shared(), key), source)
            steps = _loop(trainer, trainer.placed(state), folder, steps, began, earlier, stop, on_metrics)
    return Result(folder.path, steps, stop[0] if stop else 0)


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
    old = folder.read()[0]
    config = _settled(config, robot, old, _POLICY_SHAPE)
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


def _loop(
    trainer: Trainer,
    state: TrainState,
    folder: RunFolder,
    steps: int,
    began: float,
    earlier: float,
    stop: list[int],
    on_metrics: Callable[[Row], None] | None,
) -> int:
    config = trainer.config
    per_iteration, deadline = config.num_envs * config.ppo.rollout_steps, began + 60 * config.max_minutes
    if steps >= config.total_steps:
        say(f"The budget of {config.total_steps:,} steps is spent. Raise --config.total_steps to go on.")
        return steps
    say("Compiling…")
    log, bar, first_steps = MetricsLog(folder, steps), None, steps + per_iteration
    saved_at = last = time.time()
    try:
        while True:
            state, metrics, stats = trainer.iterate(state)
            row = summary(*jax.device_get((metrics, stats, state.shared.speed_limits)))
            now, steps = time.time(), steps + per_iteration
            if bar is None:
                say(f"First iteration after {now - began:.1f} s, compilation included.")
                bar, steady_from = (
                    progress(total=config.total_steps, initial=steps, unit=" steps", unit_scale=True),
                    now,
                )
            clock = {
                "steps": steps,
                "seconds": round(earlier + now - began, 2),
                "steps_per_s": round(per_iteration / (now - last)),
            }
            log.write(clock | row)
            last = now
            if on_metrics:
                on_metrics(clock | row)
            bar.set_postfix_str(_headline(row), refresh=False)
            bar.update(max(0, min(steps, config.total_steps) - bar.n))
            over = bool(stop) or steps >= config.total_steps or (config.max_minutes and now > deadline)
            if over or now - saved_at > config.checkpoint_seconds:
                _save(folder, state, steps, clock["seconds"])
                saved_at = last = time.time()
            if over:
                break
    finally:
        log.close()
        if bar is not None:
            bar.close()
    rate = f" Steady rate: {(steps - first_steps) / (now - steady_from):,.0f} steps/s." if steps > first_steps else ""
    say(f"Saved at {steps:,} steps in {folder.path}.{rate}")
    return steps


def _headline(row: Row) -> str:
    return f"reward {row.get('step/reward', 0):.2f}, stair level {row.get('level/stairs_up', 0):.1f}"


def _save(folder: RunFolder, state: TrainState, steps: int, seconds: float) -> None:
    policy = Trained(state.learner.agent.replace(actor=state.learner.average), state.shared.speed_limits)
    checkpoints.save(folder.checkpoints, steps, {"policy": policy, "state": state}, {"seconds": seconds})
    (folder.path / ".saved").touch()  # tells a run whose checkpoints are lost from one that died before its first
