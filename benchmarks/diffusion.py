"""Sets diffusion against plain regression, against mixing its teachers' targets, and against the main method.

It trains or resumes each learned arm's seeds in FOLDER, and prints a table of means with their ranges.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnx
from jax.flatten_util import ravel_pytree

from mjx_loco import api
from mjx_loco.evaluate import probes, scorecard
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.crossings import SPEED, Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Record, Trial, steps, varied
from mjx_loco.export.onnx_graph import to_onnx
from mjx_loco.run import teachers
from mjx_loco.run.folder import RunFolder
from mjx_loco.task import commands, gait
from mjx_loco.task.controller import Controller
from mjx_loco.task.teaching import mixed_advice

ARMS: dict[str, dict[str, Any]] = {"diffusion": {}, "regression": {"diffusion.steps": 0}}
SKILLS = (0.0, 0.25, 0.5, 0.75, 1.0)
STAIRS = {"Up 8 cm": ("stairs_up", 0.08), "Up 15 cm": ("stairs_up", 0.15), "Down 15 cm": ("stairs_down", 0.15)}
SWITCHES = 100


def mixture(run: RunFolder) -> ExportedPolicy:
    """A run's two teachers in one file, with its contract: their targets are mixed by the skill."""
    student, stored = api.load_policy(run.path), run.read()
    controller, both = Controller(stored.config, stored.robot), [x.teacher for x in teachers.found(stored, run)]
    both = [teacher._replace(policy=jax.tree.map(jax.numpy.asarray, teacher.policy)) for teacher in both]
    zeros, unravel = ravel_pytree((controller.initial_state(), tuple(teacher.initial_state() for teacher in both)))

    def step(*inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        *readings, given, packed = inputs
        sensors, told = (
            dict(zip(controller.sensor_sizes, readings, strict=True)),
            dict(zip(student.names, given, strict=True)),
        )
        own, states = unravel(packed)
        states, targets = mixed_advice(both, states, lambda _: sensors, own, told, told["skill"])
        command = commands.default_command(controller.commands)._replace(**told, duty=0.5)
        own, targets = controller.act(own, controller.action_for(targets), command)
        return targets, ravel_pytree((own, states))[0]

    model = to_onnx(step, student.input_sizes | {"state": zeros.size}, ("joint_targets", "next_state"))
    model.metadata_props.extend(onnx.load_from_string(student.model).metadata_props)
    return ExportedPolicy(model.SerializeToString(), run.path)


def flat(policy: ExportedPolicy, name: str, rng: np.random.Generator) -> probes.Probe:
    """The scorecard's walk at 0.5 m/s, with the share of the footfalls that follow the clock."""
    trial, judge = probes.economy(policy, name, rng)

    def judged(record: Record) -> probes.Verdict:
        verdict, steady = judge(record), record.during(np.s_[steps(1.5) :])
        down = (steady.clock[:, None] + policy.patterns[name]) % 1 < 0.5
        match = {} if record.fell else {"match": np.mean(down == steady.footfalls)}
        return verdict | match | {"in_gait": verdict.get("gait") == name}

    return probes.Probe(trial, judged)


def switch(policy: ExportedPolicy, rng: np.random.Generator) -> probes.Probe:
    """From one end of the skill to the other, and to any gait, at any moment. The trial ends 2 s later."""
    ends, names = policy.ends()[:: rng.choice([1, -1])], rng.choice([each.name for each in gait.GAITS], 2)
    spells = zip((ends[0], ends[-1]), names, (rng.uniform(1, 2), 2), strict=True)
    script = [np.tile(end.command(name, vx=SPEED), (steps(seconds), 1)) for end, name, seconds in spells]
    trial = Trial(Course(), varied(policy.robot, rng), np.concatenate(script), heading=0.0)
    return probes.Probe(trial, lambda record: {"fell": record.fell})


def measures(policy: ExportedPolicy, trials: int) -> dict[str, list[float]]:
    """For each skill, in per cent but for the power. Every skill and every arm gets the same trials."""
    result: dict[str, list[float]] = {}
    for each in [policy] if policy.skill is None else map(policy.at_skill, SKILLS):
        cells: dict[Any, Any] = {("flat", g.name): partial(flat, each, g.name) for g in gait.GAITS}
        cells |= {(name,): partial(probes.crossing, each, "trot", asked=Crossing(*x)) for name, x in STAIRS.items()}
        card = scorecard.score(each, cells, trials, seed=0)
        walks = card.pop("flat").values()
        row = {
            "In the gait on flat ground": 100 * np.mean([x["in_gait"]["share"] for x in walks]),
            "Footfalls that follow the clock": 100 * np.mean([x["match"]["mean"] for x in walks if "match" in x]),
            "Power on flat ground, W": np.mean([x["power_w"]["mean"] for x in walks if "power_w" in x]),
            "Falls on flat ground": 100 * np.mean([x["fell"]["share"] for x in walks]),
            **{name: 100 * cell["finished"]["share"] for name, cell in card.items()},
            "Falls on those stairs": 100 * np.mean([cell["fell"]["share"] for cell in card.values()]),
        }
        for name, value in row.items():
            result.setdefault(name, []).append(float(value))
    falls = scorecard.score(policy, {("switch",): partial(switch, policy)}, SWITCHES, seed=0)["switch"]["fell"]
    return result | {f"Falls in {SWITCHES} switches": [falls["count"]]}


def table(arms: dict[str, list[dict[str, list[float]]]]) -> str:
    def cell(seeds: Any) -> str:
        spread = (f" ({x.min():.0f}–{x.max():.0f})" * bool(np.ptp(x) >= 5) for x in np.transpose(seeds))
        return ", ".join(f"{mean:.0f}{text}" for mean, text in zip(np.mean(seeds, axis=0), spread, strict=True))

    rows = [[f"At skills {', '.join(f'{x:g}' for x in SKILLS)}", *arms], ["---"] * (1 + len(arms))]
    rows += [[name, *(cell([x[name] for x in seeds]) for seeds in arms.values())] for name in arms["main"][0]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("runs/diffusion"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int, default=10, help="in each cell")
    flags = parser.parse_args()

    def measured(name: str, policy: Any) -> Any:
        if not (path := flags.folder / f"{name}-{flags.trials}.json").exists():
            path.write_text(json.dumps(measures(policy(), flags.trials)))
        return json.loads(path.read_text())

    arms: dict[str, list[Any]] = {arm: [] for arm in ARMS}
    for seed in range(flags.seeds):
        for arm, options in ARMS.items():
            config = api.load_config("configs/go1.py:diffusion", options | {"seed": seed, "final_scorecard": False})
            if (result := api.train(config, flags.folder / f"{arm}-{seed}")).signal:
                raise SystemExit(128 + result.signal)
            arms[arm].append(measured(result.workdir.name, partial(api.load_policy, result.workdir)))
    arms["mixed targets"] = [measured("mixed", partial(mixture, RunFolder(flags.folder / "diffusion-0")))]
    arms["main"] = [measured("main", partial(api.load_policy, robot="go1"))]
    print(table(arms))
