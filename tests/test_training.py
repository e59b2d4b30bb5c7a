import json
import pickle
import shutil
import signal
import subprocess
import sys
import time

import chex
import filelock
import jax
import numpy as np
import pytest
from conftest import ITERATION, ROOT, contents, digests, finished, logged_steps, refused, script, train, train_flags

from mjx_loco import api, cli
from mjx_loco.run import checkpoints
from mjx_loco.run.folder import shipped
from mjx_loco.run.metrics import read_metrics
from mjx_loco.task.rewards import TERMS


def wait_for(process, condition):
    deadline = time.time() + 300
    while not condition():
        assert process.poll() is None and time.time() < deadline
        time.sleep(0.02)


def test_the_run_folder_is_whole(original):
    rows = read_metrics(original.metrics)
    assert logged_steps(original) == [ITERATION * i for i in (1, 2, 3, 4)]
    wanted = {"seconds", "steps_per_s", "level/stairs_up", "gait_match/trot", *(f"reward/{name}" for name in TERMS)}
    assert wanted <= set(rows[-1])
    assert list((original.path / "tensorboard").glob("events.*")) and (original.path / "learning_curves.png").exists()
    assert json.loads((original.path / "config.json").read_text())["options"]["engine"] == "mujoco"


def test_resuming_is_exact(original, tmp_path):
    train(tmp_path / "run", 2)
    assert digests(train(tmp_path / "run", 4)) == digests(original)


def test_the_gru_trains_and_resumes_exactly(tmp_path):
    train(tmp_path / "a", 1, actor="gru")
    assert digests(train(tmp_path / "a", 2, actor="gru")) == digests(train(tmp_path / "b", 2, actor="gru"))


def test_a_run_resumes_on_the_other_engine(run):
    train(run.path, 5, engine="mjx")
    assert logged_steps(run)[-1] == 5 * ITERATION
    chex.assert_tree_all_finite(run.trained(*run.read()))


def test_weights_seed_and_budget_compile_nothing(original, tmp_path):
    misses = []
    jax.monitoring.register_event_listener(lambda event, **_: misses.append(event.endswith("cache_misses")))
    train(tmp_path / "run", 2, seed=7, **{"rewards.weight.raibert": -3, "rewards.rough.torque": 0.9})
    assert misses and not any(misses)


def test_fine_tuning_starts_from_the_shipped_policy(tmp_path):
    run, source = train(tmp_path / "run", 1, init_from="go1", **{"ppo.learning_rate": 1e-3}), shipped("go1")
    before, after = source.trained(*source.read()).agent, run.trained(*run.read()).agent
    assert after.actor_normalizer.updates == before.actor_normalizer.updates + 1
    for name in ("actor", "critic"):
        chex.assert_trees_all_close(getattr(before, name), getattr(after, name), atol=0.01)
    assert not np.array_equal(before.critic.head.kernel[...], after.critic.head.kernel[...])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint(run, number):
    process = script("train.py", *train_flags(run.path, total_steps="1e9"))
    wait_for(process, lambda: len(logged_steps(run)) > 5)
    process.send_signal(number)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 128 + number and "Traceback" not in output
    assert int(checkpoints.saved(run.checkpoints)[0].name) == logged_steps(run)[-1]


def test_metrics_have_no_gap_or_repeat_after_a_kill(run):
    process = script("train.py", *train_flags(run.path, total_steps="1e9", checkpoint_seconds=0.1))
    wait_for(process, lambda: len(logged_steps(run)) > 40)
    process.kill()
    process.communicate()
    total = len(logged_steps(run)) + 2
    finished(script("train.py", *train_flags(run.path, total_steps=total * ITERATION)))
    assert logged_steps(run) == [ITERATION * (i + 1) for i in range(total)]


def test_a_full_disk_loses_nothing(run, original):
    """A limit on the size of files stands in for the disk: metrics fit, and a checkpoint does not."""
    limited = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
    command = [sys.executable, "-c", limited + f"runpy.run_path({str(ROOT / 'train.py')!r}, run_name='__main__')"]
    result = subprocess.run(
        [*command, *train_flags(run.path, total_steps=6 * ITERATION)], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 2 and "is the disk full?" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert logged_steps(run)[-1] == 6 * ITERATION and digests(run) == digests(original)
    assert all(path.name.isdigit() for path in run.checkpoints.iterdir())
    assert logged_steps(train(run.path, 7)) == [ITERATION * (i + 1) for i in range(7)]


def test_loading_unpickles_nothing(run, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("unpickled"))
    assert checkpoints.load(checkpoints.saved(run.checkpoints)[0], {"state": {}, "policy": {}})[1]["format"] == 1


def cut(checkpoint):
    for path in checkpoint.rglob("*"):
        if path.is_file() and path.stat().st_size > 10_000:
            path.write_bytes(path.read_bytes()[:5_000])


def test_a_cut_off_checkpoint_falls_back_to_the_one_before(run, original):
    cut(checkpoints.saved(run.checkpoints)[0])
    train(run.path, 4)
    assert digests(run) == digests(original)
    assert logged_steps(run) == logged_steps(original)
    assert len(list(run.checkpoints.glob("*.damaged*"))) == 1


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda run: cut(run.checkpoints), {}, "damaged"),
        (lambda run: shutil.rmtree(run.checkpoints), {}, "missing"),
        (lambda run: (run.path / "config.json").write_text("{"), {}, "damaged"),
        (lambda run: (run.path / "config.json").write_text('{"format": 99}'), {}, "Upgrade"),
        (lambda run: None, {"actor": "gru"}, "config.actor is history there and gru here"),
        (lambda run: None, {"rewards.weight.torque": -1}, "config.rewards.weight.torque"),
    ],
)
def test_an_unusable_run_is_refused_and_left_alone(run, capsys, spoil, options, cause):
    spoil(run)
    before = contents(run.path)
    assert cause in refused(capsys, train_flags(run.path, total_steps=1e4, **options))
    assert contents(run.path) == before


