"""The gait and the power of the `energy` baseline at its paper's three speeds, beside the main method told to trot."""

import argparse

import numpy as np

from mjx_loco import api
from mjx_loco.evaluate import footfalls, probes
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import run_trials, steps

SPEEDS, TRIALS = (0.375, 0.9, 1.5), 10


def row(policy: ExportedPolicy, gait: str | None, speed: float) -> list[str]:
    trials = [probes.economy(policy, gait, np.random.default_rng(seed), speed).trial for seed in range(TRIALS)]
    walks = [record.during(np.s_[steps(1.5) :]) for _, record in run_trials(policy, trials) if not record.fell]
    names = [footfalls.main_gait(walk.footfalls, policy.patterns) for walk in walks]
    cycles = [
        walk.footfalls[x.start : x.end] for walk in walks for x in footfalls.cycles(walk.footfalls, policy.patterns)
    ]
    angles = np.angle([footfalls.first_harmonics(cycle) for cycle in cycles])
    phases = np.exp(1j * (angles[:, :1] - angles[:, 1:])).mean(0)
    return [
        f"{np.mean([walk.velocity[:, 0].mean() for walk in walks]):.2f}",
        f"{np.mean([walk.power.mean() for walk in walks]):.0f}",
        f"{np.mean([footfalls.step_frequency(walk.footfalls) for walk in walks]):.1f}",
        f"{np.mean([walk.footfalls.mean() for walk in walks]):.2f}",
        ", ".join(f"{lag:.2f}" for lag in np.angle(phases) / (2 * np.pi) % 1),
        f"{np.abs(phases).min():.2f}",
        ", ".join(f"{name} {names.count(name)}" for name in sorted(set(names))),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", help="a run folder or an exported file (default: the shipped one)")
    source = parser.parse_args().workdir
    energy = api.load_policy(source, None if source else "go1:energy")
    print(f"| Told, m/s | Speed | W | Hz | Duty | Lag of FL, RR, RL behind FR | Regularity | Judged, of {TRIALS} |")
    print("| --- " * 8 + "|")
    for name, policy, gait in (("energy", energy, None), ("main", api.load_policy(robot="go1"), "trot")):
        for speed in SPEEDS:
            print(f"| {name}, {speed} | {' | '.join(row(policy, gait, speed))} |", flush=True)
