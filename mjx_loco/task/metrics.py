"""What training reports about each step."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.interface import Metrics, Outcome, Tally
from mjx_loco.sim.terrain import FLAT, KINDS
from mjx_loco.task import rewards
from mjx_loco.task.curriculum import Student
from mjx_loco.task.gait import GAITS

LABELS = {
    "reward": tuple(rewards.TERMS),
    "level": tuple(KINDS),
    "fell": tuple(KINDS),
    "passed": tuple(KINDS),
    "stair_level": tuple(GAITS),
    "gait_match": tuple(GAITS),
    "frontier": tuple(f"{gait}_{axis}" for gait in GAITS for axis in ("vx", "yaw_rate")),
    "episode": ("seconds", "fell", "passed"),
    "step": ("reward", "speed_error", "power", "diverged"),
}
_STAIRS = np.array([name.startswith("stairs") for name in KINDS])


class Ending(NamedTuple):
    seconds: jax.Array  # since the episode began
    passed: jax.Array  # it earned the next level
    diverged: jax.Array  # the physics gave NaN or absurd speeds


def tallies(
    step: rewards.Step,
    terms: jax.Array,
    outcome: Outcome,
    ending: Ending,
    student: Student,
    gait: jax.Array,
    settled: jax.Array,
    speed_limits: jax.Array,
) -> Metrics:
    """One tally for each group of `LABELS`. `settled` says that the robot has had time to follow its command."""
    sound, flat = outcome.valid & ~ending.diverged, student.kind == FLAT
    in_gait = np.arange(len(GAITS)) == gait
    of_kind, ended = np.arange(len(KINDS)) == student.kind, outcome.terminated | outcome.truncated
    near_limit = jnp.abs(jnp.stack([step.command.vx, step.command.yaw_rate])) > 0.7 * speed_limits[gait]
    tracking = jnp.tile(jnp.stack([rewards.linear_tracking(step), rewards.yaw_tracking(step)]), len(GAITS))
    speed_error = jnp.sqrt(step.velocity_error) * step.robot.size.speed
    groups = {
        "reward": (terms, sound),
        "level": (student.level, of_kind),
        "fell": (outcome.terminated, of_kind & ended),
        "passed": (ending.passed, of_kind & ended),
        "stair_level": (student.level, (np.arange(len(GAITS)) == student.gait) & jnp.asarray(_STAIRS)[student.kind]),
        "gait_match": (step.gait_match, in_gait & sound),
        "frontier": (tracking, (in_gait[:, None] & near_limit).ravel() & flat & settled & sound),
        "episode": (jnp.stack([ending.seconds, outcome.terminated, ending.passed]), ended),
        "step": (
            jnp.stack([outcome.reward, speed_error, rewards.joint_power(step), ending.diverged]),
            jnp.stack([sound, sound & flat, sound & flat, outcome.valid]),
        ),
    }
    return {
        name: Tally(jnp.where(counts, value, 0.0), jnp.broadcast_to(counts, len(LABELS[name])).astype(float))
        for name, (value, counts) in groups.items()
    }
