"""Times each command, as a new process with a warm compilation cache, and the API's function behind it.

benchmarks/speed.py times training. The driver's LOG is one that deploy/run.py wrote with the shipped Go2 policy.
"""

import argparse
import contextlib
import io
import json
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mjx_loco import api, cli
from mjx_loco.run.folder import shipped

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = {"train.py": cli.train, "eval.py": cli.evaluate, "fit_actuator.py": cli.fit_actuator}


def jobs(log: Path) -> Iterator[tuple[str, str]]:
    """Writes their inputs to the working folder."""
    walk = (table := pd.read_csv(log))[table["mode"] == "policy"]
    for name, rows in (("short", 500), ("long", 90_000)):
        copies = [walk.assign(time=walk["time"] + i * (np.ptp(walk["time"]) + 1)) for i in range(rows // len(walk) + 1)]
        pd.concat(copies).head(rows).to_csv(f"{name}.csv", index=False)
    motor = runpy.run_path(str(ROOT / "examples/simulate_motor.py"))["simulate"](120)
    np.savetxt("motor.csv", motor, "%.5f", ",", header="time,target,position,velocity,torque", comments="")
    np.save("map.npy", np.random.default_rng(0).uniform(0, 0.03, (1000, 1000)))
    yield "Look at a robot", "train.py --look"
    yield "Export", "eval.py --robot=go1 --export=go1.onnx"
    crossing = "eval.py --policy=go1.onnx --gait=trot"
    yield "Score one staircase", f"{crossing} --scorecard --terrain=stairs_up"
    yield "Score a 1,000 × 1,000 height map, once", f"{crossing} --scorecard --terrain=map.npy --cell=0.01 --trials=1"
    yield "Film 4 s at 320 × 180", f"{crossing} --terrain=flat --size=320x180"
    yield "Film 4 s at 720p", f"{crossing} --terrain=flat"
    yield "Replay a log of 10 s", "eval.py --robot=go2 --replay=short.csv"
    yield "Replay one of 30 minutes, of which it takes 2", "eval.py --robot=go2 --replay=long.csv"
    yield "Fit 2 minutes of one motor", "fit_actuator.py motor.csv"
    yield "Fit a driver's log of 30 minutes", "fit_actuator.py long.csv"
    yield "The scorecard, with 1 trial a cell", "eval.py --policy=go1.onnx --scorecard --trials=1"
    yield "Compare two such scorecards", "eval.py --compare eval_out/scorecard.json eval_out/scorecard.json"


def curves(iterations: int) -> float:
    run = Path(f"run{iterations}")
    run.mkdir()
    for file in ("config.json", "robot.xml"):
        (run / file).write_bytes((shipped("go1").path / file).read_bytes())
    row = {f"{group}/{index}": 0.5 for group in ("level", "power", "gait_match", "reward") for index in range(8)}
    row |= {f"other/{index}": 0.5 for index in range(80)}
    (run / "metrics.jsonl").write_text("".join(json.dumps({"steps": i} | row) + "\n" for i in range(iterations)))
    began = time.time()
    api.learning_curves(run).savefig("curves.png")
    return time.time() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--only", default="", help="the jobs whose names match this pattern")
    flags = parser.parse_args()
    log = flags.log.resolve()
    print("| Seconds | Command | In Python, once imported |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, command in (job for job in jobs(log) if re.search(flags.only, job[0])):
            script, *arguments = command.split()
            began = time.time()
            subprocess.run([sys.executable, ROOT / script, *arguments], check=True, capture_output=True)
            between = time.time()
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                SCRIPTS[script](arguments)
            print(f"| {name} | {between - began:.1f} | {time.time() - between:.1f} |", flush=True)
        for iterations in (100, 40_000) * bool(re.search(flags.only, "Learning curves")):
            print(f"| Learning curves of {iterations:,} iterations | | {curves(iterations):.1f} |")
