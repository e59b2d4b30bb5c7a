"""The commands."""

import argparse
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from mjx_loco.errors import UserError


class _Parser(argparse.ArgumentParser):
    def __init__(self, description: str, epilog: str | None = None) -> None:
        super().__init__(description=description, epilog=epilog, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see --help).")


def _command(run: Callable[[Sequence[str]], int]) -> Callable[..., int]:
    def guarded(arguments: Sequence[str] | None = None) -> int:
        try:
            return run(sys.argv[1:] if arguments is None else arguments)
        except (UserError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 130

    return guarded


@contextmanager
def _interruptible() -> Iterator[None]:
    """Python would hold Ctrl-C back until XLA has compiled. The loop takes it over once there is work to save."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@_command
def train(arguments: Sequence[str]) -> int:
    began = time.time()
    epilog = "--config.NAME=VALUE sets any option of docs/options.md, such as total_steps, num_envs, seed or actor."
    parser = _Parser("Trains a policy, or resumes a run.", epilog)
    parser.add_argument("--config", help="a config file (default: configs/go1.py, or a resumed run's own options)")
    parser.add_argument("--workdir", help="the run folder; an existing run resumes (default: a new one under runs/)")
    parser.add_argument("--init_from", help="a run folder, or a robot with a shipped policy, to start from")
    parser.add_argument("--backup", help="a folder on a lasting drive, to copy the run to and to restore it from")
    parser.add_argument("--look", nargs="?", const="robot.png", metavar="PNG", help="only print and draw the robot")
    parser.add_argument("--coordinator", help="for several hosts: process 0's HOST:PORT, or auto on Slurm or a TPU pod")
    parser.add_argument("--num_processes", type=int, help="with --coordinator")
    parser.add_argument("--process_id", type=int, help="with --coordinator, from 0")
    for name in {argument.partition("=")[0] for argument in arguments if argument.startswith("--config.")}:
        parser.add_argument(name, dest=name, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if not flags.coordinator and (flags.num_processes, flags.process_id) != (None, None):
        parser.error("--num_processes and --process_id go with --coordinator")
    overrides = {name.removeprefix("--config."): text for name, text in vars(flags).items() if name.startswith("--")}
    with _interruptible():
        if flags.coordinator:
            from mjx_loco.learn import hosts

            hosts.join(flags.coordinator, flags.num_processes, flags.process_id)
        from mjx_loco import api  # slow, so only after the flags have been read
        from mjx_loco.run.folder import RunFolder

        resuming = flags.workdir and RunFolder(Path(flags.workdir).expanduser()).resumable
        config = api.load_config(flags.config or f"configs/{'custom' if resuming else 'go1'}.py", overrides)
        if flags.look:
            print(f"Wrote {api.look(config, flags.look)}")
            return 0
        result = api.train(config, flags.workdir, flags.init_from, began=began, backup=flags.backup)
    return result.signal and 128 + result.signal


def _size(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.lower().split("x")))


_CROSSING = ("height", "tread", "stairs", "cell", "direction", "speed", "payload")
_LOOK, _SCORING = ("size", "camera", "overlay"), ("trials", "seed", "quick")
_TAKES = {  # the flags that each job takes
    "videos": ("gait", "terrain", *_CROSSING, *_LOOK),
    "scorecard": ("export", "gait", "terrain", *_CROSSING, *_SCORING),
    "play": ("port", "terrain", "height", "tread", "stairs", "cell", "payload"),
    "serve": ("port", "domain", "terrain", "height", "tread", "stairs", "cell", "payload"),
    "compare": _SCORING,
    "replay": (),
    "export": (),
}


def _evaluation_flags() -> _Parser:
    parser = _Parser("Films, scores, compares, exports or drives a policy.")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--workdir", "--policy", help="a run folder or an exported file (default: the newest run, else go1)"
    )
    source.add_argument("--robot", help="a robot whose shipped policy to use, or a baseline's such as go1:dreamwaq")
    source.add_argument(
        "--compare", nargs="+", metavar="RUN", help="set runs, exports or scorecard.json files side by side"
    )
    add = parser.add_argument
    add("--config", help="the config file that defines the policy's own observations or estimator, if it has any")
    add("--model", help="a URDF or MJCF to try the policy on, in place of the robot it was trained on")
    add("--actuator", help="an actuator net's .npz, or pd, to try the policy on")
    add("--skill", type=float, help="for a policy cloned from two teachers, from 0 to 1 (default: each end in turn)")
    add("--out", help="where to write (default: eval/ in the run folder, else eval_out/)")
    add = parser.add_argument_group("jobs, instead of filming").add_argument
    add("--scorecard", action="store_true", default=None, help="score; with --terrain, only that crossing")
    add("--export", metavar="FILE.onnx", help="write the policy as one file")
    add("--play", action="store_true", default=None, help="drive the robot by hand in a browser")
    add("--serve", action="store_true", default=None, help="be a Go2 on loopback, for deploy/run.py to drive")
    add("--replay", metavar="LOG.csv", help="plot a driver's log beside the same commands in simulation")
    add("--port", type=int, help="of the page (default: the first free one from 8080)")
    add("--domain", type=int, help="the DDS domain to serve on, other than 0 (default: 1)")
    add = parser.add_argument_group("the crossing").add_argument
    add("--gait", help="only this gait; free for the policy's own choice")
    add("--terrain", help="flat, stairs[_up|_down], slope[_up|_down], rough, a height map or an MJCF scene")
    add("--height", type=float, help="m of a step, of the bumps or of a map's 1 or white; degrees of a slope")
    add("--tread", type=float, help="m")
    add("--stairs", help="closed, open, nosing or uneven")
    add("--cell", type=float, help="m between a height map's samples (default: 0.05)")
    add("--direction", help="forward, backward, left, right, or degrees to the left of where the robot faces")
    add("--speed", type=float, help="m/s (default: 0.5)")
    add("--payload", type=float, help="kg")
    add = parser.add_argument_group("videos").add_argument
    add("--size", type=_size, metavar="WIDTHxHEIGHT", help="default: 1280x720")
    add("--camera", help="side, front, behind or top")
    add("--overlay", action=argparse.BooleanOptionalAction, help="the caption and the footfall diagram (default: on)")
    add = parser.add_argument_group("scores").add_argument
    add("--trials", type=int, help="in each cell (default: 10)")
    add("--quick", action="store_true", default=None, help="2 trials a cell")
    add("--seed", type=int, help="default: 0")
    return parser


@_command
def evaluate(arguments: Sequence[str]) -> int:
    parser = _evaluation_flags()
    flags = parser.parse_args(arguments)
    given = {name: value for name, value in vars(flags).items() if value is not None}
    job = next((name for name in _TAKES if name in given), "videos")
    for name in {*_TAKES, *sum(_TAKES.values(), ())} & set(given) - {job, *_TAKES[job]}:
        jobs = " or ".join(f"--{each}" for each, takes in _TAKES.items() if name in takes).replace("--videos", "videos")
        parser.error(
            f"--{name} does not go with --{job}" if name in _TAKES else f"--{name} and its like go with {jobs}"
        )
    if job != "videos" and not flags.terrain and (stray := set(given) & {"gait", *_CROSSING}):
        parser.error(f"with --{job}, --{min(stray)} needs a --terrain")
    if flags.quick and flags.trials or flags.compare and (flags.model or flags.actuator):
        parser.error("--quick does not go with --trials, nor --compare with --model or --actuator")
    if "skill" in given and job not in ("videos", "scorecard", "play"):
        parser.error("--skill goes with videos, --scorecard or --play")
    _run_job(job, flags, {name: given[name] for name in _TAKES[job] if name in given and name != "export"})
    return 0


def _run_job(job: str, flags: argparse.Namespace, asked: dict[str, Any]) -> None:
    from mjx_loco import api
    from mjx_loco.evaluate import scorecard
    from mjx_loco.run.config import BUNDLED

    config = api.load_config(flags.config) if flags.config else None
    if asked.pop("quick", False):
        asked["trials"] = scorecard.QUICK_TRIALS
    if job == "compare":
        print(api.compare(flags.compare, out := flags.out or "eval_out", config=config, **asked))
        return print(f"Wrote {Path(out) / 'comparison.html'}")
    policy = api.load_policy(flags.workdir, flags.robot, config).on(flags.model, flags.actuator)
    print(f"Policy: {policy.source}", file=sys.stderr)
    own_run = policy.source.is_dir() and not policy.source.resolve().is_relative_to(BUNDLED / "robots")
    out = Path(flags.out or (policy.source / "eval" if own_run else "eval_out"))
    if flags.export is not None:
        print(f"Wrote {api.export(policy, flags.export)}")
    chosen = policy.ends() if flags.skill is None else [policy.at_skill(flags.skill)]
    if job in ("scorecard", "videos"):
        # With a gait, a teacher that takes none is left out.
        for each in [each for each in chosen if flags.gait in (None, *(g or "free" for g in each.gaits))] or chosen:
            _judge(job, each, out, asked)
    elif job == "replay":
        print(api.replay(policy, flags.replay, out))
        print(f"Wrote {out / Path(flags.replay).stem}.png")
    elif job != "export":
        getattr(api, job)(chosen[0], **asked)


def _judge(job: str, policy: Any, out: Path, asked: dict[str, Any]) -> None:
    from mjx_loco import api
    from mjx_loco.evaluate import summary

    if job == "videos":
        api.videos(policy, out, **asked)
    elif "terrain" in asked:
        print(summary.crossing_text(api.trial(policy, out=out, **asked)))
    else:
        print(api.scorecard_summary(api.scorecard(policy, out, **asked)))
        print(f"Wrote {out / f'scorecard{policy.suffix}.html'}, with every cell, and the same as .json and .png")


@_command
def fit_actuator(arguments: Sequence[str]) -> int:
    parser = _Parser("Fits an actuator net to the log of one joint.")
    parser.add_argument("log", help="a CSV file with time, target, position, velocity and torque; or the driver's log")
    parser.add_argument("--joint", help="which joint of the driver's log to fit (default: the first knee)")
    parser.add_argument("--out", default="actuator.npz", help="the net; its plot goes beside it (default: %(default)s)")
    flags = parser.parse_args(arguments)
    from mjx_loco import api

    print(api.fit_actuator(flags.log, flags.out, flags.joint).summary())
    print(f"Wrote {flags.out} and {Path(flags.out).with_suffix('.png')}")
    return 0
