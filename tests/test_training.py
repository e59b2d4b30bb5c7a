import json
import pickle
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime

import chex
import filelock
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import (
    ITERATION,
    ROOT,
    TINY,
    contents,
    digests,
    finished,
    logged_steps,
    networks,
    newest,
    refused,
    script,
    train,
    train_flags,
)

from mjx_loco import api, cli, extend
from mjx_loco.errors import UserError
from mjx_loco.run import checkpoints, folder, runtime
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
    wanted = {
        "seconds",
        "steps_per_s",
        "level/stairs_up",
        *(f"reward/{name}" for name, term in TERMS.items() if term.weight),
    }
    assert wanted <= set().union(*rows) and any(name.startswith("gait_match/") for name in rows[-1])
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
    chex.assert_tree_all_finite(networks(run))


def test_weights_seed_and_budget_compile_nothing(original, tmp_path):
    misses = []
    jax.monitoring.register_event_listener(lambda event, **_: misses.append(event.endswith("cache_misses")))
    train(tmp_path / "run", 2, seed=7, **{"rewards.weight.raibert": -3, "rewards.off_flat.torque": 0.9})
    assert misses and not any(misses)


def test_fine_tuning_starts_from_the_shipped_policy(tmp_path, capsys):
    run, source = train(tmp_path / "run", 1, init_from="go1", **{"ppo.learning_rate": 1e-3}), shipped("go1")
    before, after = networks(source), networks(run)
    assert after["policy"].normalizer.updates == before["policy"].normalizer.updates + 1
    chex.assert_trees_all_close(before["policy"].actor, after["policy"].actor, atol=0.01)
    chex.assert_trees_all_close(before["critic"].network, after["critic"].network, atol=0.01)
    assert not np.array_equal(before["critic"].network.head.kernel[...], after["critic"].network.head.kernel[...])
    assert api.load_policy(run.path).ranges["vx"] == api.load_policy(robot="go1").ranges["vx"]
    assert run.document()["init_from"]["name"] == "go1"
    assert "config.num_envs is" in capsys.readouterr().err
    assert logged_steps(train(run.path, 2, init_from="go1"))[-1] == 2 * ITERATION


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_a_checkpoint(run, number):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the child would rightly ignore it
    process = script("train.py", *train_flags(run.path, total_steps="1e9"))
    signal.signal(signal.SIGHUP, before)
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
        [*command, *train_flags(run.path, total_steps=6 * ITERATION, checkpoint_seconds=120)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 2 and "is the disk full?" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert logged_steps(run)[-1] == 6 * ITERATION and digests(run) == digests(original)
    assert all(path.name.isdigit() for path in run.checkpoints.iterdir())
    assert logged_steps(train(run.path, 7)) == [ITERATION * (i + 1) for i in range(7)]


def test_loading_unpickles_nothing(run, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("unpickled"))
    assert newest(run).facts["format"] == 2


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
        (lambda run: None, {"robot.actuator": "typo.npz"}, "it has no config.robot.actuator"),
        (lambda run: None, {"robot.file": ROOT / "robots/go2/robot.xml"}, "its robot is not the one"),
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
        ("--config.robot.kp=90000", "Raise config.sim.substeps"),
        ("--config.ppo.trace=0.9", "is now config.ppo.gae_lambda"),
        ("--config.rewards.rough.torque=1", "is now config.rewards.off_flat.torque"),
        ("--config.commands.gaits=trot,gallop", "no gait 'gallop'"),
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
        words in output for words in ("Device: 1 × cpu", "Engine: mujoco", "First iteration after", "Highest stairs up")
    )


def test_a_run_resumes_with_its_own_options_and_robot(tmp_path):
    own = {"source": "configs/go2.py", "rewards.weight.torque": -1e-3, "seed": 3}
    first = train(tmp_path / "run", 1, **own)
    assert (
        cli.train(
            [f"--workdir={first.path}", f"--config.total_steps={2 * ITERATION}", "--config.final_scorecard=false"]
        )
        == 0
    )
    assert digests(first) == digests(train(tmp_path / "whole", 2, **own))


@pytest.mark.parametrize(("source", "cause"), [("nope", "No policy is shipped"), ("go1", "started from scratch")])
def test_init_from_is_not_ignored_on_an_existing_run(run, capsys, source, cause):
    assert cause in refused(capsys, [f"--workdir={run.path}", f"--init_from={source}"])


