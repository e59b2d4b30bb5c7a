"""Measures mjx_loco beside MuJoCo Playground on the device that JAX finds, and prints a table.

    python -m venv peer && peer/bin/pip install playground==0.2.0    # and the same JAX build as ours
    python benchmarks/speed.py --peer=peer/bin/python

Each figure comes from a process of its own, with an empty compilation cache unless it says "warm".
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Line = tuple[str, str, str, str]  # measure, ours, the peer's, ratio


class Bench:
    def __init__(self, peer_python: str | None, scratch: Path) -> None:
        self.peer_python, self.scratch = peer_python, scratch
        self.ours = cache(self._ours)
        self.device = self.ours("device")
        self.robots, self.on_cpu = self.device["robots"], self.device["platform"] == "cpu"

    def _run(self, python: str, *arguments: Any, cached: str | None = None) -> dict[str, Any]:
        env = os.environ | {"JAX_COMPILATION_CACHE_DIR": cached or tempfile.mkdtemp(dir=self.scratch)}
        env["BENCHMARK_BEGAN"] = str(time.time())
        result = subprocess.run([python, *map(str, arguments)], env=env, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{arguments} failed:\n{result.stderr[-3000:]}")
        return dict(json.loads(result.stdout.splitlines()[-1]))

    def _ours(self, name: str, *options: str, cached: str | None = None) -> dict[str, Any]:
        return self._run(sys.executable, HERE / "ours.py", name, *options, cached=cached)

    def peer(self, name: str, robots: int) -> dict[str, Any]:
        return self._run(self.peer_python, HERE / "peer.py", name, robots) if self.peer_python else {}

    def default_training(self) -> dict[str, Any]:
        return self.ours("train", cached=str(self.scratch / "default"))


def beside(label: str, key: str, ours: dict[str, Any], peer: dict[str, Any]) -> Line:
    theirs = (f"{peer[key]:,.0f}", f"{ours[key] / peer[key]:.2f}×") if peer else ("not measured", "")
    return label, f"{ours[key]:,.0f}", *theirs


def alone(label: str, text: str) -> Line:
    return label, text, "", ""


def training(bench: Bench) -> Iterator[Line]:
    ours, peer = bench.default_training(), bench.peer("train", bench.robots)
    yield beside(f"Training, {bench.robots} robots, steps/s", "steps_per_s", ours, peer)
    yield beside("To the first iteration, cold, s", "first_iteration_s", ours, peer)
    if bench.on_cpu:
        yield beside("Training on MJX, steps/s", "steps_per_s", bench.ours("train", "engine=mjx"), peer)
    warm = bench._ours("train", cached=str(bench.scratch / "default"))
    yield alone("To the first iteration, warm, s", f"{warm['first_iteration_s']:.0f}")
    yield alone("Peak memory, GB", f"{ours['memory_gb']:.1f}")


def environment(bench: Bench) -> Iterator[Line]:
    label = f"MJX environment, {bench.robots} robots, steps/s"
    yield beside(label, "steps_per_s", bench.ours("env"), bench.peer("env", bench.robots))


def heightfield(bench: Bench) -> Iterator[Line]:
    robots = bench.robots // 16  # its contacts need far more memory
    rate = bench.ours("heightfield", f"num_envs={robots}")["steps_per_s"]
    yield alone(f"Stock MJX heightfield with legs, physics only, {robots} robots, steps/s", f"{rate:,.0f}")


def gru(bench: Bench) -> Iterator[Line]:
    yield alone("Training the GRU actor, steps/s", f"{bench.ours('train', 'actor=gru')['steps_per_s']:,.0f}")


def scaling(bench: Bench) -> Iterator[Line]:
    base = bench.default_training()
    for label, option in (("robots", f"num_envs={10 * bench.robots}"), ("terrain", "terrain.width=640")):
        more = bench.ours("train", option)
        cost, memory = base["steps_per_s"] / more["steps_per_s"], more["memory_gb"] / base["memory_gb"]
        yield alone(f"Ten times the {label}: cost per step, memory", f"{cost:.2f}×, {memory:.1f}×")


def policy(bench: Bench) -> Iterator[Line]:
    options = ("checkpoint_seconds=60",) if bench.on_cpu else ("total_steps=1e8", "checkpoint_seconds=8")
    runs = [bench.ours("policy", f"seed={seed}", *options) for seed in range(3, 6)]  # those of docs/results.md
    for label, key, unit in (("s", "seconds", 1), ("million steps", "steps", 1e6)):
        values = [run[key] / unit for run in runs]
        each = ", ".join(f"{value:.3g}" for value in values)
        yield alone(
            f"Until four gaits and 15 cm stairs stay passed, worst seed, {label}", f"{max(values):.3g} ({each})"
        )


def videos(bench: Bench) -> Iterator[Line]:
    times = bench.ours("videos")
    yield alone("Videos: the first, all 12, s", f"{times['first_s']:.0f}, {times['all_s']:.0f}")


def export(bench: Bench) -> Iterator[Line]:
    times = [bench.ours("export", f"actor={actor}")["ms"] for actor in ("history", "gru")]
    yield alone("One step in onnxruntime: history, GRU, ms", ", ".join(f"{ms:.2f}" for ms in times))


PARTS = {part.__name__: part for part in (training, environment, heightfield, gru, scaling, videos, export, policy)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", help="a Python that has playground; without it the peer is not measured")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(flags.peer, Path(scratch))
        print(f"{bench.device['kind']}, {os.cpu_count()} CPU cores, JAX {bench.device['jax']}\n")
        print("| Measure | mjx_loco | Playground | Ratio |\n| --- | --- | --- | --- |", flush=True)
        for name in flags.only:
            for line in PARTS[name](bench):
                print(f"| {' | '.join(line)} |", flush=True)