def test_a_second_process_is_refused(run, capsys):
    with filelock.FileLock(run.path / ".lock"):
        assert "Another process" in refused(capsys, train_flags(run.path))


def test_a_folder_of_other_files_is_refused(tmp_path, capsys):
    (tmp_path / "config.json").write_text('{"theirs": 1}')
    assert str(tmp_path) in refused(capsys, train_flags(tmp_path))
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"theirs": 1}']


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--config.num_env=8", "Did you mean config.num_envs?"),
        ("--config.ppo.learning_rate=nan", "config.ppo.learning_rate must be a number"),
        ("--config.terrain.flat_share=1.5", "from 0 to 1"),
        ("--config.num_envs=100.5", "whole number"),
        ("--config.num_envs=1001", "multiple of 4"),
        ("--config.num_envs=4000000", "Lower config.num_envs"),
        ("--config.engine=warp", "one of auto, mjx, mujoco"),
        ("--config.commands.body_height=(0.4,0.2)", "(low, high)"),
        ("--config.network.body=(255,)", "even"),
        ("--config.network.symmetric=maybe", "true or false"),
        ("--config.robot.file=nowhere.xml", "nowhere.xml"),
        ("--config=configs/nowhere.py", "does not exist"),
        ("--config=configs/go1.py:dream", "Choose from: walk_these_ways, dreamwaq"),
        ("--config=configs/custom.py", "--config.robot.file=FILE"),
        ("--config.estimator.kind=rma", "at least 40"),
        ("--config.commands.given=vx,vy", "config.control.prior"),
        ("--config.robot.kp=900", "Raise config.sim.substeps"),
        ("--process_id=1", "go with --coordinator"),
        ("--init_from=/nowhere", "not a run folder"),
        ("--init_from=spot", "No policy is shipped for 'spot'"),
        ("--steps=5", "--steps"),
    ],
)
def test_bad_training_input_gets_one_line(tmp_path, capsys, flag, cause):
    assert cause in refused(capsys, [f"--workdir={tmp_path / 'run'}", flag])
    assert not list(tmp_path.iterdir())


def test_fine_tuning_another_network_is_refused(tmp_path, capsys):
    assert "config.actor" in refused(capsys, [f"--workdir={tmp_path / 'run'}", "--init_from=go1", "--config.actor=gru"])


def test_a_typo_in_a_config_file_is_refused(tmp_path, capsys):
    file = tmp_path / "mine.py"
    file.write_text("from mjx_loco.run.config import *\ndef get_config():\n    default_config().ppo.epoch = 3\n")
    assert "epoch" in refused(capsys, [f"--config={file}"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workdir=nowhere"], "does not exist"),
        (["--workdir=."], "not a run folder"),
        (["--policy=junk.onnx"], "not a whole mjx_loco export"),
        (["--trials=5"], "go with --scorecard"),
        (["--robot=spot"], "go1"),
    ],
)
def test_bad_evaluation_input_gets_one_line(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk.onnx").write_bytes(b"junk")
    assert cause in refused(capsys, flags, cli.evaluate)


def test_evaluation_takes_the_newest_run_or_else_the_shipped_policy(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert api.load_policy().source == shipped("go1").path
    shutil.copytree(original.path, "runs/mine")
    assert api.load_policy().source.name == "mine"


def test_training_ends_with_a_scorecard_and_needs_no_renderer(run):
    output = finished(
        script(
            "train.py",
            *train_flags(run.path, total_steps=5 * ITERATION, final_scorecard=True),
            env={"MUJOCO_GL": "off"},
        )
    )
    assert json.loads((run.path / "scorecard.json").read_text())["trials"] == 2
    assert all(
        words in output for words in ("Device: 1 × cpu", "Engine: mujoco", "First iteration after", "stairs up 15 cm")
    )
