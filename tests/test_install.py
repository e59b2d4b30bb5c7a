import json
import os
import subprocess
import sys
import zipfile

from conftest import ITERATION, ROOT, train_flags


def test_a_wheel_trains_and_exports_outside_the_checkout(tmp_path):
    def call(*command, **options):
        result = subprocess.run([*map(str, command)], cwd=tmp_path, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stderr
        return result.stderr

    pip, site = (sys.executable, "-m", "pip"), tmp_path / "site"
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "mjx_loco",
        "mjx_loco_driver",
    }
    call(*pip, "install", "--no-deps", "--no-index", f"--target={site}", wheel)

    env = os.environ | {"PYTHONPATH": str(site)}
    call(site / "bin/mjx-loco-train", "--config=configs/go1.py", *train_flags("mine", total_steps=ITERATION), env=env)
    assert json.loads((tmp_path / "mine/metrics.jsonl").read_text())["steps"] == ITERATION
    call(site / "bin/mjx-loco-deploy", "--help", env=env)
    said = call(site / "bin/mjx-loco-eval", "--robot=go1", "--export=go1.onnx", env=env)
    assert str(site / "mjx_loco/robots/go1") in said and (tmp_path / "go1.onnx").stat().st_size > 1e5
