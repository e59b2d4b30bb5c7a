"""Runs and exports that release 0.1 saved, in format 1."""

import chex
import jax
import numpy as np
import pytest
from conftest import ITERATION, TINY, logged_steps, networks, newest

from mjx_loco import api, cli
from mjx_loco.evaluate.play import Session
from mjx_loco.evaluate.stage import staged
from mjx_loco.run import checkpoints
from mjx_loco.run.folder import RunFolder
from mjx_loco.run.opening import opened

RUNS = ["main", "gru", "energy"]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_exports_the_same_targets(format1, name):
    old, new = api.load_policy(format1 / name / "policy.onnx"), api.load_policy(format1 / name / "run")
    assert old.description.items() <= new.description.items()
    rng, states = np.random.default_rng(0), [np.zeros((4, policy.state_size)) for policy in (old, new)]
    for _ in range(100):
        sensors = {key: rng.normal(size=(4, size)) * 0.2 for key, size in old.input_sizes.items()}
        sensors["joint_pos"] += old.robot.default_pose
        values = {key: rng.uniform(*ends) for key, ends in old.ranges.items() if not key.startswith("theta")}
        values["vx"] = min(values["vx"], 1.0)  # faster, training narrows the turns that it draws
        sensors["command"] = np.array([old.command(gait, **values) for gait in old.gaits * 4][:4])
        (before, states[0]), (after, states[1]) = (
            p(**sensors | {"state": s}) for p, s in zip((old, new), states, strict=True)
        )
        np.testing.assert_allclose(after, before, atol=1e-5)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_with_its_learner_and_its_levels(format1, name):
    run = RunFolder(format1 / name / "run")
    before = newest(run)
    flags = [
        f"--workdir={run.path}",
        f"--config.total_steps={7 * ITERATION}",
        *["--config=configs/go1.py"] * (name == "main"),
    ]
    assert cli.train(flags) == 0
    after = newest(run)
    assert logged_steps(run) == [ITERATION * (i + 1) for i in range(7)] and after.facts["format"] == 2
    counts = [key for key in before.arrays["learner"] if key.endswith(("count", "updates"))]
    assert counts and all(after.arrays["learner"][key] > before.arrays["learner"][key] >= 6 for key in counts)
    ground = [np.array(each.facts["terrains"])[each.arrays["curricula"]["level-kind"]] for each in (before, after)]
    np.testing.assert_array_equal(*ground)
    np.testing.assert_allclose(*(each.arrays["curricula"]["level-level"] for each in (before, after)), atol=2)
    assert checkpoints.load(before.path, run.document()["options"]).facts["format"] == 1  # and it still opens


def test_fine_tuning_takes_its_network(format1, tmp_path):
    source = RunFolder(format1 / "main/run")
    config = api.load_config("examples/walk.py", TINY | {"total_steps": ITERATION})
    tuned = RunFolder(api.train(config, tmp_path / "new", init_from=source.path).workdir)
    chex.assert_trees_all_close(*(jax.tree.leaves(networks(run)["policy"].actor) for run in (source, tuned)), atol=0.01)
    assert api.load_policy(tuned.path).gaits == ["trot", "pace", "bound", "hop", "walk"]


def test_an_export_scores_and_plays(format1):
    policy = api.load_policy(format1 / "main/policy.onnx")
    assert api.trial(policy, "flat", "trot", trials=1)["gaits"]["trot"]["trials"] == 1
    with staged(policy.robot, 0, "Drive") as stage:
        (session := Session(policy, stage, None)).step()
    assert session.recent[-1].command.tolist() == [pytest.approx(policy.command("trot"))]


def test_new_commands_change_nothing_until_they_are_learned(format1):
    source, defaults = RunFolder(format1 / "main/run"), api.load_config().commands
    config = api.load_config(overrides={"commands.given": defaults.given, "commands.optional": defaults.optional})
    stored, taken = opened(config, None, str(source.path), [])
    old, new = networks(source)["policy"], taken.parts["policy"]
    x = np.random.default_rng(0).normal(size=len(new.normalizer.mean))
    assert stored.config.commands.optional and len(x) == len(old.normalizer.mean) + 7
    np.testing.assert_allclose(
        new.step(np.zeros(0), x)[0], old.step(np.zeros(0), np.delete(x, np.s_[10:17]))[0], atol=1e-5
    )
