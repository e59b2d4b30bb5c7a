"""What notebooks and the commands call. docs/api.md describes it."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from mjx_loco.errors import UserError, check_names
from mjx_loco.learn import hosts
from mjx_loco.run import config as configuration
from mjx_loco.run import folder, opening, runtime, training
from mjx_loco.run.backup import Backup
from mjx_loco.run.console import say
from mjx_loco.run.metrics import Row
from mjx_loco.task.env import Env
from mjx_loco.task.gait import FREE

# Evaluation is imported where it is used, so that training starts sooner and never needs a renderer.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mjx_loco.evaluate.policy import ExportedPolicy
    from mjx_loco.motors.fit import Fit

File = str | Path


def _path(file: File) -> Path:
    return Path(file).expanduser()


def load_config(source: File = "configs/go1.py", overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Reads a config file and applies overrides such as `{"ppo.epochs": 4}`."""
    return configuration.overridden(configuration.load_config(str(source)), overrides or {})


def make_env(config: ConfigDict) -> Env:
    """The environment that training would use. docs/environment.md describes it."""
    runtime.use_compilation_cache()
    config, robot = opening.with_files(configuration.overridden(config, {"ppo.minibatches": 1}), [])
    return Env(opening.on_this_device(config, robot), robot)


def look(config: ConfigDict, out: File = "robot.png") -> Path:
    """Prints what was inferred from the robot's file, and draws its shapes beside those that training uses."""
    from mjx_loco.importer import drawing

    config, notes, out = configuration.overridden(config, {}), list[str](), _path(out)
    try:
        config, robot = opening.with_files(config, notes)
        config = configuration.resolved(config, robot, "cpu", 1)
        notes.append(
            f"Standing height {config.commands.default.body_height:.3f} m; sim.substeps: {config.sim.substeps}"
        )
    finally:
        for note in notes:
            say(note)
    if out.suffix != ".png":
        raise UserError(f"The picture's name must end in .png, not {out.name!r}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    drawing.figure(robot).savefig(out)
    return out


def train(
    config: ConfigDict,
    workdir: File | None = None,
    init_from: File | None = None,
    on_metrics: Callable[[Row], None] | None = None,
    began: float | None = None,
    backup: File | None = None,
) -> training.Result:
    """Trains or resumes a run, and ends with its learning curves and a quick scorecard."""
    result = training.train(
        config,
        _path(workdir) if workdir else None,
        str(init_from or ""),
        on_metrics,
        began or time.time(),
        Backup(_path(backup)) if backup else None,
    )
    if not result.signal and hosts.writes():
        learning_curves(result.workdir).savefig(result.workdir / "learning_curves.png")
        if result.ready and config.final_scorecard:
            for policy in load_policy(result.workdir, config=config).ends():
                say(scorecard_summary(scorecard(policy, result.workdir, quick=True)))
    return result


def learning_curves(*workdirs: File) -> "Figure":
    """Of one run, or of several overlaid. Runs that differ only in their seed share a line, with a band."""
    from mjx_loco.evaluate import curves

    return curves.figure([folder.RunFolder(_path(workdir)) for workdir in workdirs])


def load_policy(
    source: File | None = None, robot: str | None = None, config: ConfigDict | None = None
) -> "ExportedPolicy":
    """From a run folder, an exported file or a robot's shipped policy. By default the newest run, else Go1's.

    `config` brings the user's own observations and estimator, if the policy has any.
    """
    from mjx_loco.evaluate.policy import ExportedPolicy
    from mjx_loco.export.model import export_model

    if source and robot:
        raise UserError("Give a run or a robot, not both.")
    runtime.use_compilation_cache()
    path = (
        _path(source) if source else (folder.shipped(robot) if robot else folder.newest() or folder.shipped("go1")).path
    )
    registry = config.registry if config else None
    if path.is_file():
        return ExportedPolicy(path.read_bytes(), path, registry)
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    stored = folder.RunFolder(path).read(registry)
    parts, facts = folder.RunFolder(path).networks(stored)
    return ExportedPolicy(export_model(stored, parts["policy"], facts), path, registry, stored.robot.meshes)


def scorecard(
    policy: "ExportedPolicy", out: File, trials: int = 10, seed: int = 0, quick: bool = False
) -> dict[str, Any]:
    """Scores a policy, and writes scorecard.json, .png and .html. The page holds this policy's videos from `out`."""
    from mjx_loco.evaluate import page, report, video
    from mjx_loco.evaluate import scorecard as scoring

    scoring.check_size(trials, seed)
    (out := _path(out)).mkdir(parents=True, exist_ok=True)
    card, name = scoring.scorecard(policy, scoring.QUICK_TRIALS if quick else trials, seed), f"scorecard{policy.suffix}"
    folder.write_whole(out / f"{name}.json", json.dumps(card, indent=1, allow_nan=False) + "\n")
    report.figure(card).savefig(out / f"{name}.png")
    pictures = [path for path in (out / f"{name}.png", policy.source / "learning_curves.png") if path.is_file()]
    films = video.films_of(policy, out)
    folder.write_whole(out / f"{name}.html", page.scorecard_page(card, pictures, films))
    return card


def scorecard_table(card: dict[str, Any]) -> str:
    """Every cell."""
    from mjx_loco.evaluate import report

    return report.table(card)


def scorecard_summary(card: dict[str, Any]) -> str:
    """What the policy can and cannot do, in at most 20 lines."""
    from mjx_loco.evaluate import summary

    return summary.text(card)


def _gaits(policy: "ExportedPolicy", gait: str | None) -> list[str | None]:
    check_names("gait", filter(None, [gait]), [each or FREE for each in policy.gaits])
    return [each for each in policy.gaits if gait in (None, each or FREE)]


def trial(
    policy: "ExportedPolicy",
    terrain: File,
    gait: str | None = None,
    trials: int = 10,
    seed: int = 0,
    out: File | None = None,
    **asked: Any,
) -> dict[str, Any]:
    """Scores one crossing in one gait or in each. `asked` are the fields of `evaluate.crossings.Crossing`."""
    from mjx_loco.evaluate import scorecard as scoring
    from mjx_loco.evaluate.crossings import Crossing

    scoring.check_size(trials, seed)
    card = scoring.crossing_card(policy, Crossing(terrain, **asked), _gaits(policy, gait), trials, seed)
    if out:
        _path(out).mkdir(parents=True, exist_ok=True)
        name = "_".join(filter(None, ["trial", gait, card["crossing"]]))
        folder.write_whole(_path(out) / f"{name}{policy.suffix}.json", json.dumps(card, indent=1) + "\n")
    return card


def videos(
    policy: "ExportedPolicy",
    out: File,
    gait: str | None = None,
    terrain: File | None = None,
    size: tuple[int, int] = (1280, 720),
    camera: str = "side",
    overlay: bool = True,
    **asked: Any,
) -> list[Path]:
    """Writes GAIT_TERRAIN.mp4 and a filmstrip of each, by default for each gait on flat ground, stairs and a slope,
    and an overview of the gaits side by side. `asked` is as for `trial`."""
    from mjx_loco.evaluate import video
    from mjx_loco.evaluate.crossings import Crossing

    crossings = [Crossing(each, **asked) for each in ([terrain] if terrain else ["stairs", "flat", "slope"])]
    return video.film(policy, _path(out), _gaits(policy, gait), crossings, video.Look(size, camera, overlay))


def compare(
    sources: Sequence[File], out: File, trials: int = 10, seed: int = 0, config: ConfigDict | None = None
) -> str:
    """Sets runs, exports or scorecard.json files side by side in comparison.html. Returns its tables as text."""
    from mjx_loco.evaluate import comparison
    from mjx_loco.evaluate import scorecard as scoring

    scoring.check_size(trials, seed)
    loaded = [path if path.suffix == ".json" else load_policy(path, config=config) for path in map(_path, sources)]
    return comparison.compare(loaded, _path(out), trials, seed)


def serve(
    policy: "ExportedPolicy", domain: int = 1, port: int = 8080, terrain: File | None = None, **asked: Any
) -> None:
    """Acts as a Go2 on loopback, with the policy's robot, until interrupted. It needs the extra `deploy`."""
    from mjx_loco.evaluate.crossings import Crossing

    try:
        from mjx_loco.evaluate import serve
    except ModuleNotFoundError as error:
        raise UserError(f'The simulated robot needs {error.name}: pip install "mjx_loco[deploy]".') from error
    serve.serve(policy.robot, domain, port, Crossing(terrain or "flat", **asked))


def replay(policy: "ExportedPolicy", log: File, out: File) -> str:
    """Plots a driver's log beside the reference scene, as LOG.png in `out`. Returns how each joint differs."""
    from mjx_loco.evaluate import replay

    _path(out).mkdir(parents=True, exist_ok=True)
    return replay.replay(policy, _path(log), _path(out) / f"{Path(log).stem}.png")


def play(policy: "ExportedPolicy", port: int = 8080, terrain: File | None = None, **asked: Any) -> None:
    """Serves the page for driving the robot by hand, on the first free port from `port`, until interrupted."""
    from mjx_loco.evaluate import play
    from mjx_loco.evaluate.crossings import Crossing

    if not 0 <= port <= 65000:
        raise UserError(f"The port must be from 0 to 65000, not {port}.")
    play.play(policy, port, Crossing(terrain, **asked) if terrain else None)


def export(policy: "ExportedPolicy", path: File) -> Path:
    """Writes the self-contained ONNX file."""
    path = _path(path)
    if path.suffix != ".onnx":
        raise UserError(f"The export's name must end in .onnx, not {path.name!r}.")
    if policy.tried_on:
        raise UserError(
            "An export is of the robot and the motors that the policy trained on, so it takes no other model or "
            "actuator. To get one for those, fine-tune on them with --init_from."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    folder.write_whole(path, policy.model)
    return path


def fit_actuator(log: File, out: File, joint: str | None = None) -> "Fit":
    """Fits an actuator net to a CSV log, and writes it with a plot of its error on the end of the log."""
    from mjx_loco.motors import fit
    from mjx_loco.motors.log import read_log

    out = _path(out)
    if out.suffix != ".npz":
        raise UserError(f"The net's name must end in .npz, not {out.name!r}.")
    result = fit.fitted(read_log(_path(log), joint))
    out.parent.mkdir(parents=True, exist_ok=True)
    folder.write_whole(out, result.npz())
    result.figure().savefig(out.with_suffix(".png"))
    return result
