"""The scorecard's kinds of trial. Each function sets one up and says how to judge it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mjx_loco.evaluate import footfalls
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.crossings import SPEED, Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Conditions, Record, Trial, changed, steps, varied
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import GRAVITY, LEFT
from mjx_loco.task.commands import THETA, VELOCITY
from mjx_loco.task.randomization import SLOPE_GRIP

TREADS = (0.26, 0.32)
Verdict = dict[str, Any]


class Probe(NamedTuple):
    trial: Trial
    judge: Callable[[Record], Verdict]


def _held(command: np.ndarray, seconds: float) -> np.ndarray:
    return np.tile(command, (steps(seconds), 1))


def _in_gait(measured: str, commanded: str | None) -> bool:
    return commanded is None or measured == commanded


def _joint_limit_share(policy: ExportedPolicy, record: Record) -> float:
    low, high = policy.robot.joint_limits.T
    return float(((record.qpos[:, 7:] <= low) | (record.qpos[:, 7:] >= high)).any(axis=1).mean())


def crossing(
    policy: ExportedPolicy,
    gait: str | None,
    rng: np.random.Generator,
    asked: Crossing,
    treads: tuple[float, float] = TREADS,
    slant: float = 0.0,
) -> Probe:
    """Cross an obstacle within twice the nominal time, the trunk never touching the ground."""
    course = asked.course(tread=rng.uniform(*treads), seed=int(rng.integers(2**31)))
    least = max(0.8, np.tan(np.radians(course.size)) + SLOPE_GRIP) if course.kind.startswith("slope") else 0.5
    trial = asked.trial(policy, gait, course, varied(policy.robot, rng, least), slant)

    def judge(record: Record) -> Verdict:
        finished = not record.fell and bool(record.feet[-1, :, 0].min() > course.length)
        on = record.during(np.s_[np.argmax(record.feet[..., 0].max(axis=1) > 0) :])
        measured = footfalls.main_gait(on.footfalls, policy.patterns)
        verdict = {"finished": finished, "in_gait": finished and _in_gait(measured, gait), "fell": record.fell}
        if not finished:
            return verdict
        return verdict | {
            "gait": measured,
            "power_w": on.power.mean(),
            "joules_per_m": on.power.sum() * CONTROL_DT / np.ptp(on.qpos[:, 0]),
            "roll_pitch_rate": np.sqrt(np.mean(np.sum(on.gyro[:, :2] ** 2, axis=1))),
            "peak_torque_nm": on.torque.max(),
            "leg_contact_share": on.leg_contact.mean(),
            "joint_limit_share": _joint_limit_share(policy, on),
            "trunk_acceleration_ms2": np.sqrt(np.mean(np.sum(np.diff(on.qpos[:, :3], 2, axis=0) ** 2, 1)))
            / CONTROL_DT**2,
            "target_jerk_rad": np.sqrt(np.mean(np.diff(on.targets, 2, axis=0) ** 2)),
        }

    return Probe(trial, judge)


def _measured(policy: ExportedPolicy, name: str, record: Record) -> float:
    """The value that the robot shows of a command, over whole cycles."""
    cycles = footfalls.cycles(record.footfalls, policy.patterns)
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
        "duty": record.footfalls,
        "body_pitch": Rotation.from_quat(record.qpos[:, 3:7], scalar_first=True).as_euler("ZYX")[:, 1],
        "stance_width": np.einsum("tfi,ti,f->t", record.feet[..., :2], sideways, LEFT / 2),
    }
    return float(series[name].mean())


def tracking(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator, name: str, value: float) -> Probe:
    """Hold one command at a value for 4 s on flat ground, and measure the last 2.5 s."""
    values = {name: value} if name in VELOCITY else {"vx": SPEED, name: value}

    def judge(record: Record) -> Verdict:
        if record.fell:
            return {"fell": True, "gait": footfalls.NONE}
        steady = record.during(np.s_[steps(1.5) :])
        measured = _measured(policy, name, steady)
        return {
            "fell": False,
            "gait": footfalls.main_gait(steady.footfalls, policy.patterns),
            "measured": measured,
            "error": abs(measured - value),
        }

    return Probe(Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, **values), 4)), judge)


def economy(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator, vx: float = SPEED) -> Probe:
    """Walk on flat ground with the default commands."""
    trial = Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, vx=vx), 5), heading=0.0)

    def judge(record: Record) -> Verdict:
        if record.fell:
            return {"fell": True}
        steady = record.during(np.s_[steps(1.5) :])
        weight, speed = (policy.robot.mass + trial.conditions.payload) * GRAVITY, _measured(policy, "vx", steady)
        per_metre = steady.power.mean() / max(speed, 1e-6)
        return {
            "fell": False,
            "gait": footfalls.main_gait(steady.footfalls, policy.patterns),
            "speed_ms": speed,
            "power_w": steady.power.mean(),
            "peak_torque_nm": steady.torque.max(),
            "leg_contact_share": steady.leg_contact.mean(),
            "joint_limit_share": _joint_limit_share(policy, steady),
        } | ({"joules_per_m": per_metre, "cost_of_transport": per_metre / weight} if speed > vx / 10 else {})

    return Probe(trial, judge)


def sprint(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator) -> Probe:
    """Speed up to the largest command. The result is the best second in the gait that was not followed by a fall."""
    second = steps(1)
    script = policy.command(gait, vx=np.minimum(np.linspace(0, 4 / 3, 8 * second), 1) * policy.ranges["vx"][1])

    def judge(record: Record) -> Verdict:
        last = len(record.qpos) - second * (1 + record.fell)
        windows = (record.during(np.s_[start : start + second]) for start in range(0, last + 1, 5))
        speeds = [
            w.velocity[:, 0].mean()
            for w in windows
            if _in_gait(footfalls.main_gait(w.footfalls, policy.patterns), gait)
        ]
        return {"fell": record.fell, "speed_ms": max([0.0, *speeds])}

    return Probe(Trial(Course(), varied(policy.robot, rng, 0.8), script, heading=0.0), judge)


def gait_change(policy: ExportedPolicy, gait: str, rng: np.random.Generator, before: str) -> Probe:
    """Switch gait while moving. The change is over when the last cycle of another gait ends."""
    first = _held(policy.command(before, vx=SPEED), rng.uniform(1.5, 2))
    script = np.concatenate([first, _held(policy.command(gait, vx=SPEED), 3)])

    def judge(record: Record) -> Verdict:
        cycles = footfalls.cycles(record.footfalls, policy.patterns)
        done = not record.fell and [cycle.gait for cycle in cycles[-2:]] == [gait] * 2
        last_other = max([len(first)] + [cycle.end for cycle in cycles if cycle.gait != gait])
        return {"fell": record.fell, "changed": done} | (
            {"seconds": (last_other - len(first)) * CONTROL_DT} if done else {}
        )

    return Probe(Trial(Course(), varied(policy.robot, rng), script, heading=0.0), judge)


def push(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator, speed: float) -> Probe:
    """A sudden change of the trunk's velocity, from any side, while walking."""
    angle, when = rng.uniform(0, 2 * np.pi), steps(rng.uniform(1, 1.5))
    script, kick = _held(policy.command(gait, vx=SPEED), 3.5), (when, speed * np.cos(angle), speed * np.sin(angle))
    trial = Trial(Course(), varied(policy.robot, rng), script, heading=0.0, push=kick)
    return Probe(trial, lambda record: {"survived": not record.fell})


