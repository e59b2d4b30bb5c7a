"""Which trials make up the scorecard, and how their verdicts are summed up. docs/scorecard.md defines each."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from mjx_loco.errors import UserError
from mjx_loco.evaluate import footfalls, probes
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.probes import Probe, Verdict
from mjx_loco.evaluate.trials import run_trials
from mjx_loco.run.console import progress
from mjx_loco.task.commands import THETA
from mjx_loco.task.gait import FREE

STAIRS_CM = (8, 12, 15, 20, 25, 30)
SLOPES_DEG = (10, 15, 20, 25, 30, 35)
ROUGH_CM = (4, 8)
PUSHES_MS = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
CRUISES_MS = (0.1, 0.25, 0.55, 1.0)
WAYS = {"backward": 180, "left": 90, "right": -90, "45": 45}
QUICK_TRIALS, MAX_TRIALS = 2, 1000

Key = tuple[str, ...]
Cell = Callable[[np.random.Generator], Probe]
Plan = Iterator[tuple[tuple[Any, ...], Callable[..., Probe], dict[str, Any]]]


def check_size(trials: int, seed: int) -> None:
    if not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise UserError(f"trials must be from 1 to {MAX_TRIALS} and the seed at least 0, not {trials} and {seed}.")


def cells(policy: ExportedPolicy) -> Iterator[tuple[Key, Cell]]:
    for gait in policy.gaits:
        for key, probe, arguments in _plan(policy, gait):
            yield (gait or FREE, *map(str, key)), partial(probe, policy, gait, **arguments)


def _plan(policy: ExportedPolicy, gait: str | None) -> Plan:
    for kind in ("stairs_up", "stairs_down", "slope_up", "slope_down", "rough"):
        sizes, unit = {"stairs": (STAIRS_CM, 0.01), "slope": (SLOPES_DEG, 1), "rough": (ROUGH_CM, 0.01)}[
            kind.split("_")[0]
        ]
        for size in sizes:
            yield (kind, size), probes.crossing, {"asked": Crossing(kind, size * unit)}
    for name, ends in policy.ranges.items():
        if name in ("vx", "yaw_rate"):  # the same for every run, however far its curriculum got
            ends = np.clip(ends, -(start := policy.options[f"commands.{name}"]), start).tolist()
        for end in ends * (name in policy.obeyed and name not in THETA):
            yield ("tracking", name, end), probes.tracking, {"name": name, "value": end}
    yield ("economy",), probes.economy, {}
    yield ("top_speed",), probes.sprint, {}
    for before in policy.gaits:
        if gait and before and before != gait:
            yield ("change_from", before), probes.gait_change, {"before": before}
    for speed in PUSHES_MS:
        yield ("push", speed), probes.push, {"speed": speed}
    for kind, amount in (("flat", 0.0), ("slope_up", 20.0), ("stairs_up", 0.12)):
        yield ("stand", kind.split("_")[0]), probes.stand, {"kind": kind, "size": amount}
    yield ("any_command",), probes.any_command, {}
    yield ("sudden_stop",), probes.sudden_stop, {}
    if gait == policy.gaits[0]:
        yield ("heading_drift",), probes.heading_drift, {}
        if "body_height" in policy.obeyed:
            yield ("dropped",), probes.dropped, {"height": policy.options["commands.default.body_height"]}
    if gait == plain_gait(policy):
        yield from _errands(policy)


def plain_gait(policy: ExportedPolicy) -> str | None:
    """What a policy does when it is told only a velocity."""
    return None if None in policy.gaits else policy.gaits[0]


def _errands(policy: ExportedPolicy) -> Plan:
    """What an owner asks of a robot that is told only a velocity."""
    (slowest, fastest), sideways = policy.ranges["vx"], policy.ranges.get("vy", (0, 0))[1]
    for speed in CRUISES_MS:
        yield ("cruise", speed), probes.economy, {"vx": speed}
    for kind in ("stairs_up", "stairs_down"):
        yield ("effort", kind), probes.crossing, {"asked": Crossing(kind, 0.16)}
    for size in (18, 22):
        for way, degrees in WAYS.items():
            if (-slowest if way == "backward" else sideways) >= probes.SPEED:
                yield (
                    ("ways", way, size),
                    probes.crossing,
                    {"asked": Crossing("stairs_up", size / 100, direction=degrees)},
                )
    for stairs in ("open", "nosing", "uneven"):
        for speed in (0.25, 0.5, 1.1):
            if slowest <= speed <= fastest:
                yield (
                    ("real_stairs", stairs, speed),
                    probes.crossing,
                    {"asked": Crossing("stairs_up", 0.17, speed=speed, stairs=stairs)},
                )


def wilson(count: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share."""
    z = 1.96
    centre, half = count + z**2 / 2, z * (count * (trials - count) / trials + z**2 / 4) ** 0.5
    return max(0.0, round((centre - half) / (trials + z**2), 3)), min(1.0, round((centre + half) / (trials + z**2), 3))


