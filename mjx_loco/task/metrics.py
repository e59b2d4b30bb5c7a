"""What training reports about each step."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.interface import Metrics, Outcome, Tally
from mjx_loco.sim.terrain import KINDS
from mjx_loco.task import rewards
from mjx_loco.task.curriculum import Student
from mjx_loco.task.gait import GAITS
from mjx_loco.task.speeds import Limits

LABELS = {
    "reward": tuple(rewards.TERMS),
    "level": tuple(KINDS),
    "fell": tuple(KINDS),
    "passed": tuple(KINDS),
    "stair_level": tuple(GAITS),
    "gait_match": tuple(GAITS),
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
    speeds: Limits,
    reach: jax.Array,
) -> Metrics:
    """One tally for each group of `LABELS`, and the speed curriculum's. `settled`: there was time to obey."""
    sound, flat = outcome.valid & ~ending.diverged, student.roaming
    in_gait = np.arange(len(GAITS)) == gait
    of_kind, ended = np.arange(len(KINDS)) == student.kind, outcome.terminated | outcome.truncated
    wanted = jnp.stack([step.command.vx, step.command.yaw_rate])
    tracking = jnp.stack([rewards.linear_tracking(step), rewards.yaw_tracking(step)])
    score, telling = speeds.evidence(reach[gait], wanted, tracking)
    speed_error = jnp.sqrt(step.velocity_error) * step.robot.size.speed
    groups: dict[str, tuple[Any, Any]] = {
        "reward": (terms, sound),
        "level": (student.level, of_kind),
        "fell": (outcome.terminated, of_kind & ended),
        "passed": (ending.passed, of_kind & ended),
        "stair_level": (student.level, (np.arange(len(GAITS)) == student.gait) & jnp.asarray(_STAIRS)[student.kind]),
        "gait_match": (step.gait_match, in_gait & sound),
        "frontier": (score, in_gait[:, None] & telling.ravel() & flat & settled & sound),
        "episode": (jnp.stack([ending.seconds, outcome.terminated, ending.passed]), ended),
        "step": (
            jnp.stack([outcome.reward, speed_error, rewards.joint_power(step), ending.diverged]),
            jnp.stack([sound, sound & flat, sound & flat, outcome.valid]),
        ),
    }
    return {
        name: Tally(jnp.where(counts, value, 0.0), jnp.where(counts, jnp.ones_like(value, float), 0.0))
        for name, (value, counts) in groups.items()
    }
