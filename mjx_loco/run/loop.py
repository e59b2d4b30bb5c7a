"""Iterates until the budget is spent or a stop is asked for, logging each iteration and saving checkpoints."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import NamedTuple

import jax
import numpy as np

from mjx_loco.learn import hosts
from mjx_loco.learn.trainer import Trainer, TrainState
from mjx_loco.run import checkpoints
from mjx_loco.run.console import progress, say
from mjx_loco.run.folder import RunFolder, Trained
from mjx_loco.run.metrics import MetricsLog, Row, summary
from mjx_loco.task.env import Env


class Position(NamedTuple):
    """Totals over all the commands of a run."""

    steps: int
    seconds: float


class Loop:
    def __init__(self, trainer: Trainer, env: Env, folder: RunFolder, start: Position, began: float) -> None:
        """`began` is the `time.time()` at which this command started."""
        self.trainer, self.env, self.folder, self.config = trainer, env, folder, trainer.config
        self.start, self.began, self.now = start, began, start
        self.stride = self.config.num_envs * self.config.ppo.rollout_steps

    def run(self, state: TrainState, stop: list[int], on_metrics: Callable[[Row], None] | None) -> int:
        """Returns the steps reached."""
        total = self.config.total_steps
        if self.now.steps >= total:
            say(f"The budget of {total:,} steps is spent. Raise --config.total_steps to go on.")
            return self.now.steps
        say("Compiling…")
        with ExitStack() as stack:
            with hosts.together():
                log = stack.enter_context(closing(MetricsLog(self.folder, self.now.steps))) if hosts.writes() else None
            state, row = self._iterate(state)
            say(f"First iteration after {time.time() - self.began:.1f} s, compilation included.")
            bar = stack.enter_context(progress(total=total, initial=self.now.steps, unit=" steps", unit_scale=True))
            first, saved = self.now, self.now
            while True:
                with hosts.together():
                    if log:
                        log.write(row)
                    if on_metrics:
                        on_metrics(row)
                bar.set_postfix_str(_headline(row), refresh=False)
                bar.update(max(0, min(self.now.steps, total) - bar.n))
                due = self.now.seconds - saved.seconds >= self.config.checkpoint_seconds
                over, due = hosts.each(np.array([self._spent(self.now.steps) >= 1 or bool(stop), due])).any(0)
                if over or due:
                    self._save(state)
                    saved = self.now
                if over:
                    break
                state, row = self._iterate(state)
        steps, seconds = self.now.steps - first.steps, self.now.seconds - first.seconds
        say(
            f"Saved at {self.now.steps:,} steps in {self.folder.path}."
            + (f" Steady rate: {steps / seconds:,.0f} steps/s." if steps else "")
        )
        if state.learner.agent.actor.estimator.adapter and not row["ppo/trust"]:
            say("The adapter has not been trained yet, so the policy is not ready. Resume the run.")
        return self.now.steps

    def _spent(self, steps: int) -> float:
        """The share of the budget, of steps or of minutes, whichever is further gone."""
        minutes = self.config.max_minutes
        return max(steps / self.config.total_steps, (time.time() - self.began) / 60 / minutes if minutes else 0)

    def _iterate(self, state: TrainState) -> tuple[TrainState, Row]:
        before, steps = time.time(), self.now.steps + self.stride
        state, metrics, stats = self.trainer.iterate(state, hosts.each(self._spent(steps)).max())
        metrics, stats, reach = jax.device_get((metrics, stats, state.shared.reach))
        after = time.time()
        self.now = Position(steps, self.start.seconds + after - self.began)
        clock = {
            "steps": steps,
            "seconds": round(self.now.seconds, 2),
            "steps_per_s": round(self.stride / (after - before)),
        }
        return state, clock | summary(metrics, stats, self.env.speeds.limits(reach))

    def _save(self, state: TrainState) -> None:
        state = hosts.gathered(state)
        learner, reach = state.learner, state.shared.reach
        policy = Trained(learner.agent.replace(actor=learner.average), self.env.speeds.limits(reach))
        # The rest of `shared` follows from the config, and its shape would change with each new reward term.
        parts = {"policy": policy, "state": state._replace(shared=reach)}
        with hosts.together():
            checkpoints.save(self.folder.checkpoints, self.now.steps, parts, {"seconds": self.now.seconds})
            if hosts.writes():
                (self.folder.path / ".saved").touch()  # tells lost checkpoints from a run that never had any


def last_saved(trainer: Trainer, env: Env, folder: RunFolder, key: jax.Array) -> tuple[Position, TrainState | None]:
    """The inverse of `Loop._save`."""
    if not checkpoints.saved(folder.checkpoints):
        return Position(0, 0.0), None
    like = jax.eval_shape(trainer.start, env.shared(), key)
    parts, facts = checkpoints.load_newest(folder.checkpoints, {"state": like._replace(shared=like.shared.reach)}, say)
    state = parts["state"]._replace(shared=env.shared().replace(reach=parts["state"].shared))
    return Position(facts["steps"], facts["seconds"]), state


def _headline(row: Row) -> str:
    stairs = f", stair level {row['level/stairs_up']:.1f}" if "level/stairs_up" in row else ""
    return f"reward {row.get('step/reward', 0):.2f}{stairs}"
