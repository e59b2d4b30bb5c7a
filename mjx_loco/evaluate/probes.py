"""The scorecard's kinds of trial. Each function sets one up and says how to judge it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mjx_loco.evaluate import footfalls
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.policy import Policy
from mjx_loco.evaluate.trials import Record, Trial, changed, varied
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import GRAVITY, LEFT
from mjx_loco.task.commands import frequency_for
from mjx_loco.task.randomization import SLOPE_GRIP

SPEED = 0.5  # m/s
TREADS = (0.26, 0.32)
Verdict = dict[str, Any]


class Probe(NamedTuple):
    trial: Trial
    judge: Callable[[Record], Verdict]


def steps(seconds: float) -> int:
    return round(seconds / CONTROL_DT)


def _held(command: np.ndarray, seconds: float) -> np.ndarray:
    return np.tile(command, (steps(seconds), 1))


def _in_gait(measured: str, commanded: str | None) -> bool:
    return commanded is None or measured == commanded


def _joint_limit_share(policy: Policy, record: Record) -> float:
    low, high = policy.robot.joint_limits.T
    return float(((record.qpos[:, 7:] <= low) | (record.qpos[:, 7:] >= high)).any(axis=1).mean())


def crossing(
    policy: Policy,
    gait: str | None,
    rng: np.random.Generator,
    kind: str,
    size: float,
    treads: tuple[float, float] = TREADS,
    slant: float = 0.0,
    backwards: bool = False,
    speed: float = SPEED,
) -> Probe:
    """Cross an obstacle within twice the nominal time, the trunk never touching the ground."""
    course = Course(kind, size, rng.uniform(*treads), int(rng.integers(2**31)))
    least = max(0.8, np.tan(np.radians(size)) + SLOPE_GRIP) if kind.startswith("slope") else 0.5
    conditions = varied(policy.robot, rng, least)
    x, y, yaw = conditions.start
    heading, hind = slant + np.pi * backwards, np.abs(policy.robot.link_offsets[0, :, 0]).max()
    nominal = (course.length + hind - x) / np.cos(slant) / speed
    commands = _held(policy.command(gait, vx=-speed if backwards else speed), 2 * nominal)
    trial = Trial(course, conditions, commands, heading, finish=course.length)

    def judge(record: Record) -> Verdict:
        finished = not record.fell and bool(record.feet[-1, :, 0].min() > course.length)
        on = record.during(np.s_[np.argmax(record.feet[..., 0].max(axis=1) > 0) :])
        measured = footfalls.main_gait(on.footfalls)
        verdict = {"finished": finished, "in_gait": finished and _in_gait(measured, gait), "fell": record.fell}
        if not finished:
            return verdict
        return verdict | {
            "gait": measured,
            "power_w": on.power.mean(),
            "peak_torque_nm": on.torque.max(),
            "leg_contact_share": on.leg_contact.mean(),
            "joint_limit_share": _joint_limit_share(policy, on),
            "trunk_acceleration_ms2": np.sqrt(np.mean(np.sum(np.diff(on.qpos[:, :3], 2, axis=0) ** 2, 1)))
            / CONTROL_DT**2,
            "target_jerk_rad": np.sqrt(np.mean(np.diff(on.targets, 2, axis=0) ** 2)),
        }

    return Probe(changed(trial, start=(x, y - np.tan(slant) * (course.length / 2 - x), yaw + heading)), judge)


def _measured(policy: Policy, name: str, record: Record) -> float:
    """The value that the robot shows of a command, over whole cycles."""
    cycles = footfalls.cycles(record.footfalls)
    if name == "step_frequency":
        return footfalls.step_frequency(record.footfalls)
    if name == "step_height":
        peaks = [record.feet[cycle.start : cycle.end, :, 2].max(axis=0) - policy.robot.foot_radius for cycle in cycles]
        return float(np.mean(peaks)) if cycles else 0.0
    record = record.during(np.s_[cycles[0].start : cycles[-1].end]) if cycles else record
    sideways = np.stack([-np.sin(record.heading), np.cos(record.heading)], axis=-1)
    series = {
        "vx": record.velocity[:, 0],
        "vy": record.velocity[:, 1],
        "yaw_rate": record.gyro[:, 2],
        "body_height": record.qpos[:, 2],
        "body_pitch": Rotation.from_quat(record.qpos[:, 3:7], scalar_first=True).as_euler("ZYX")[:, 1],
        "stance_width": np.einsum("tfi,ti,f->t", record.feet[..., :2], sideways, LEFT / 2),
    }
    return float(series[name].mean())


def tracking(policy: Policy, gait: str | None, rng: np.random.Generator, name: str, value: float) -> Probe:
    """Hold one command at a value for 4 s on flat ground, and measure the last 2.5 s."""
    values = {name: value} if name in ("vx", "vy", "yaw_rate") else {"vx": SPEED, name: value}

    def judge(record: Record) -> Verdict:
        if record.fell:
            return {"fell": True, "gait": footfalls.NONE}
        steady = record.during(np.s_[steps(1.5) :])
        measured = _measured(policy, name, steady)
        return {
            "fell": False,
            "gait": footfalls.main_gait(steady.footfalls),
            "measured": measured,
            "error": abs(measured - value),
        }

    return Probe(Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, **values), 4)), judge)


def economy(policy: Policy, gait: str | None, rng: np.random.Generator) -> Probe:
    """Walk on flat ground with the default commands."""
    trial = Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, vx=SPEED), 5), heading=0.0)

    def judge(record: Record) -> Verdict:
        if record.fell:
            return {"fell": True}
        steady = record.during(np.s_[steps(1.5) :])
        weight, speed = (policy.robot.mass + trial.conditions.payload) * GRAVITY, _measured(policy, "vx", steady)
        return {
            "fell": False,
            "gait": footfalls.main_gait(steady.footfalls),
            "speed_ms": speed,
            "power_w": steady.power.mean(),
            "peak_torque_nm": steady.torque.max(),
            "leg_contact_share": steady.leg_contact.mean(),
            "joint_limit_share": _joint_limit_share(policy, steady),
        } | ({"cost_of_transport": steady.power.mean() / (weight * speed)} if speed > SPEED / 10 else {})

    return Probe(trial, judge)


def sprint(policy: Policy, gait: str | None, rng: np.random.Generator) -> Probe:
    """Speed up to the largest command. The result is the best second in the gait that was not followed by a fall."""
    commands, second = policy.config.commands, steps(1)
    top = policy.description["command_ranges"][policy.description["command_names"].index("vx")][1]
    vx = np.minimum(np.linspace(0, 4 / 3, 8 * second), 1) * top
    script = policy.command(gait, vx=vx, step_frequency=frequency_for(commands, vx, commands.default.step_frequency))

    def judge(record: Record) -> Verdict:
        last = len(record.qpos) - second * (1 + record.fell)
        windows = (record.during(np.s_[start : start + second]) for start in range(0, last + 1, 5))
        speeds = [w.velocity[:, 0].mean() for w in windows if _in_gait(footfalls.main_gait(w.footfalls), gait)]
        return {"fell": record.fell, "speed_ms": max([0.0, *speeds])}

    return Probe(Trial(Course(), varied(policy.robot, rng, 0.8), script, heading=0.0), judge)


def gait_change(policy: Policy, gait: str, rng: np.random.Generator, before: str) -> Probe:
    """Switch gait while moving. The change is over when the last cycle of another gait ends."""
    first = _held(policy.command(before, vx=SPEED), rng.uniform(1.5, 2))
    script = np.concatenate([first, _held(policy.command(gait, vx=SPEED), 3)])

    def judge(record: Record) -> Verdict:
        cycles = footfalls.cycles(record.footfalls)
        done = not record.fell and [cycle.gait for cycle in cycles[-2:]] == [gait] * 2
        last_other = max([len(first)] + [cycle.end for cycle in cycles if cycle.gait != gait])
        return {"fell": record.fell, "changed": done} | (
            {"seconds": (last_other - len(first)) * CONTROL_DT} if done else {}
        )

    return Probe(Trial(Course(), varied(policy.robot, rng), script, heading=0.0), judge)


def push(policy: Policy, gait: str | None, rng: np.random.Generator, speed: float) -> Probe:
    """A sudden change of the trunk's velocity, from any side, while walking."""
    angle, when = rng.uniform(0, 2 * np.pi), steps(rng.uniform(1, 1.5))
    script, kick = _held(policy.command(gait, vx=SPEED), 3.5), (when, speed * np.cos(angle), speed * np.sin(angle))
    trial = Trial(Course(), varied(policy.robot, rng), script, heading=0.0, push=kick)
    return Probe(trial, lambda record: {"survived": not record.fell})


def stand(policy: Policy, gait: str | None, rng: np.random.Generator, kind: str, size: float) -> Probe:
    """Walk a metre onto the ground, stop, settle for 1.5 s, and then keep still for 4 s."""
    conditions = varied(policy.robot, rng, 0.8)
    walk = _held(policy.command(gait, vx=SPEED), (1 - conditions.start[0]) / SPEED)
    script = np.concatenate([walk, _held(policy.command(gait), 5.5)])

    def judge(record: Record) -> Verdict:
        if record.fell or (kind != "flat" and record.feet[-1, :, 0].min() < 0):
            return {"stood": False}
        still = record.during(np.s_[-steps(4) :])
        drift = np.linalg.norm(still.qpos[:, :2] - still.qpos[0, :2], axis=1).max()
        return {
            "stood": True,
            "drift_m": drift,
            "foot_travel_m": np.linalg.norm(still.feet - still.feet[0], axis=2).max(),
        }

    return Probe(Trial(Course(kind, size, rng.uniform(*TREADS)), conditions, script, heading=0.0), judge)