def test_an_edited_robot_is_named_as_the_cause(tmp_path, capsys):
    (file := tmp_path / "mine.xml").write_text((ROOT / "robots/go1/robot.xml").read_text())
    train(tmp_path / "run", 1, **{"robot.file": file})
    file.write_text(file.read_text().replace("23.7", "20"))
    assert "mine.xml is not the file" in refused(capsys, train_flags(tmp_path / "run", **{"robot.file": file}))


def test_a_learner_that_goes_non_finite_stops_and_replaces_no_checkpoint(tmp_path):
    def poison(step):
        return jnp.where(step.mean_error[0] != 0, jnp.sqrt(-1.0 * (step.motion.height < 0.27)), 0)

    config = api.load_config(
        overrides=TINY | {"total_steps": 1e4, "checkpoint_seconds": 0, "randomization.drop": (0.3, 0.3)}
    )
    with pytest.raises(UserError, match="no longer finite"):
        api.train(extend.reward(config, poison, -1), tmp_path)
    run = folder.RunFolder(tmp_path)
    chex.assert_tree_all_finite(newest(run).arrays)
    assert newest(run).facts["steps"] == logged_steps(run)[-1] < 1e4


def test_one_pass_over_one_minibatch_stays_finite(tmp_path):
    run = train(tmp_path, 6, **{"ppo.minibatches": 1})
    assert all(row["ppo/learning_rate"] > 0 for row in read_metrics(run.metrics)) and len(logged_steps(run)) == 6


def test_ctrl_c_saves_after_the_reader_of_the_output_has_gone(run):
    process = script("train.py", *train_flags(run.path, total_steps="1e9"))
    wait_for(process, lambda: len(logged_steps(run)) > 5)
    process.stdout.close()
    time.sleep(6)  # the bar redraws into the dead pipe
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert int(checkpoints.saved(run.checkpoints)[0].name) == logged_steps(run)[-1]


def test_ctrl_c_does_not_wait_for_the_compiler(tmp_path):
    process = script(
        "train.py", *train_flags(tmp_path / "run"), env={"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}
    )
    next(line for line in process.stdout if "Compiling" in line)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT  # by the default action, which no call can hold back


def test_runs_started_in_one_second_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folder, "datetime", type("Stopped", (), {"now": lambda: datetime(2027, 1, 1)}))
    assert len({folder.RunFolder.new("go1").path for _ in range(3)}) == 3


def test_a_tilde_is_the_home_folder(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli.train(train_flags("~/run", total_steps=ITERATION)) == 0
    assert cli.evaluate(["--workdir=~/run", "--export=~/policy.onnx"]) == 0
    assert (
        sorted(path.name for path in tmp_path.glob("*/*")) == ["policy.onnx", "run"] and not (tmp_path / "~").exists()
    )


def test_damaged_files_cause_no_traceback(run):
    run.metrics.write_text(run.metrics.read_text().replace("\n", "\n\n") + '{"steps": 5')
    cut(checkpoints.saved(run.checkpoints)[0])
    output = finished(script("train.py", *train_flags(run.path, total_steps=5 * ITERATION)))
    assert "Traceback" not in output and logged_steps(run) == [ITERATION * (i + 1) for i in range(5)]


def test_a_limit_on_memory_is_heeded(tmp_path):
    command = f"ulimit -v 6000000; {sys.executable} {ROOT / 'train.py'} --config.num_envs=65536"
    result = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2 and "which has 6. Lower" in result.stderr


def test_curves_of_no_run_are_refused():
    with pytest.raises(UserError, match="not a run folder"):
        api.learning_curves("typo")


def test_an_accelerator_that_jax_cannot_use_is_named(tmp_path, capsys, monkeypatch):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(runtime, "_ACCELERATORS", {str(tmp_path / "nvidia[0-9]"): ("an NVIDIA GPU", "jax[cuda12]")})
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    for name in ("JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    assert 'pip install "jax[cuda12]==' in refused(capsys, train_flags(tmp_path / "run"))
    assert not (tmp_path / "run").exists()
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    runtime.check_accelerator()


def test_a_backup_restores_a_lost_run_and_never_deletes(original, tmp_path):
    def go(iterations):
        config = api.load_config(overrides=TINY | {"total_steps": iterations * ITERATION, "checkpoint_seconds": 0})
        api.train(config, tmp_path / "run", backup=tmp_path / "drive")
        return {path.name: path.stat().st_ino for path in (tmp_path / "drive").iterdir()}

    files = go(3)
    shutil.rmtree(tmp_path / "run")
    (cut_short := tmp_path / "drive/run-a.zip").write_bytes(cut_short.read_bytes()[:9999])  # the newest
    assert go(4) == files and len(files) == 2
    assert digests(folder.RunFolder(tmp_path / "run")) == digests(original)