def summed_up(verdicts: list[Verdict]) -> dict[str, Any]:
    """Yes-or-no answers become shares, names become counts, and numbers become means over the trials that have one."""
    summary: dict[str, Any] = {"trials": len(verdicts)}
    for name in dict.fromkeys(name for verdict in verdicts for name in verdict):
        values = [verdict[name] for verdict in verdicts if name in verdict]
        if isinstance(values[0], bool):
            count = sum(values)
            summary[name] = {"count": count, "share": count / len(values), "interval": wilson(count, len(values))}
        elif isinstance(values[0], str):
            summary[name] = dict(Counter(values))
        else:
            summary[name] = {"mean": round(float(np.mean(values)), 4), "max": round(float(np.max(values)), 4)}
    return summary


def score(policy: ExportedPolicy, chosen: dict[Key, Cell], trials: int, seed: int) -> dict[str, Any]:
    """The summary of each cell, nested by its key. A trial is the same whichever others run beside it."""
    planned = [
        (key, cell(np.random.default_rng([seed, zlib.crc32("/".join(key).encode()), number])))
        for key, cell in chosen.items()
        for number in range(trials)
    ]
    verdicts = defaultdict(list)
    records = run_trials(policy, [probe.trial for _, probe in planned])
    for index, record in progress(iterable=records, total=len(planned), desc="Scoring", unit=" trials"):
        key, probe = planned[index]
        verdicts[key].append(probe.judge(record))
    card: dict[str, Any] = {}
    for key in chosen:
        reduce(lambda node, name: node.setdefault(name, {}), key[:-1], card)[key[-1]] = summed_up(verdicts[key])
    return card


def scorecard(policy: ExportedPolicy, trials: int, seed: int) -> dict[str, Any]:
    gaits = score(policy, dict(cells(policy)), trials, seed)
    for card in gaits.values():
        shown = sum((Counter(cell["gait"]) for ends in card["tracking"].values() for cell in ends.values()), Counter())
        card["confusion"] = {name: shown[name] for name in (*policy.patterns, footfalls.NONE)}
        held = np.cumprod([cell["survived"]["share"] >= 0.9 for cell in card["push"].values()])
        card["largest_push_ms"] = float(np.max(held * PUSHES_MS))
    return {"robot": policy.robot.name, "trials": trials, "seed": seed, "scored": policy.identity, "gaits": gaits}


def crossing_card(
    policy: ExportedPolicy, asked: Crossing, gaits: list[str | None], trials: int, seed: int
) -> dict[str, Any]:
    """One crossing in each gait."""
    chosen: dict[Key, Cell] = {(gait or FREE,): partial(probes.crossing, policy, gait, asked=asked) for gait in gaits}
    head = {"robot": policy.robot.name, "trials": trials, "seed": seed, "scored": policy.identity}
    return head | {"crossing": asked.name, "gaits": score(policy, chosen, trials, seed)}
