"""The driver's command, and its real-time loop."""

from __future__ import annotations

import argparse
import csv
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TextIO

import numpy as np

from mjx_loco_driver import controls
from mjx_loco_driver.interface import Refusal, Request, Transport
from mjx_loco_driver.machine import Driver
from mjx_loco_driver.policy import Policy

_FAREWELL = 25  # damping commands on the way out, since the robot may hold the last one that it gets
_HEAD_START = 0.005  # s; after a sleep the processor's caches are cold, and a step takes four times as long
_PRIORITY = 40  # below the kernel's interrupt threads, which carry the network
_COLUMNS = ("target", "position", "velocity", "torque", "kp", "kd")


def say(message: str) -> None:
    with suppress(OSError):  # the terminal may have gone, and the robot must still lie down
        os.write(2, f"{message}\n".encode())


def ticks(period: float, rehearse: Callable[[], None] = lambda: None) -> Iterator[float]:
    due = time.monotonic()
    while True:
        yield time.monotonic()
        due = max(due + period, time.monotonic())  # a missed step is not made up for
        time.sleep(max(due - _HEAD_START - time.monotonic(), 0))
        while (left := due - time.monotonic()) > 0:
            if left > _HEAD_START / 4:
                rehearse()


def take_priority() -> None:
    """Any other program could otherwise take the processor in the middle of a step. It affects this thread alone."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))
    except (PermissionError, AttributeError):
        say(f"Running at normal priority, so steps may be late. On Linux, `ulimit -r {_PRIORITY}` allows real time.")


def heading(policy: Policy) -> list[str]:
    sensors = [f"{name}_{axis}" for name in ("gyro", "gravity") for axis in "xyz"]
    joints = [f"{joint}.{name}" for name in _COLUMNS for joint in policy.info["joint_names"]]
    return ["time", "mode", "step_ms", *policy.ranges, *sensors, *joints]


def run(
    robot: Transport, driver: Driver, operator: controls.Operator, asks: Callable[[float], Any], log: TextIO
) -> None:
    """Until a signal, on which the robot lies down; a second one damps at once. Every way out ends in damping."""
    signals, rows, period, began = [], csv.writer(log), driver.policy.info["control_dt"], time.monotonic()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(signal.Signals(number).name))
    rows.writerow(heading(driver.policy))
    gc.freeze()  # so that a full collection, which would miss a step, has little to look at
    cause = "asked to"

    def rehearse() -> None:
        driver.rehearse(time.monotonic(), operator.command(None))

    try:
        for now in ticks(period, rehearse):
            reading, request, before = robot.read(), asks(now), driver.joints
            if signals:
                driver.lie_down(now, signals[0])
                if driver.mode == "damping" or len(signals) > 1:
                    break
                request = Request(tuple(action for action in (request or Request()).actions if action == "damp"))
            command = operator.command(request)
            robot.send(driver.step(now, reading, request, command))
            if reading:  # each row has the command that was in force when its sensors were read
                joints = (before.target, reading.joint_pos, reading.joint_vel, reading.torque, before.kp, before.kd)
                values = np.hstack([1e3 * (time.monotonic() - now), command, reading.gyro, reading.gravity, *joints])
                rows.writerow([f"{now - began:.4f}", driver.mode, *(f"{x:.5g}" for x in values)])
    except BaseException as error:
        cause = repr(error)
        raise
    finally:
        for _ in zip(range(_FAREWELL), ticks(period / 2)):
            robot.send(driver.damp(cause))


def show(robot: Transport, names: Sequence[str]) -> None:
    """Until Ctrl-C."""
    for now in ticks(0.2):
        reading, request = robot.read(), robot.request(now)
        lines = ["No new state."]
        if reading:
            lines = [
                f"{name:<16}{x:8.3f} rad {v:8.2f} rad/s"
                for name, x, v in zip(names, reading.joint_pos, reading.joint_vel)
            ]
            lines += [
                f"{name:<16}" + "".join(f"{x:8.3f}" for x in getattr(reading, name)) for name in ("gravity", "gyro")
            ]
            lines.append(f"battery {reading.battery:.0f}%, hottest motor {reading.temperature:.0f} °C")
            lines.append(
                "sticks: forward {:.2f}, left {:.2f}, turn {:.2f}".format(*request.sticks) if request else "no remote"
            )
        print("\033[H\033[J" * sys.stdout.isatty() + "\n".join(lines), flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Runs an exported policy on a Unitree Go2.", allow_abbrev=False)
    parser.add_argument("policy", help="the exported .onnx file")
    parser.add_argument("--interface", required=True, help="the network interface that leads to the robot")
    parser.add_argument(
        "--domain", type=int, default=0, help="DDS domain: 0 for a robot, and another for a simulated one"
    )
    parser.add_argument("--dry_run", action="store_true", help="send nothing, and show the sensors")
    parser.add_argument("--keys", action="store_true", help="drive from the keyboard; L2+B on the remote still damps")
    parser.add_argument("--speed", type=float, default=1.0, help="m/s at a full stick (default: %(default)s)")
    parser.add_argument("--log", default=time.strftime("go2-%Y%m%d-%H%M%S.csv"), help="a new file for every step")
    flags = parser.parse_args(arguments)
    try:
        _start(flags)
    except (Refusal, OSError, ImportError) as error:
        say(f"error: {error}" + (". Run: pip install cyclonedds" if isinstance(error, ImportError) else ""))
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _start(flags: argparse.Namespace) -> None:
    from mjx_loco_driver import go2  # needs cyclonedds, which --help does not

    log_file = os.path.expanduser(flags.log)
    if not 0 < flags.speed <= 5 or os.path.exists(log_file):
        raise Refusal(f"--speed must be above 0 and at most 5, and the log {flags.log} must not exist yet.")
    policy = Policy(os.path.expanduser(flags.policy))
    robot = go2.Go2(policy, flags.interface, flags.domain)
    if flags.dry_run:
        return show(robot, policy.info["joint_names"])
    with ExitStack() as stack:
        log = stack.enter_context(open(log_file, "x", buffering=1, newline="", encoding="utf-8"))
        keys = stack.enter_context(controls.keys()) if flags.keys else None

        def asks(now: float) -> Request | None:
            remote = robot.request(now)
            return keys.request(now) if keys and not (remote and "damp" in remote.actions) else remote

        robot.take_over()
        say(f"Ready, in damping. {controls.KEYS_HELP if keys else go2.REMOTE_HELP}. Logging to {flags.log}.")
        take_priority()
        run(robot, Driver(policy, robot.folded, say), controls.Operator(policy, flags.speed, say), asks, log)
