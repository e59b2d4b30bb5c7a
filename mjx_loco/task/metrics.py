"""What training reports about each step."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.interface import Metrics, Outcome, Tally
from mjx_loco.sim.terrain import pick
from mjx_loco.task import rewards
from mjx_loco.task.curriculum import WAYS, TerrainCurriculum
from mjx_loco.task.speeds import Limits
from mjx_loco.task.state import State, TaskParams


class Reporter:
    def __init__(
        self, reward: rewards.Reward, curriculum: TerrainCurriculum, speeds: Limits, gaits: Sequence[str]
    ) -> None:
        self.curriculum, self.speeds, kinds = curriculum, speeds, curriculum.terrain.names
        self.labels = {
            "reward": tuple(reward.terms),
            **dict.fromkeys(("level", "fell", "passed"), kinds),
            **dict.fromkeys(("stair_level", "gait_match", "power"), tuple(gaits)),
            "way_level": WAYS,
            "episode": ("seconds", "fell", "passed", "return"),
            "step": ("reward", "speed_error", "power", "diverged"),
        }

    def tallies(
        self,
        params: TaskParams,
        state: State,
        step: rewards.Step,
        terms: jax.Array,
        outcome: Outcome,
        passed: jax.Array,
        diverged: jax.Array,
    ) -> Metrics:
        """One tally for each group of `labels`, and the speed curriculum's. `state` is from before the step."""
        level, progress, gait = state.level, state.episode.progress, state.episode.sample.gait
        sound, flat = outcome.valid & ~diverged, self.curriculum.roaming(level)
        gaits, kinds = np.arange(len(self.labels["gait_match"])), self.labels["level"]
        of_kind, ended = np.arange(len(kinds)) == level.kind, outcome.terminated | outcome.truncated
        on_stairs = pick([name.startswith("stairs") for name in kinds], level.kind)
        wanted = jnp.stack([step.command.vx, step.command.yaw_rate])
        tracking = jnp.stack([rewards.linear_tracking(step), rewards.yaw_tracking(step)])
        score, telling = self.speeds.evidence(params.frontier[gait], wanted, tracking)
        settled = flat & sound & (progress.command_age > 1)  # there was time to obey
        speed_error, power = jnp.sqrt(step.velocity_error) * step.robot.size.speed, rewards.joint_power(step)
        groups: dict[str, tuple[Any, Any]] = {
            "reward": (terms, sound),
            "level": (level.level, of_kind),
            "fell": (outcome.terminated, of_kind & ended),
            "passed": (passed, of_kind & ended),
            "stair_level": (level.level, (gaits == level.gait) & on_stairs),
            "gait_match": (step.gait_match, (gaits == gait) & sound),
            "power": (power, (gaits == gait) & sound & flat),
            "way_level": (level.level, (np.arange(len(WAYS)) == level.way) & on_stairs),
            "frontier": (score, (gaits == gait)[:, None] & telling.ravel() & settled),
            "episode": (
                jnp.stack([progress.time, outcome.terminated, passed, progress.earned + outcome.reward]),
                ended,
            ),
            "step": (
                jnp.stack([outcome.reward, speed_error, power, diverged]),
                jnp.stack([sound, sound & flat, sound & flat, outcome.valid]),
            ),
        }
        return {
            name: Tally(jnp.where(counts, value, 0.0), jnp.where(counts, jnp.ones_like(value, float), 0.0))
            for name, (value, counts) in groups.items()
        }

    def means(self, metrics: Metrics, frontier: Any) -> dict[str, float]:
        """By name, from summed tallies in NumPy. One with no samples is left out."""
        row = {
            f"{group}/{label}": float(total / count)
            for group, labels in self.labels.items()
            for label, total, count in zip(labels, *metrics[group], strict=True)
            if count
        }
        limits = zip(self.labels["gait_match"], self.speeds.limits(frontier), strict=True)
        return row | {f"speed_limit/{gait}": vx for gait, (vx, _) in limits}