def stand(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator, kind: str, size: float) -> Probe:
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


def dropped(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator, height: float) -> Probe:
    """Start 2 cm in the air, told to stand at a height. The error is of the last of 3 s."""
    trial = Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, body_height=height), 3))
    return Probe(changed(trial, drop=0.02), lambda record: {"error": abs(record.qpos[-steps(1) :, 2].mean() - height)})


def heading_drift(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator) -> Probe:
    """Walk for 20 s, unsteered, with encoders that are off by up to 0.03 rad."""
    trial = Trial(Course(), varied(policy.robot, rng), _held(policy.command(gait, vx=SPEED), 20))

    def judge(record: Record) -> Verdict:
        turned = np.unwrap(record.heading)[-1] - trial.conditions.start[2]
        return {"fell": record.fell, "degrees": abs(np.degrees(turned))}

    return Probe(changed(trial, joint_offset=0.03), judge)


def any_command(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator) -> Probe:
    """Three commands of 2 s each, with every value drawn from its whole range."""
    ranges = {name: ends for name, ends in policy.ranges.items() if name not in THETA}
    drawn = ({name: rng.uniform(low, high) for name, (low, high) in ranges.items()} for _ in range(3))
    return _survival(varied(policy.robot, rng, 0.8), [_held(policy.command(gait, **values), 2) for values in drawn])


def sudden_stop(policy: ExportedPolicy, gait: str | None, rng: np.random.Generator) -> Probe:
    """A zero command after a second or so at top speed."""
    top = policy.ranges["vx"][1]
    rising = policy.command(gait, vx=np.linspace(0, top, steps(2)))
    script = [rising, _held(policy.command(gait, vx=top), rng.uniform(1, 1.5)), _held(policy.command(gait), 2)]
    return _survival(varied(policy.robot, rng, 0.8), script)


def _survival(conditions: Conditions, script: list[np.ndarray]) -> Probe:
    return Probe(Trial(Course(), conditions, np.concatenate(script)), lambda record: {"fell": record.fell})
