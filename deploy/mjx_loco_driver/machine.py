"""The one state machine: damping → folded → standing → policy, and back through stopping and lying."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

import numpy as np

from mjx_loco_driver.interface import JointCommand, Reading, Request
from mjx_loco_driver.policy import Policy
from mjx_loco_driver.watchdog import Watchdog

SECONDS = {"folded": 1.0, "standing": 1.5, "policy": 0.6, "stopping": 1.5, "lying": 2.0}  # that each takes to settle
_NEXT = {("damping", "up"): "folded", ("folded", "up"): "standing", ("standing", "policy"): "policy"}
_DOWN = {"folded": "lying", "standing": "lying", "policy": "stopping"}
_THEN = {"stopping": "lying", "lying": "damping"}
# Times the policy's gains. On a Go2 these give kp 60 and kd 4 to rise on, and Unitree's own kd of 3 for damping.
_STIFF_KP, _STIFF_KD, _DAMPING_KD = 3, 8, 6


class Driver:
    def __init__(self, policy: Policy, folded: np.ndarray, say: Callable[[str], None] = print) -> None:
        self.policy, self.say, info = policy, say, policy.info
        self.limits, self.torque_limits = np.array(info["joint_limits"]), np.array(info["torque_limits"])
        self.poses = {"folded": folded, "standing": np.array(info["default_pose"]), "lying": folded}
        self._moves = np.isin(list(policy.ranges), ("vx", "vy", "yaw_rate"))
        self.watchdog = Watchdog(self.limits)
        self.mode, self.cause, self._since = "damping", "", 0.0
        self.joints = self._start = self._gains(self.poses["standing"], 0, _DAMPING_KD)

    def step(self, now: float, reading: Reading | None, request: Request | None, command: np.ndarray) -> JointCommand:
        """Call this every `control_dt`, with `now` from a steady clock, and None for what has not come."""
        fault = self.watchdog.fault(now, reading)
        warning = self.watchdog.warning() or "the remote is lost" * (request is None)
        actions = request.actions if request else ()
        if fault or "damp" in actions:
            self.damp(fault or "asked to")
        elif warning or "down" in actions:
            self.lie_down(now, warning or "asked to")
        if fault or warning:
            if "up" in actions:
                self.say(f"It cannot rise: {fault or warning}.")
        elif self._share(now) == 1 and not {"damp", "down"} & set(actions):
            for action in actions[:1]:
                self._enter(now, _NEXT.get((self.mode, action), self.mode))
        if self._share(now) == 1:
            self._enter(now, _THEN.get(self.mode, self.mode), self.cause)
        wanted = self._wanted(now, command)
        if not np.isfinite(np.array(wanted)).all():
            return self.damp("the policy's output is not finite")
        self.joints = self._limited(wanted)
        return self.joints

    def rehearse(self, now: float, command: np.ndarray) -> None:
        """Takes a step on a copy, which brings the code and the weights into the processor's caches."""
        twin = copy(self)  # shallow copies do, since no part changes an array in place
        twin.policy, twin.watchdog, twin.say = copy(self.policy), copy(self.watchdog), lambda _: None
        twin.step(now, self.watchdog.reading, Request(), command)

    def damp(self, cause: str) -> JointCommand:
        self._enter(0.0, "damping", cause)
        self.joints = self._limited(self._gains(self.joints.target, 0, _DAMPING_KD))
        return self.joints

    def lie_down(self, now: float, cause: str) -> None:
        self._enter(now, _DOWN.get(self.mode, self.mode), cause)

    def _enter(self, now: float, mode: str, cause: str = "") -> None:
        if mode == self.mode:
            return
        self.say(f"{mode.capitalize()}{': ' + cause if cause else ''}.")
        if mode == "policy":
            self.policy.reset()
        # A ramp starts from the last command, so that the torque does not jump; or after damping, from the joints.
        reading = self.watchdog.reading
        self._start = (
            self.joints._replace(target=reading.joint_pos) if reading and self.mode == "damping" else self.joints
        )
        self.mode, self.cause, self._since = mode, cause, now

    def _share(self, now: float) -> float:
        return float(np.clip((now - self._since) / SECONDS[self.mode], 0, 1)) if self.mode in SECONDS else 1.0

    def _gains(self, target: np.ndarray, kp: float, kd: float) -> JointCommand:
        return JointCommand(target, np.full(12, kp * self.policy.info["kp"]), np.full(12, kd * self.policy.info["kd"]))

    def _wanted(self, now: float, command: np.ndarray) -> JointCommand:
        share, reading = self._share(now), self.watchdog.reading
        if self.mode == "damping" or reading is None:
            return self._gains(self.joints.target, 0, _DAMPING_KD)
        if self.mode in self.poses:
            end = self._gains(self.poses[self.mode], _STIFF_KP, _STIFF_KD)
        else:
            still = self.mode == "stopping" or share < 1
            end = self._gains(self.policy(reading, np.where(self._moves, 0, command) if still else command), 1, 1)
        share = 1.0 if self.mode == "stopping" else share
        return JointCommand(*(start + share * (goal - start) for start, goal in zip(self._start, end)))

    def _limited(self, joints: JointCommand) -> JointCommand:
        """Targets within the joints' limits, and gains lowered wherever they would ask more than a motor has."""
        target, reading = np.clip(joints.target, *self.limits.T), self.watchdog.reading
        if reading is None:
            return joints._replace(target=target)
        torque = joints.kp * (target - reading.joint_pos) - joints.kd * reading.joint_vel
        factor = self.torque_limits / np.maximum(np.abs(torque), self.torque_limits)
        return JointCommand(target, factor * joints.kp, factor * joints.kd)
