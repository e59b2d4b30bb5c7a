"""Puts policies side by side on a part of the scorecard: python benchmarks/compare.py RUN [RUN ...]

A policy that takes gait commands is told to trot. With --footfalls=FILE.png, it instead measures and draws the
footfalls that each shows at three speeds.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mjx_loco import api
from mjx_loco.evaluate import footfalls, probes, scorecard
from mjx_loco.evaluate.policy import Policy
from mjx_loco.evaluate.trials import run_trials
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import LEGS

SPEEDS = (0.375, 0.9, 1.5)
PAIRS = {"Stairs, {} cm": ("stairs", ("8", "12", "15", "20")), "Slopes, {}°": ("slope", ("20",))}


def column(policy: Policy, trials: int) -> dict[str, str]:
    gait, cells = policy.gaits[0], dict(scorecard.cells(policy))
    crossings = {
        label.format(size) + ": up, down": [(f"{shape}_{way}", size) for way in ("up", "down")]
        for label, (shape, sizes) in PAIRS.items()
        for size in sizes
    } | {"Rough ground, 4 cm": [("rough", "4")]}
    keys = [*sum(crossings.values(), []), ("push", "1.0")]
    chosen = {
        k: cell
        for k, cell in cells.items()
        if k[1] == "economy" or (k[0] == (gait or scorecard.FREE) and k[1:] in keys)
    }
    cards = scorecard.score(policy, chosen, trials, 0)
    card = cards[gait or scorecard.FREE]
    rows = {
        label: ", ".join(str(card[k][size]["in_gait"]["count"]) for k, size in pair)
        for label, pair in crossings.items()
    }
    shown = (str(each["economy"].get("gait", {}).get(name, 0)) for name, each in cards.items())
    rows["Survives a push of 1 m/s"] = str(card["push"]["1.0"]["survived"]["count"])
    rows["On flat ground: trot, pace, bound, hop"] = ", ".join(shown) if gait else "not commanded"
    for label, name in (("Speed when told 0.5 m/s", "speed_ms"), ("Power then, W", "power_w")):
        rows[label] = f"{card['economy'].get(name, {}).get('mean', np.nan):.3g}"
    return rows


def patterns(policy: Policy, name: str, trials: int, panels: Any) -> None:
    for speed, axes in zip(SPEEDS, panels, strict=True):
        probe = partial(probes.tracking, policy, policy.gaits[0], name="vx", value=speed)
        planned = [probe(np.random.default_rng(seed)).trial for seed in range(trials)]
        steady = [
            record.during(np.s_[probes.steps(1.5) :]) for _, record in run_trials(policy, planned) if not record.fell
        ]
        if not steady:
            print(f"| {name} | {speed} | all fell | | | | |")
            continue
        speeds, down = [record.velocity[:, 0].mean() for record in steady], [record.footfalls for record in steady]
        harmonics = np.array([footfalls.first_harmonics(x[c.start : c.end]) for x in down for c in footfalls.cycles(x)])
        lags = np.angle((harmonics[:, :1] * harmonics[:, 1:].conj()).sum(0)) / (2 * np.pi) % 1
        cells = (
            f"{np.mean(speeds):.3f} ({min(speeds):.3f}–{max(speeds):.3f}), {trials - len(steady)} fell",
            f"{np.median([*map(footfalls.step_frequency, down)]):.1f}",
            ", ".join(f"{lag:.2f}" for lag in lags),
            ", ".join(f"{share:.0%}" for share in np.mean(down, (0, 1))),
            f"{np.mean([record.power.mean() for record in steady]):.0f}",
        )
        print(f"| {name} | {speed} | {' | '.join(cells)} |")
        axes.imshow(
            down[0].T,
            cmap="Greys",
            aspect="auto",
            interpolation="none",
            extent=(0, len(down[0]) * CONTROL_DT, 3.5, -0.5),
        )
        axes.set(title=f"{speed} m/s", xlabel="s", yticks=range(4), yticklabels=LEGS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="run folders or exported files")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--footfalls", type=Path)
    flags = parser.parse_args()
    policies = {run.name: api.load_policy(run) for run in flags.runs}
    if flags.footfalls:
        print(
            "| Policy | Told, m/s | Measured | Hz | FL, RR, RL after FR, cycles | Time down | W |\n"
            + "| --- " * 7
            + "|"
        )
        figure = Figure(figsize=(12, 2 * len(policies)), layout="constrained")
        for (name, policy), panels in zip(
            policies.items(), figure.subplots(len(policies), 3, squeeze=False), strict=True
        ):
            patterns(policy, name, flags.trials, panels)
        figure.savefig(flags.footfalls, dpi=80)
    else:
        columns = [column(policy, flags.trials) for policy in policies.values()]
        print(f"| Of {flags.trials} trials | {' | '.join(policies)} |\n" + "| --- " * (len(columns) + 1) + "|")
        for label in columns[0]:
            print(f"| {label} | {' | '.join(each[label] for each in columns)} |")
