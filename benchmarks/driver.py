"""The driver against the simulated Go2, as two processes on loopback: stairs from lying to lying, or a long walk."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from mjx_loco import api

ROOT = Path(__file__).resolve().parents[1]
RISE = [("u", 1.2), ("u", 1.7), ("p", 0.8)]  # keys, and the seconds after them
STAIRS = [*RISE, ("g", 0.1), ("ww", 16.5), ("xg", 0.5), ("ww", 2), ("l", 4)]


def session(
    policy: Path, python: str, terrain: list[str], script: list[tuple[str, float]]
) -> tuple[str, str, Any, list[float]]:
    """What the robot and the driver said, the log, and the driver's memory in MB after each line of the script."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    serve = [sys.executable, str(ROOT / "eval.py"), f"--policy={policy}", "--serve", "--domain=7", "--port=0", *terrain]
    log, memory = policy.with_name(f"{time.time_ns()}.csv"), []
    drive = [python, str(ROOT / "deploy/run.py"), str(policy), "--interface=lo", "--domain=7", "--keys", f"--log={log}"]
    with subprocess.Popen(serve, env=os.environ | {"BROWSER": "true"}, text=True, **pipes) as robot:  # type: ignore[call-overload]
        try:
            next(line for line in robot.stderr if "Watch" in line)
            with subprocess.Popen(drive, text=True, **pipes) as driver:  # type: ignore[call-overload]
                if "Ready" not in (line := driver.stderr.readline()):
                    sys.exit(line + driver.stderr.read())
                for keys, seconds in script:
                    print(keys, end="", file=driver.stdin, flush=True)
                    time.sleep(seconds)
                    memory.append(psutil.Process(driver.pid).memory_info().rss / 1e6)
                driver.send_signal(signal.SIGINT)
                said = driver.stderr.read()
        finally:
            robot.send_signal(signal.SIGINT)
        return robot.stderr.read().strip().splitlines()[-1], " ".join(said.split()), pd.read_csv(log), memory


def timing(log: pd.DataFrame) -> str:
    walking = log[log["mode"] == "policy"]
    missed = (np.diff(walking["time"]) > 0.03).sum()
    return f"{len(walking):,} steps, {missed} missed; 99% within {walking['step_ms'].quantile(0.99):.2f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="over 18 cm stairs")
    parser.add_argument("--minutes", type=int, default=10, help="of walking")
    parser.add_argument("--python", default=sys.executable, help="the driver's")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        policy = api.export(api.load_policy(robot="go2"), Path(folder) / "go2.onnx")
        for _ in range(flags.runs):
            end, said, log, memory = session(policy, flags.python, ["--terrain=stairs", "--height=0.18"], STAIRS)
            x, y, z, highest = map(float, re.findall(r"-?\d+\.\d+", end))
            passed = (
                x > 3.6
                and z < 0.2
                and highest > 1.1
                and "never" in end
                and said.endswith("Lying: asked to. Damping: asked to.")
            )
            print("Passed." if passed else f"Failed: {said}", end, timing(log), flush=True)
        if flags.minutes:
            end, said, log, memory = session(policy, flags.python, [], [*RISE, ("wwa", 0), *[("", 60)] * flags.minutes])
            print(
                said,
                end,
                timing(log),
                f"Memory: {memory[4]:.1f} MB after a minute, {memory[-1]:.1f} at the end.",
                sep="\n",
            )
