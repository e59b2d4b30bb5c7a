"""What passes between a robot's transport and the state machine. Joints are in the order of the policy's names."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np


class Refusal(Exception):
    """Something that the user can put right. The message names the cause."""


class Request(NamedTuple):
    """What the operator asks for."""

    actions: tuple[str, ...] = ()  # newly pressed: up, policy, down, damp, gait, higher, lower or choose
    sticks: tuple[float, ...] = (0.0, 0.0, 0.0)  # from -1 to 1: forward, left, and turning left


class Reading(NamedTuple):
    stamp: float  # s on the robot's own clock, whatever its origin
    gyro: np.ndarray  # rad/s; x forward, y left, z up
    gravity: np.ndarray  # unit vector in the body frame; (0, 0, -1) when level
    joint_pos: np.ndarray  # rad
    joint_vel: np.ndarray  # rad/s
    torque: np.ndarray = np.zeros(12)  # N·m, as the motors estimate it
    foot_contact: np.ndarray = np.zeros(4)  # 1 or 0 for FR, FL, RR, RL; most policies do not read it
    temperature: float = 0.0  # °C of the hottest motor
    battery: float = 100.0  # %


class JointCommand(NamedTuple):
    """torque = kp · (target − angle) − kd · speed, with each of shape (12,)"""

    target: np.ndarray
    kp: np.ndarray
    kd: np.ndarray


class Transport(Protocol):
    """Another robot is another such class."""

    folded: np.ndarray  # the pose from which it rises

    def take_over(self) -> None:
        """Returns once nothing else drives the motors."""

    def read(self) -> Reading | None:
        """The newest, if one has come since the last call."""

    def request(self, now: float) -> Request | None:
        """None while the remote is lost."""

    def send(self, joints: JointCommand) -> None: ...
