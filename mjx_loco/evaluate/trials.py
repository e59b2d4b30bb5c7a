"""Runs a policy through trials in the reference scene, many at once, and records what happens."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from mjx_loco.evaluate.courses import TIMESTEP, Course, reference_scene
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.sim import actuator
from mjx_loco.sim.actuator import CONTROL_DT, Drive, Motors
from mjx_loco.sim.robot import Robot
from mjx_loco.task.commands import steer
from mjx_loco.task.observations import SENSORS

_AT_ONCE = 400


def steps(seconds: float) -> int:
    return round(seconds / CONTROL_DT)


@dataclass(frozen=True)
class Conditions:
    friction: float = 0.9
    payload: float = 0.0  # kg
    latency: float = 0.01  # s
    strength: float = 1.0
    joint_friction: float = 1.0
    joint_offset: float = 0.0  # rad, ±, the encoders' error
    drop: float = 0.0  # m above the ground at the start
    start: tuple[float, float, float] = (-0.8, 0.0, 0.0)  # x, y and yaw
    seed: int = 0  # of the sensor noise


@dataclass(frozen=True, eq=False)
class Trial:
    course: Course
    conditions: Conditions
    commands: np.ndarray  # (steps, C); the trial lasts no longer than these
    heading: float | None = None  # rad; if given, the yaw-rate command steers to it
    finish: float = np.inf  # the trial ends when every foot is past this x
    push: tuple[int, float, float] = (-1, 0.0, 0.0)  # the step, and the change of velocity in m/s


class Record(NamedTuple):
    """One row for each control step, until the trial ended."""

    qpos: np.ndarray  # (T, 19)
    velocity: np.ndarray  # (T, 3) body frame
    gyro: np.ndarray  # (T, 3)
    heading: np.ndarray  # (T,)
    feet: np.ndarray  # (T, 4, 3) centres, world frame
    footfalls: np.ndarray  # (T, 4) bool
    command: np.ndarray  # (T, C)
    targets: np.ndarray  # (T, 12)
    clock: np.ndarray  # (T,) the policy's; for drawing, never for scoring
    power: np.ndarray  # (T,) Σ|τ·q̇|, W
    torque: np.ndarray  # (T,) the largest of any joint, N·m
    joint_torque: np.ndarray  # (T, 12) N·m, at the end of the step
    leg_contact: np.ndarray  # (T,) bool: a hip, thigh, shin or the head touched the ground
    fallen: np.ndarray  # (T,) bool: the trunk touched the ground, or the robot is upside down

    @property
    def fell(self) -> bool:
        return bool(self.fallen[-1])

    def during(self, steps: slice) -> "Record":
        return Record(*(column[steps] for column in self))


def trial_model(robot: Robot, trial: Trial) -> mujoco.MjSpec:
    spec = reference_scene(robot, trial.course, trial.conditions.friction)
    spec.body("trunk").mass += trial.conditions.payload
    for joint in spec.joints:
        joint.frictionloss *= trial.conditions.joint_friction
    return spec


def run_trials(policy: ExportedPolicy, trials: Sequence[Trial]) -> Iterator[tuple[int, Record]]:
    """Each trial's index and record, in no particular order. A record does not depend on the other trials."""
    alike = defaultdict(list)
    for index, trial in enumerate(trials):
        alike[trial.course.layout].append(index)
    for indices in alike.values():
        for start in range(0, len(indices), _AT_ONCE):
            chosen = indices[start : start + _AT_ONCE]
            yield from zip(chosen, _run_together(policy, [trials[i] for i in chosen]), strict=True)


