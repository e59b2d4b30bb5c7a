"""The commands."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from mjx_loco.errors import UserError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see --help).")


def _guarded(command: Callable[[Sequence[str]], int], arguments: Sequence[str] | None) -> int:
    try:
        return command(sys.argv[1:] if arguments is None else arguments)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _train(arguments: Sequence[str]) -> int:
    began = time.time()
    epilog = (
        "--config.NAME=VALUE sets any option of docs/options.md, such as total_steps, num_envs, seed, engine or actor."
    )
    parser = _Parser(description="Trains a policy, or resumes a run.", epilog=epilog, allow_abbrev=False)
    parser.add_argument("--config", default="configs/go1.py", help="a config file (default: %(default)s)")
    parser.add_argument("--workdir", help="the run folder; an existing run resumes (default: a new one under runs/)")
    parser.add_argument("--init_from", help="a run folder, or a robot with a shipped policy, to start from")
    parser.add_argument("--coordinator", help="for several hosts: process 0's HOST:PORT, or auto on Slurm or a TPU pod")
    parser.add_argument("--num_processes", type=int, help="with --coordinator")
    parser.add_argument("--process_id", type=int, help="with --coordinator, from 0")
    for name in {argument.partition("=")[0] for argument in arguments if argument.startswith("--config.")}:
        parser.add_argument(name, dest=name, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if not flags.coordinator and (flags.num_processes, flags.process_id) != (None, None):
        parser.error("--num_processes and --process_id go with --coordinator")
    if flags.coordinator:
        from mjx_loco.learn import hosts

        hosts.join(flags.coordinator, flags.num_processes, flags.process_id)
    from mjx_loco import api  # slow, so only after the flags have been read

    overrides = {name.removeprefix("--config."): text for name, text in vars(flags).items() if name.startswith("--")}
    result = api.train(api.load_config(flags.config, overrides), flags.workdir, flags.init_from, began=began)
    return result.signal and 128 + result.signal


def _evaluate(arguments: Sequence[str]) -> int:
    parser = _Parser(description="Renders, scores, exports or drives a policy.", allow_abbrev=False)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--workdir", "--policy", help="a run folder or an exported file (default: the newest run, else go1)"
    )
    source.add_argument("--robot", help="a robot whose shipped policy to use")
    parser.add_argument("--model", help="a URDF or MJCF to try the policy on, in place of the robot it was trained on")
    parser.add_argument("--actuator", help="an actuator net's .npz, or pd, to try the policy on")
    parser.add_argument("--out", help="where to write (default: eval/ in the run folder, else eval_out/)")
    parser.add_argument("--gait", help="render only trot, pace, bound or hop")
    parser.add_argument("--terrain", help="render only flat, stairs[_up|_down], slope[_up|_down] or rough")
    parser.add_argument("--scorecard", action="store_true", help="score instead of rendering")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--trials", type=int, help="trials in each cell of the scorecard (default: 10)")
    size.add_argument("--quick", action="store_true", help="2 trials a cell")
    parser.add_argument("--seed", type=int, help="of the scorecard's trials (default: 0)")
    parser.add_argument("--export", metavar="FILE.onnx", help="export instead of rendering")
    parser.add_argument("--play", action="store_true", help="drive the robot by hand in a browser")
    parser.add_argument("--port", type=int, default=8080, help="for --play (default: the first free one from 8080)")
    flags = parser.parse_args(arguments)
    if flags.play and (flags.scorecard or flags.export is not None or flags.gait or flags.terrain):
        parser.error("--play does not go with --scorecard, --export, --gait or --terrain")
    scoring = {name: value for name in ("trials", "seed") if (value := getattr(flags, name)) is not None}
    if (scoring or flags.quick) and not flags.scorecard:
        parser.error("--trials, --quick and --seed go with --scorecard")
    if (flags.gait or flags.terrain) and (flags.scorecard or flags.export is not None):
        parser.error("--gait and --terrain choose videos, and do not go with --scorecard or --export")
    from mjx_loco import api
    from mjx_loco.run.config import BUNDLED

    policy = api.load_policy(flags.workdir, flags.robot).on(flags.model, flags.actuator)
    print(f"Policy: {policy.source}", file=sys.stderr)
    own_run = policy.source.is_dir() and not policy.source.resolve().is_relative_to(BUNDLED / "robots")
    out = Path(flags.out or (policy.source / "eval" if own_run else "eval_out"))
    if flags.export is not None:
        print(f"Wrote {api.export(policy, flags.export)}")
    if flags.scorecard:
        print(api.scorecard_table(api.scorecard(policy, out, quick=flags.quick, **scoring)))
        print(f"Wrote {out / 'scorecard.json'} and {out / 'scorecard.png'}")
    elif flags.play:
        api.play(policy, flags.port)
    elif flags.export is None:
        api.videos(policy, out, flags.gait, flags.terrain)
    return 0


def _fit_actuator(arguments: Sequence[str]) -> int:
    parser = _Parser(description="Fits an actuator net to the log of one joint.", allow_abbrev=False)
    parser.add_argument(
        "log", help="a CSV file with the columns time, target, position, velocity and torque, in SI units"
    )
    parser.add_argument("--out", default="actuator.npz", help="the net; its plot goes beside it (default: %(default)s)")
    flags = parser.parse_args(arguments)
    from mjx_loco import api

    print(api.fit_actuator(flags.log, flags.out).summary())
    print(f"Wrote {flags.out} and {Path(flags.out).with_suffix('.png')}")
    return 0


def fit_actuator(arguments: Sequence[str] | None = None) -> int:
    return _guarded(_fit_actuator, arguments)


def train(arguments: Sequence[str] | None = None) -> int:
    return _guarded(_train, arguments)


def evaluate(arguments: Sequence[str] | None = None) -> int:
    return _guarded(_evaluate, arguments)
