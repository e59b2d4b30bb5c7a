import re

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from conftest import TINY, make_config

from mjx_loco import api
from mjx_loco.interface import Outcome
from mjx_loco.learn import advantages, ppo_update
from mjx_loco.learn.agent import Agent
from mjx_loco.learn.ppo import PPO
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import Env, layout
from mjx_loco.task.rewards import TERMS

NEVER = np.zeros((5, 3), bool)


def make_agent(robot, **overrides):
    config = make_config(**overrides)
    sizes = layout(config, Controller(config, robot))
    agent, rng = jax.eval_shape(lambda: Agent.create(config, sizes, jax.random.PRNGKey(0))), np.random.default_rng(0)
    return jax.tree.map(lambda x: jnp.asarray(rng.normal(size=x.shape) * 0.1, x.dtype), agent), sizes


def inputs(mirror):
    return jnp.asarray(np.random.default_rng(1).normal(size=(5, 3, len(mirror))), jnp.float32)


def test_a_fall_has_no_future_and_a_time_out_does():
    values = jnp.array([1.0, 2, 8, 3])
    second = np.array([False, True, False])
    fall = Outcome(jnp.ones(3), second, np.zeros(3, bool), np.ones(3, bool))
    # δ = (1 + 1 − 1, 1 + 0 − 2, 1 + 1.5 − 8), and the trace stops at the fall.
    np.testing.assert_allclose(advantages.advantages(fall, values, 0.5, 0.5), [1 - 0.25, -1, -5.5])
    time_out = Outcome(jnp.ones(3), np.zeros(3, bool), second, np.array([True, True, False]))
    # The second δ bootstraps from 8, the last state before the reset, and the reset step counts for nothing.
    np.testing.assert_allclose(advantages.advantages(time_out, values, 0.5, 0.5), [1 + 0.75, 3, 0])


def test_roughness_counts_jitter_and_neither_a_ramp_nor_a_reset():
    def roughness(actions, valid=(True,) * 4):
        return ppo_update._roughness(jnp.array(actions)[:, None, None], jnp.array(valid)[:, None])

    assert roughness([0.0, 1, 2, 3]) == roughness([0.0, 0, 9, 9], (True, False, True, True)) == 0
    assert roughness([0.0, 0, 0, 0.01]) == pytest.approx(0.01**2 / 4, rel=0.01)


@pytest.mark.parametrize("actor", ["history", "gru"])
@pytest.mark.parametrize("symmetric", [True, False])
def test_symmetry_is_exact_and_switchable(robot, actor, symmetric):
    agent, sizes = make_agent(robot, actor=actor, **{"network.symmetric": symmetric})
    x, privileged, memory = inputs(sizes.actor), inputs(sizes.critic), jnp.zeros((3, agent.policy.actor.memory_size))
    plain, mirrored = (
        jax.jit(lambda actor, x: actor(memory, x, NEVER))(agent.policy.actor, y) for y in (x, sizes.actor(x))
    )
    assert np.allclose(sizes.action(plain[0]), mirrored[0], atol=1e-5) == symmetric
    assert (
        np.allclose(agent.policy.actor.estimator.outputs(plain[1].features), mirrored[1].features, atol=1e-5)
        == symmetric
    )
    assert (
        np.allclose(agent.critic.network(privileged), agent.critic.network(sizes.critic(privileged)), atol=1e-5)
        == symmetric
    )


def test_gru_learns_through_time_and_forgets_at_a_reset(robot):
    agent, sizes = make_agent(robot, actor="gru")
    first = NEVER.copy()
    first[2, 1] = True
    memory = jnp.zeros((3, agent.policy.actor.memory_size))
    influence = jax.jit(jax.grad(lambda x: agent.policy.actor(memory, x, first)[0][-1].sum()))(inputs(sizes.actor))
    assert (np.abs(influence).max(-1) > 0).T.tolist() == [[True] * 5, [False, False, True, True, True], [True] * 5]


def test_every_one_of_thirty_frames_reaches_the_history_actor(config, robot):
    from mjx_loco.task.commands import default_command

    controller, sensors = (
        Controller(config, robot),
        {name: jnp.zeros(n) for name, n in Controller(config, robot).sensor_sizes.items()},
    )
    state, command = controller.initial_state(), default_command(config.commands)
    influence = jax.grad(lambda past: controller.observe(state._replace(history=past), sensors, command)[1].sum())(
        state.history
    )
    assert len(influence) == 29 and (influence > 0).all()


@pytest.mark.parametrize("actor", ["history", "gru"])
def test_the_mjx_iteration_lowers_for_tpu_and_cuda(robot, actor):
    config = make_config(**TINY, engine="mjx", actor=actor)
    env = Env(config, robot)
    trainer = PPO(config, env)
    state = jax.eval_shape(trainer.start, env.params(), jax.random.PRNGKey(0))
    leaves, structure = jax.tree.flatten(state)
    iterate = jax.jit(lambda *leaves: jax.tree.leaves(trainer.iterate(jax.tree.unflatten(structure, leaves), 0.5)))
    for platform in ("tpu", "cuda"):
        text = jax.export.export(iterate, platforms=[platform])(*leaves).mlir_module()
        program = "\n".join(line for line in text.splitlines() if not line.startswith("#loc"))
        assert "callback" not in program
        assert not re.search(r"[<x]f64>", program)
        assert "HIGHEST" in program


@pytest.mark.parametrize("sign", [1, -1])
def test_a_short_run_raises_the_reward_unless_the_advantage_is_flipped(tmp_path, monkeypatch, sign):
    true = advantages.batch
    monkeypatch.setattr(advantages, "batch", lambda *x: (b := true(*x))._replace(advantage=sign * b.advantage))
    # The task is to stand at the height that is told, and no curriculum makes it harder.
    light = {f"rewards.weight.{name}": 1e-6 * term.weight for name, term in TERMS.items() if term.role != "gain"}
    task = light | {
        "rewards.weight.body_height": -400,
        "rewards.mask": "full",
        "rewards.early": 1,
    }
    task |= {"commands.optional": (), "commands.stand_share": 1, "terrain.flat_share": 1, "randomization.push": 0}
    task |= {"num_envs": 64, "total_steps": 300 * 64 * TINY["ppo.rollout_steps"]}
    rows = []
    api.train(api.load_config(overrides=TINY | task), tmp_path, on_metrics=rows.append)
    # A robot that falls at once starts again at the right height, so the reward per step alone would not tell.
    first, last = (pd.DataFrame(part).mean() for part in (rows[:20], rows[-50:]))
    risen = last["step/reward"] > 1.3 * first["step/reward"]
    assert (risen and last["reward/body_height"] > 0.6 * first["reward/body_height"]) == (sign > 0)