class ReferenceSim:
    """Robots in reference scenes of one layout, each under its own policy state."""

    def __init__(self, policy: ExportedPolicy, trials: Sequence[Trial]) -> None:
        self.policy, robot, count = policy, policy.robot, len(trials)
        models = [trial_model(robot, trial).compile() for trial in trials]
        self.batch = Batch(models[0], count)
        self.batch.set_models(models)
        self.qpos, self.qvel, self._force, self._sensed = map(
            self.batch.bind, ("qpos", "qvel", "qfrc_applied", "sensordata")
        )
        height = robot.spawn_height()
        for qpos, trial in zip(self.qpos, trials, strict=True):
            x, y, yaw = trial.conditions.start
            qpos[:] = (
                x,
                y,
                trial.course.start_height + height + trial.conditions.drop,
                np.cos(yaw / 2),
                0,
                0,
                np.sin(yaw / 2),
                *robot.default_pose,
            )
        self._strength, self._latency = np.array([(t.conditions.strength, t.conditions.latency) for t in trials]).T[
            ..., None
        ]
        self._noise = [np.random.default_rng(trial.conditions.seed) for trial in trials]
        offsets = np.array([np.random.default_rng([t.conditions.seed, 1]).uniform(-1, 1, 12) for t in trials])
        self._offsets = offsets * np.array([[trial.conditions.joint_offset] for trial in trials])
        self._targets = np.tile(robot.default_pose, (3, count, 1))
        self._drive = Drive(robot, TIMESTEP)
        self._motor_past = np.tile(self._drive.at_rest, (count, 1, 1, 1))
        self._torque, self._foot_force = np.zeros((count, 12)), np.zeros((count, 4))
        self._state = np.zeros((count, policy.state_size), np.float32)

    def orientation(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rotation matrices and headings."""
        matrix = Rotation.from_quat(self.qpos[ids, 3:7], scalar_first=True).as_matrix()
        return matrix, np.arctan2(matrix[:, 1, 0], matrix[:, 0, 0])

    def _sensors(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        """Those that every robot has are noisy by the defaults, so that all policies are scored alike."""
        qpos, qvel, foot_force = self.qpos[ids], self.qvel[ids], self._foot_force[ids]
        true = qvel[:, 3:6], -self.orientation(ids)[0][:, 2], qpos[:, 7:] + self._offsets[ids], qvel[:, 6:]
        values = {name: (x, term.noise) for (name, term), x in zip(SENSORS.items(), true, strict=True)}
        for name, sensor in self.policy.own_sensors.items():
            values[name] = (
                np.asarray(sensor(qpos, qvel, self._torque[ids], foot_force)),
                self.policy.options[f"noise.{name}"],
            )
        ends = np.cumsum([x.shape[1] for x, _ in values.values()])
        noise = np.split(np.array([self._noise[i].random(ends[-1]) for i in ids]) * 2 - 1, ends[:-1], axis=1)
        sensed = {name: x + size * unit for (name, (x, size)), unit in zip(values.items(), noise, strict=True)}
        return sensed | {"foot_contact": foot_force > self.policy.robot.footfall_force}

    def step(self, ids: np.ndarray, command: np.ndarray) -> Record:
        """Advances some of the robots by a control step. The record has a row for each of them."""
        robot = self.policy.robot
        target, self._state[ids] = self.policy(**self._sensors(ids), command=command, state=self._state[ids])
        targets = self._targets[:, ids] = np.concatenate([target[None], self._targets[:2, ids]])

        motors = Motors(self._strength[ids], 1.0, 1.0, 1.0, self._offsets[ids], self._latency[ids])
        torques, speeds, readings = [], [], []
        for start in np.arange(round(CONTROL_DT / TIMESTEP)) * TIMESTEP:
            speeds.append(self.qvel[ids, 6:])
            delayed = actuator.delayed_target(targets, motors.latency, start, TIMESTEP)
            torque, self._motor_past[ids] = self._drive(
                motors, delayed, self.qpos[ids, 7:], speeds[-1], self._motor_past[ids]
            )
            torques.append(torque)
            self._force[ids, 6:] = torques[-1]
            self.batch.step(ids)
            readings.append(self._sensed[ids])
        sensed_mean = np.mean(readings, axis=0)
        feet, trunk, everything = sensed_mean[:, :16].reshape(-1, 4, 4), sensed_mean[:, 16], sensed_mean[:, 17]
        self._torque[ids] = np.mean(torques, axis=0)
        self._foot_force[ids] = -feet[..., 3]  # the sensor gives the force on the ground
        matrix, heading = self.orientation(ids)
        return Record(
            qpos=self.qpos[ids],
            velocity=np.einsum("nij,ni->nj", matrix, self.qvel[ids, :3]),
            gyro=self.qvel[ids, 3:6],
            heading=heading,
            feet=readings[-1][:, 18:].reshape(-1, 4, 3),
            footfalls=self._foot_force[ids] > robot.footfall_force,
            command=command,
            targets=target,
            clock=self._state[ids, 0],
            power=np.abs(np.multiply(torques, speeds)).sum(2).mean(0),
            torque=np.abs(torques).max((0, 2)),
            joint_torque=torques[-1],
            leg_contact=everything - trunk - feet[..., 0].sum(1) > 1e-6,
            fallen=(trunk > 0) | ~(matrix[:, 2, 2] > 0),
        )


def _run_together(policy: ExportedPolicy, trials: list[Trial]) -> list[Record]:
    sim, names = ReferenceSim(policy, trials), policy.names
    lengths, finish = np.array([len(t.commands) for t in trials]), np.array([t.finish for t in trials])
    wanted = np.array([np.nan if t.heading is None else t.heading for t in trials])
    pushes, travel = np.array([t.push for t in trials]), np.isin(names, ("vx", "vy"))
    ids, columns = np.arange(len(trials)), list[np.ndarray]()
    for step in range(lengths.max()):
        command = np.array([trials[i].commands[step] for i in ids])
        if "yaw_rate" in names:
            steered = np.isfinite(wanted[ids]) & command[:, travel].any(axis=1)
            command[steered, names.index("yaw_rate")] = steer(sim.orientation(ids)[1], wanted[ids])[steered]
        sim.qvel[:, :2] += pushes[:, 1:] * (pushes[:, :1] == step)
        row = sim.step(ids, command)
        columns = columns or [np.zeros((len(trials), lengths.max(), *x.shape[1:]), x.dtype) for x in row]
        for column, values in zip(columns, row, strict=True):
            column[ids, step] = values
        ended = row.fallen | (row.feet[..., 0].min(axis=1) > finish[ids]) | (lengths[ids] == step + 1)
        lengths[ids[ended]] = step + 1
        ids = ids[~ended]
        if not len(ids):
            break
    return [Record(*(column[i, :length] for column in columns)) for i, length in enumerate(lengths)]


def varied(robot: Robot, rng: np.random.Generator, least_friction: float = 0.5) -> Conditions:
    return Conditions(
        friction=rng.uniform(least_friction, 1.2),
        payload=rng.uniform(0, 1) * robot.size.mass,
        latency=rng.uniform(0, 0.02),
        start=(-rng.uniform(0.6, 0.9) * robot.size.length, rng.uniform(-0.2, 0.2), rng.uniform(-0.1, 0.1)),
        seed=int(rng.integers(2**31)),
    )


def changed(trial: Trial, **conditions: object) -> Trial:
    return dataclasses.replace(trial, conditions=dataclasses.replace(trial.conditions, **conditions))  # type: ignore[arg-type]
