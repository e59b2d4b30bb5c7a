"""A training state as a checkpoint's parts and facts, and back."""

from typing import Any, NamedTuple

import jax
import numpy as np

from mjx_loco.errors import UserError
from mjx_loco.learn import hosts
from mjx_loco.learn.algorithm import Algorithm, TrainState
from mjx_loco.run import checkpoints
from mjx_loco.run.console import say
from mjx_loco.run.folder import RunFolder
from mjx_loco.task.env import Env


class Position(NamedTuple):
    """Totals over all the commands of a run."""

    steps: int = 0
    seconds: float = 0.0
    progress: float = 0.0  # the share of the budget that is spent


def save(folder: RunFolder, algorithm: Algorithm, env: Env, state: TrainState, now: Position) -> None:
    state = hosts.gathered(state)
    level, frontier = state.rollout.state.level, state.params.frontier
    parts = {
        "policy": algorithm.policy(state),
        **algorithm.parts(state),
        "learner": state.learner,
        "curricula": {"level": level, "frontier": frontier},
        "episodes": state.rollout,
    }
    facts = now._asdict() | {
        "ready": algorithm.ready(now.progress),
        "terrains": env.terrain.names,
        "speed_limits": dict(zip(env.gaits, np.asarray(env.speeds.limits(frontier)).tolist(), strict=True)),
        "level": float(level.level.mean()) / env.config.terrain.levels,
    }
    with hosts.together():
        checkpoints.save(folder.checkpoints, parts, facts)
        if hosts.writes():
            (folder.path / ".saved").touch()  # tells lost checkpoints from a run that never had any


def newest(folder: RunFolder, algorithm: Algorithm, env: Env, key: jax.Array) -> tuple[Position, TrainState | None]:
    if not folder.resumable:
        return Position(), None
    checkpoint = checkpoints.load_newest(folder.checkpoints, env.config, say)
    facts, like = checkpoint.facts, jax.eval_shape(algorithm.start, env.params(), key)
    if "learner" not in checkpoint.arrays:
        raise UserError(f"{folder.path} holds a policy without its training state. Start from it with --init_from.")
    curricula = checkpoint.part("curricula", {"level": like.rollout.state.level, "frontier": like.params.frontier})
    params = env.params().replace(frontier=curricula["frontier"])
    if "episodes" in checkpoint.arrays and tuple(facts["terrains"]) == env.terrain.names:
        rollout = checkpoint.part("episodes", like.rollout)
    else:
        rollout = _restarted(algorithm.start(params, key).rollout, env, params, curricula["level"], facts["terrains"])
    position = Position(facts["steps"], facts["seconds"], facts.get("progress", 1.0 * facts["ready"]))
    return position, TrainState(checkpoint.part("learner", like.learner), params, rollout)


def _restarted(rollout: Any, env: Env, params: Any, level: Any, terrains: list[str]) -> Any:
    """New episodes, on the levels that the robots had."""
    kinds = np.array([env.terrain.names.index(name) if name in env.terrain.names else 0 for name in terrains], np.int32)
    reset = jax.jit(jax.vmap(env.reset, (None, 0, 0)))
    state, observation = reset(params, rollout.state.key, level._replace(kind=kinds[level.kind]))
    return rollout._replace(state=state, observation=observation)
