"""Drives robots with large random actions on the hardest terrain, on each engine, and checks that all stays finite."""

import argparse
import sys

import jax
import numpy as np

from mjx_loco import api
from mjx_loco.sim.engines import ENGINES

ROBOTS = 500
HARDEST = {"terrain.flat_share": 0, "terrain.start_level": 9, "num_envs": ROBOTS}


def stress(engine: str, steps: float) -> tuple[bool, int, int]:
    """Whether every output was finite, the falls, and the times that a robot's physics diverged and was reset."""
    config = api.load_config(overrides=HARDEST | {"engine": engine})
    env, rng = api.make_env(config), np.random.default_rng(0)
    params, step = env.params(), env.step_all if env.on_host else jax.jit(env.step_all)
    state, _ = jax.jit(jax.vmap(env.reset, (None, 0)))(params, jax.random.split(jax.random.PRNGKey(0), ROBOTS))
    finite, falls, diverged, top = True, 0, 0, np.full(ROBOTS, config.terrain.levels - 0.5, np.float32)
    for _ in range(int(steps / ROBOTS)):
        action = rng.normal(size=(ROBOTS, len(env.layout.action))) * np.linspace(0.3, 3, ROBOTS)[:, None]
        result = step(params, state.replace(level=state.level._replace(level=top)), jax.numpy.asarray(action))
        state, _, outcome, metrics = result
        finite &= all(np.isfinite(np.asarray(leaf)).all() for leaf in jax.tree.leaves(result))
        falls += int(np.sum(outcome.terminated))
        diverged += int(np.sum(metrics["step"].total, 0)[env.reporter.labels["step"].index("diverged")])
    return finite, falls, diverged


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=1e6, help="on each engine")
    flags = parser.parse_args()
    for engine in ENGINES:
        finite, falls, diverged = stress(engine, flags.steps)
        print(f"{engine}: {flags.steps:,.0f} steps, {falls:,} falls, {diverged} divergences, all finite: {finite}")
        if not finite:
            sys.exit(1)
