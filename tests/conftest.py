import fcntl
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import hypothesis
import pytest

from mjx_loco import api, cli
from mjx_loco.importer.reader import read_robot
from mjx_loco.run import checkpoints, runtime
from mjx_loco.run.config import resolved
from mjx_loco.run.folder import RunFolder
from mjx_loco.run.metrics import read_metrics
from mjx_loco.sim import patterns

ROOT = Path(__file__).parents[1]
# Every test that trains uses these sizes, so that they share their compiled programs.
TINY = {"num_envs": 16, "ppo.rollout_steps": 8, "ppo.minibatches": 2, "ppo.epochs": 1, "final_scorecard": False}
ITERATION = 16 * 8
KINDS = {"flat": patterns.OPEN_GROUND} | patterns.KINDS

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")
runtime.use_compilation_cache()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test of the link runs in real time, so the other worker waits for it."""
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX if "linked" in item.fixturenames else fcntl.LOCK_SH)
        return (yield)


def make_config(source="configs/go1.py", **overrides):
    config = api.load_config(source, overrides)
    return resolved(config, read_robot(config.robot), "cpu", 1)


def train_flags(workdir, **overrides):
    return [f"--workdir={workdir}", *(f"--config.{name}={value}" for name, value in (TINY | overrides).items())]


def script(name, *flags, env=None, **options):
    """Starts one of the project's scripts as a user would."""
    command = [sys.executable, str(ROOT / name), *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)


def finished(process):
    output = process.communicate(timeout=400)[0]
    assert process.returncode == 0, output
    return output


def refused(capsys, flags, command=cli.train):
    capsys.readouterr()
    assert command([str(flag) for flag in flags]) == 2
    *notes, line = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ") and not any("Traceback" in note or "error" in note for note in notes)
    return line


def train(workdir, iterations, init_from=None, source="configs/go1.py", **overrides):
    api.train(api.load_config(source, TINY | {"total_steps": iterations * ITERATION} | overrides), workdir, init_from)
    return RunFolder(workdir)


def digests(run):
    return newest(run).facts["digests"]


def newest(run):
    return checkpoints.load(checkpoints.saved(run.checkpoints)[0], run.document()["options"])


def networks(run):
    return run.networks(run.read(), critic=True)[0]


def logged_steps(run):
    return [row["steps"] for row in read_metrics(run.metrics)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def config():
    return make_config()


@pytest.fixture(scope="session")
def robot():
    return read_robot(api.load_config().robot)


@pytest.fixture(scope="session")
def policy():
    return api.load_policy(robot="go1")


@pytest.fixture(scope="session")
def exported(policy, tmp_path_factory):
    return api.export(policy, tmp_path_factory.mktemp("export") / "policy.onnx")


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run") / "go1", 4, checkpoint_seconds=0)


@pytest.fixture
def format1(tmp_path):
    """Three small runs and their exports, as release 0.1 saved them."""
    with tarfile.open(ROOT / "tests/data/format1.tar.xz") as archive:
        archive.extractall(tmp_path / "format1", filter="data")
    return tmp_path / "format1"


@pytest.fixture
def run(original, tmp_path):
    return RunFolder(shutil.copytree(original.path, tmp_path / "run"))
