"""Some cells of the scorecard for each shipped method, or for the runs that are given, as one table."""

import argparse
from collections.abc import Callable
from typing import Any

from mjx_loco import api
from mjx_loco.evaluate import scorecard
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.run.folder import named

SHIPPED = ("go1", "go1:walk_these_ways", "go1:dreamwaq", "go1:energy", "go1:diffusion")
STAIRS = ("8", "15", "20")
CELLS = [
    *((f"stairs_{way}", size) for way in ("up", "down") for size in STAIRS),
    *(("slope_up", "20"), ("slope_down", "20"), ("rough", "4"), ("push", "1.0")),
]
ERRORS = {
    "vx, vy in m/s; yaw rate in rad/s": (("vx", "vy", "yaw_rate"), "{:.2f}", 1),
    "body height, step height, width, cm": (("body_height", "step_height", "stance_width"), "{:.1f}", 100),
    "frequency, Hz; pitch, rad": (("step_frequency", "body_pitch"), "{:.2f}", 1),
}


def column(policy: ExportedPolicy, trials: int, seed: int) -> dict[str, str]:
    """Obstacles are taken in the first gait. An error is the mean over the gaits, of that at a range's worse end."""
    told, cells = [gait for gait in policy.gaits if gait] or ["free"], dict(scorecard.cells(policy))

    def scored(wanted: Callable[[Any], bool], count: int) -> dict[str, Any]:
        return scorecard.score(policy, {k: x for k, x in cells.items() if k[0] in told and wanted(k)}, count, seed)

    card = scored(lambda key: key[1] == "economy" or key[0] == told[0] and key[1:] in CELLS, trials)
    tracking = [each["tracking"] for each in scored(lambda key: key[1] == "tracking", 3).values()]
    own, walk = card[told[0]], card[told[0]]["economy"]

    def both(shape: str, size: str) -> str:
        return ", ".join(str(own[f"{shape}_{way}"][size]["finished"]["count"]) for way in ("up", "down"))

    def error(name: str, text: str, factor: float) -> str:
        ends = [[end.get("error", {}).get("mean") for end in gait.get(name, {}).values()] for gait in tracking]
        if not ends[0] or any(None in each for each in ends):
            return "fell" if ends[0] else "–"
        return text.format(factor * sum(map(max, ends)) / len(ends))

    in_gait = (str(card[gait]["economy"].get("gait", {}).get(gait, 0)) for gait in told if gait != "free")
    return {
        "Million steps of this run": f"{policy.description['steps'] / 1e6:.3g}",
        **{f"Stairs of {size} cm: up, down": both("stairs", size) for size in STAIRS},
        "Slopes of 20°: up, down": both("slope", "20"),
        "Rough ground, 4 cm": str(own["rough"]["4"]["finished"]["count"]),
        "Survives a push of 1 m/s": str(own["push"]["1.0"]["survived"]["count"]),
        "In the gait on flat ground: trot, pace, bound, hop": ", ".join(in_gait) or "–",
        "Told 0.5 m/s: speed, W": f"{walk['speed_ms']['mean']:.2f}, {walk['power_w']['mean']:.0f}",
        **{f"Error of {label}": ", ".join(error(x, *how) for x in names) for label, (names, *how) in ERRORS.items()},  # type: ignore[arg-type]
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=SHIPPED, help="run folders or shipped policies")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    ends = {name + end.suffix: end for name in flags.policies for end in api.load_policy(named(name).path).ends()}
    columns = [column(end, flags.trials, flags.seed) for end in ends.values()]
    rows = [[f"Of {flags.trials} trials", *ends], ["---"] * (1 + len(ends))]
    rows += [[label, *(each[label] for each in columns)] for label in columns[0]]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
