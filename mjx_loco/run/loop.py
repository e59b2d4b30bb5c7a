"""Iterates until the budget is spent or a stop is asked for, logging each iteration and saving checkpoints."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.errors import UserError
from mjx_loco.learn import hosts
from mjx_loco.learn.algorithm import Algorithm, TrainState
from mjx_loco.run import runtime, snapshot
from mjx_loco.run.backup import Backup
from mjx_loco.run.console import progress, say
from mjx_loco.run.folder import RunFolder
from mjx_loco.run.metrics import MetricsLog, Row, rounded
from mjx_loco.run.snapshot import Position
from mjx_loco.task.env import Env


@jax.jit
def _finite(tree: Any) -> jax.Array:
    return jnp.isfinite(sum(0 * leaf.sum() for leaf in jax.tree.leaves(tree)))


class Loop:
    def __init__(
        self, algorithm: Algorithm, env: Env, folder: RunFolder, backup: Backup | None, start: Position, began: float
    ) -> None:
        """`began` is the `time.time()` at which this command started."""
        self.algorithm, self.env, self.folder, self.backup, self.config = algorithm, env, folder, backup, env.config
        self.start, self.began, self.now, self.saved = start, began, start, start

    def run(self, state: TrainState, on_metrics: Callable[[Row], None] | None) -> int:
        """Returns the signal that stopped it, or 0."""
        total = self.config.total_steps
        if self.now.steps >= total:
            say(f"The budget of {total:,} steps is spent. Raise --config.total_steps to go on.")
            return 0
        say("Compiling…")
        with ExitStack() as stack:
            with hosts.together():
                log = stack.enter_context(closing(MetricsLog(self.folder, self.now.steps))) if hosts.writes() else None
            state, row = self._iterate(state)
            stop = stack.enter_context(runtime.stop_requests())  # until now there was nothing to lose
            say(f"First iteration after {time.time() - self.began:.1f} s, compilation included.")
            bar = stack.enter_context(progress(total=total, initial=self.now.steps, unit=" steps", unit_scale=True))
            first, due_from = self.now, self.now.seconds
            while True:
                with hosts.together():
                    if log:
                        log.write(row)
                    if on_metrics:
                        on_metrics(row)
                bar.set_postfix_str(_headline(row), refresh=False)
                bar.update(max(0, min(self.now.steps, total) - bar.n))
                due = self.now.seconds - due_from >= self.config.checkpoint_seconds
                over, due = hosts.each(np.array([self.now.progress >= 1 or bool(stop), due])).any(0)
                if over or due:
                    self._save(state)
                    due_from = self.now.seconds
                if over:
                    break
                state, row = self._iterate(state)
        steps, seconds = self.now.steps - first.steps, self.now.seconds - first.seconds
        rate = f" Steady rate: {steps / seconds:,.0f} steps/s." if steps else ""
        say(f"Saved at {self.now.steps:,} steps in {self.folder.path}.{rate}")
        if not self.algorithm.ready(self.now.progress):
            say("The estimator has not been trained yet, so the policy is not ready. Resume the run.")
        return stop[0] if stop else 0

    def _iterate(self, before: TrainState) -> tuple[TrainState, Row]:
        began, stride, minutes = time.time(), self.algorithm.steps_per_iteration, self.config.max_minutes
        steps = self.now.steps + stride
        spent = max(steps / self.config.total_steps, (began - self.began) / 60 / minutes if minutes else 0)
        spent = float(hosts.each(spent).max())
        state, metrics, stats = self.algorithm.iterate(before, spent)
        metrics, stats, frontier, sound = jax.device_get(
            (metrics, stats, state.params.frontier, _finite(state.learner))
        )
        if not sound:
            if self.now.steps > self.saved.steps:
                self._save(before)
            raise UserError(
                f"The learner's weights are no longer finite, so the run stops at {self.now.steps:,} steps, with its "
                "checkpoints kept. Check your own terms for NaN, or lower the learning rate and the reward weights."
            )
        ended = time.time()
        self.now = Position(steps, self.start.seconds + ended - self.began, spent)
        clock = {"steps": steps, "seconds": round(self.now.seconds, 2), "steps_per_s": round(stride / (ended - began))}
        own = {f"{self.algorithm.name}/{name}": value for name, value in stats.items()}
        return state, clock | rounded(own | self.env.reporter.means(metrics, frontier))

    def _save(self, state: TrainState) -> None:
        snapshot.save(self.folder, self.algorithm, self.env, state, self.now)
        self.saved = self.now
        with hosts.together():
            if self.backup and hosts.writes():
                self.backup.save(self.folder)


def _headline(row: Row) -> str:
    stairs = f", stair level {row['level/stairs_up']:.1f}" if "level/stairs_up" in row else ""
    return f"reward {row.get('step/reward', 0):.2f}{stairs}"
