"""Tests three claims by ablation: the asymmetric reward mask, barrier rewards, and look-ahead foot clearance.

Trains each arm at each seed to one step budget, scores it, prints a table and draws WORKDIR/study.png. The same command
resumes, and a larger --steps extends the runs.
"""

import argparse
import json
import multiprocessing
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

ARMS: dict[str, dict[str, Any]] = {
    "default": {},
    "full": {"rewards.mask": "full"},
    "reduced": {"rewards.mask": "reduced"},
    "no_barrier": {"rewards.weight.barrier": 0},
    "tuned_barrier": {
        "rewards.off_flat.barrier": 0,
        "barriers.form": "quadratic",
        "barriers.max_speed": 0.3,
        "barriers.max_torque": 0.5,
        "barriers.joint_speed": 0.075,
        "barriers.torque": 0.025,
        "barriers.joint_angle": 0.005,
        "barriers.tilt": 0.0025,
        "barriers.decay": 32,
    },
    "no_look_ahead": {"rewards.look_ahead": 0},
}
TRIALS, SLOW = 10, 0.3  # in each cell; m/s
SIZES = ("12", "15")  # cm
STAIRS = [(kind, size) for kind in ("stairs_up", "stairs_down") for size in SIZES]
STYLE = ("body_height", "step_height", "stance_width")


def scored(run: Path) -> list[dict[str, Any]]:
    """For each gait, the cells of the scorecard that the claims bear on."""
    from mjx_loco import api
    from mjx_loco.evaluate import probes, scorecard
    from mjx_loco.evaluate.crossings import Crossing

    policy = api.load_policy(run)
    cells = {key: cell for key, cell in scorecard.cells(policy) if key[0] != "free"}
    chosen = {key: cell for key, cell in cells.items() if key[1:] in [*STAIRS, ("economy",)]} | {
        (str(gait), "slow", cm): partial(
            probes.crossing, policy, gait, asked=Crossing("stairs_up", int(cm) / 100, speed=SLOW)
        )
        for gait in policy.description["gaits"]
        for cm in SIZES
    }
    style = {key: cell for key, cell in cells.items() if key[1] == "tracking" and key[2] in STYLE}
    tracked = scorecard.score(policy, style, 2, 0)
    return [card | tracked[gait] for gait, card in scorecard.score(policy, chosen, TRIALS, 0).items()]


def measures(cards: list[dict[str, Any]]) -> dict[str, float]:
    """Means over the gaits; NaN where no trial got far enough to have a value."""

    def mean(cells: list[dict[str, Any]], name: str, field: str = "mean") -> float:
        return float(np.mean([cell[name][field] for cell in cells if name in cell] or np.nan))

    stairs = [card[kind][size] for card in cards for kind, size in STAIRS]
    slow = [cell for card in cards for cell in card["slow"].values()]
    style = [cell for card in cards for ends in card["tracking"].values() for cell in ends.values()]
    economy = [card["economy"] for card in cards]
    return {
        "Stairs in the gait, %": 100 * mean(stairs, "in_gait", "share"),
        "Falls on them, %": 100 * mean(stairs, "fell", "share"),
        "Slowly up stairs, %": 100 * mean(slow, "finished", "share"),
        "Leg contact then, %": 100 * mean(slow, "leg_contact_share"),
        "Style error, cm": 100 * mean(style, "error"),
        "Cost of transport": mean(economy, "cost_of_transport"),
        "Peak torque, N·m": mean(economy, "peak_torque_nm"),
    }


def work(job: tuple[Path, str, int, float]) -> dict[str, float]:
    from mjx_loco import api
    from mjx_loco.run.folder import write_whole

    workdir, arm, seed, steps = job
    run, options = workdir / f"{arm}-{seed}", {"seed": seed, "total_steps": steps, "final_scorecard": False}
    result = api.train(api.load_config(overrides=ARMS[arm] | options), run)
    if result.signal:
        raise InterruptedError("Stopped. The same command resumes.")
    if result.steps > 1.05 * steps + 1e5:
        raise ValueError(f"{run} is at {result.steps:,} steps, past the budget. Raise --steps or change --workdir.")
    file = run / f"scores-{result.steps}.json"
    if not file.exists():
        write_whole(file, json.dumps(scored(run)))
    return measures(json.loads(file.read_text()))


def pin(shares: Any) -> None:
    """Runs side by side get through more steps on cores of their own than one run does on all of them."""
    os.sched_setaffinity(0, shares.get())


def report(results: dict[str, list[dict[str, float]]], workdir: Path) -> None:
    from mjx_loco.run.metrics import read_metrics

    names = list(results["default"][0])
    print(f"| Mean (range over seeds) | {' | '.join(names)} |\n" + "| --- " * (len(names) + 1) + "|")
    figure = Figure(figsize=(15, 6.5), layout="constrained")
    *panels, curves = figure.subplots(2, 4).ravel()
    for index, (arm, seeds) in enumerate(results.items()):
        columns = np.array([list(seed.values()) for seed in seeds]).T
        print(f"| `{arm}` | {' | '.join(f'{x.mean():.3g} ({x.min():.3g}–{x.max():.3g})' for x in columns)} |")
        for axes, name, values in zip(panels, names, columns, strict=True):
            axes.barh(arm, values.mean(), color=f"C{index}", alpha=0.4)
            axes.plot(values, [arm] * len(values), "o", color=f"C{index}")
            axes.set(title=name, ylim=(len(results) - 0.5, -0.5))
        for seed in range(len(seeds)):
            rows = read_metrics(workdir / f"{arm}-{seed}" / "metrics.jsonl")
            curve = np.array([(row["steps"] / 1e6, row["level/stairs_up"]) for row in rows])
            curves.plot(*curve.T, color=f"C{index}", linewidth=0.8)
    curves.set(title="Level on stairs up, in training", xlabel="million steps")
    figure.savefig(workdir / "study.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=9e6, help="of each run (default: %(default)g)")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workdir", type=Path, default=Path("runs/study"))
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, for CPUs on Linux")
    flags = parser.parse_args()
    jobs = [(flags.workdir, arm, seed, flags.steps) for seed in range(flags.seeds) for arm in ARMS]
    if flags.jobs == 1:
        scores = list(map(work, jobs))
    else:
        context = multiprocessing.get_context("spawn")
        shares = context.SimpleQueue()
        for cores in np.array_split(sorted(os.sched_getaffinity(0)), flags.jobs):
            shares.put(cores.tolist())
        with context.Pool(flags.jobs, pin, (shares,)) as pool:
            scores = pool.map(work, jobs, chunksize=1)
    report({arm: scores[index :: len(ARMS)] for index, arm in enumerate(ARMS)}, flags.workdir)
