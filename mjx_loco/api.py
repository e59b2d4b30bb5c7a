"""What notebooks and the commands call. docs/training.md describes it."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.learn import hosts
from mjx_loco.run import config as configuration
from mjx_loco.run import folder, runtime, training
from mjx_loco.run.console import progress, say
from mjx_loco.run.metrics import Row, read_metrics

# Evaluation is imported where it is used, so that training starts sooner and never needs a renderer.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mjx_loco.evaluate.policy import Policy
    from mjx_loco.motors.fit import Fit


def load_config(source: str = "configs/go1.py", overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Reads a config file and applies overrides such as `{"ppo.epochs": 4}`."""
    return configuration.overridden(configuration.load_config(str(source)), overrides or {})


def train(
    config: ConfigDict,
    workdir: str | Path | None = None,
    init_from: str | Path | None = None,
    on_metrics: Callable[[Row], None] | None = None,
    began: float | None = None,
) -> training.Result:
    """Trains or resumes a run, and ends with its learning curves and a quick scorecard."""
    result = training.train(
        config, Path(workdir) if workdir else None, str(init_from or ""), on_metrics, began or time.time()
    )
    if not result.signal and hosts.writes():
        learning_curves(result.workdir).savefig(result.workdir / "learning_curves.png")
        if config.final_scorecard:
            say(scorecard_table(scorecard(load_policy(result.workdir), result.workdir, quick=True)))
    return result


def learning_curves(workdir: str | Path) -> "Figure":
    from mjx_loco.evaluate import report

    return report.learning_curves(read_metrics(folder.RunFolder(Path(workdir)).metrics))


def load_policy(source: str | Path | None = None, robot: str | None = None) -> "Policy":
    """From a run folder, an exported file or a robot's shipped policy. By default the newest run, else Go1's."""
    from mjx_loco.evaluate.policy import Policy

    if source and robot:
        raise UserError("Give a run or a robot, not both.")
    runtime.use_compilation_cache()
    if source:
        return Policy.load(Path(source))
    return Policy.load((folder.shipped(robot) if robot else folder.newest() or folder.shipped("go1")).path)


def scorecard(
    policy: "Policy", out: str | Path, trials: int = 10, seed: int = 0, quick: bool = False
) -> dict[str, Any]:
    """Scores a policy, and writes scorecard.json and scorecard.png."""
    from mjx_loco.evaluate import report
    from mjx_loco.evaluate import scorecard as scoring

    if not 1 <= trials <= scoring.MAX_TRIALS or seed < 0:
        raise UserError(
            f"trials must be from 1 to {scoring.MAX_TRIALS} and the seed at least 0, not {trials} and {seed}."
        )
    Path(out).mkdir(parents=True, exist_ok=True)
    card = scoring.scorecard(policy, scoring.QUICK_TRIALS if quick else trials, seed)
    folder.write_whole(Path(out) / "scorecard.json", json.dumps(card, indent=1, allow_nan=False) + "\n")
    report.figure(card).savefig(Path(out) / "scorecard.png")
    return card


def scorecard_table(card: dict[str, Any]) -> str:
    from mjx_loco.evaluate import report

    return report.table(card)


def videos(policy: "Policy", out: str | Path, gait: str | None = None, terrain: str | None = None) -> list[Path]:
    """Writes GAIT_TERRAIN.mp4, by default for each gait on flat ground, stairs and a slope."""
    from mjx_loco.evaluate import video
    from mjx_loco.evaluate.courses import COURSES
    from mjx_loco.evaluate.trials import run_trials

    for name, value, known in (("gait", gait, policy.description["gaits"]), ("terrain", terrain, COURSES)):
        if value is not None and value not in known:
            raise UserError(f"There is no {name} {value!r}. Choose from: {', '.join(known)}.")
    wanted = [
        (g, t)
        for t in ([terrain] if terrain else ["flat", "stairs", "slope"])
        for g in ([gait] if gait else policy.gaits)
    ]
    trials, paths = [video.video_trial(policy, *pair) for pair in wanted], []
    with video.opengl():
        Path(out).mkdir(parents=True, exist_ok=True)
        for index, record in progress(
            iterable=run_trials(policy, trials), total=len(trials), desc="Rendering", unit=" videos"
        ):
            name = "_".join(filter(None, wanted[index]))
            paths.append(Path(out) / f"{name}.mp4")
            video.write_video(paths[-1], video.frames(policy, name.replace("_", " "), trials[index], record))
            say(f"Wrote {paths[-1]}" + (" (the robot fell)" if record.fell else ""))
    return paths


def play(policy: "Policy", port: int = 8080) -> None:
    """Serves the page for driving the robot by hand, on the first free port from `port`, until interrupted."""
    from mjx_loco.evaluate import play

    if not 0 <= port <= 65000:
        raise UserError(f"The port must be from 0 to 65000, not {port}.")
    play.play(policy, port)


def export(policy: "Policy", path: str | Path) -> Path:
    """Writes the self-contained ONNX file."""
    path = Path(path)
    if path.suffix != ".onnx":
        raise UserError(f"The export's name must end in .onnx, not {path.name!r}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    folder.write_whole(path, policy.model)
    return path


def fit_actuator(log: str | Path, out: str | Path) -> "Fit":
    """Fits an actuator net to a CSV log, and writes it with a plot of its error on the end of the log."""
    from mjx_loco.motors import fit
    from mjx_loco.motors.log import read_log

    out = Path(out)
    if out.suffix != ".npz":
        raise UserError(f"The net's name must end in .npz, not {out.name!r}.")
    result = fit.fitted(read_log(Path(log)))
    out.parent.mkdir(parents=True, exist_ok=True)
    folder.write_whole(out, result.npz())
    result.figure().savefig(out.with_suffix(".png"))
    return result
