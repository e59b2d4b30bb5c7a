"""Scores stair trials that the scorecard leaves out: other robots, other stairs, and other ways up them."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from mjx_loco import api
from mjx_loco.evaluate import probes, scorecard
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import changed

# Each variant gives the changes to the robot, and then those to the trial.
VARIANTS: dict[str, tuple[dict[str, float], dict[str, Any]]] = {
    "As on the scorecard": ({}, {}),
    "2 kg more": ({"payload": 2.0}, {}),
    "1 kg less": ({"payload": -1.0}, {}),
    "Joint friction doubled": ({"joint_friction": 2.0}, {}),
    "No joint friction": ({"joint_friction": 0.0}, {}),
    "Motors 15% weaker": ({"strength": 0.85}, {}),
    "At 30° to the stairs": ({}, {"slant": np.radians(30)}),
    "Treads of 22–25 cm": ({}, {"treads": (0.22, 0.25)}),
    "Treads of 35–45 cm": ({}, {"treads": (0.35, 0.45)}),
}


def probe(
    policy: ExportedPolicy, gait: str | None, kind: str, size: float, variant: str, rng: np.random.Generator
) -> probes.Probe:
    robot, way = VARIANTS[variant]
    trial, judge = probes.crossing(policy, gait, rng, Crossing(kind, size), **way)
    extra = {"payload": trial.conditions.payload + robot.get("payload", 0)}
    return probes.Probe(changed(trial, **robot | extra), judge)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", help="a run folder or an exported file (default: as for eval.py)")
    parser.add_argument("--height", type=float, default=0.2, help="of a step, in m")
    parser.add_argument("--trials", type=int, default=10, help="for each gait, up and down")
    flags = parser.parse_args()
    policy, kinds = api.load_policy(flags.workdir), ("stairs_up", "stairs_down")
    print(f"| Of {flags.trials * len(policy.gaits)} trials, finished in the gait | Up | Down |\n| --- | --- | --- |")
    for variant in VARIANTS:
        # The same keys give every variant the same seeds.
        card = scorecard.score(
            policy,
            {(k, str(g)): partial(probe, policy, g, k, flags.height, variant) for k in kinds for g in policy.gaits},
            flags.trials,
            seed=0,
        )
        shares = (np.mean([cell["in_gait"]["share"] for cell in card[kind].values()]) for kind in kinds)
        print(f"| {variant} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)
