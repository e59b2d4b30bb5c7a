"""Finds the joint angles at which a leg stands."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from mjx_loco.sim.robot import KNEES


class Leg(NamedTuple):
    """At zero joint angles, in the trunk's frame."""

    anchors: np.ndarray  # (3, 3)
    axes: np.ndarray  # (3, 3)
    foot: np.ndarray  # (3,)
    limits: np.ndarray  # (3, 2)

    def points(self, angles: np.ndarray) -> np.ndarray:
        """The thigh's joint, the knee and the foot."""
        turns = Rotation.from_rotvec(self.axes * angles[:, None]).as_matrix()
        points = np.vstack([self.anchors, self.foot])
        for joint in (2, 1, 0):
            points[joint + 1 :] = (points[joint + 1 :] - self.anchors[joint]) @ turns[joint].T + self.anchors[joint]
        return points[1:]

    def knee_side(self, angles: np.ndarray) -> str:
        """By the way that the knee bends, wherever the thigh points. A straight leg has no side."""
        thigh, calf = np.diff(self.points(angles), axis=0)
        bend = np.cross(thigh, calf)[1] / np.linalg.norm(thigh) / np.linalg.norm(calf)
        return "" if abs(bend) < 0.15 else "backward" if bend < 0 else "forward"

    def standing(self, side: str, depth: float, scale: float) -> np.ndarray | None:
        """Angles that put the foot `depth` below the trunk's origin with the knee to that side, if there are any."""
        x, y = self.anchors[1, 0], self.foot[1]
        # As on a Go1, the foot lies a little towards its knee, most where that lengthens the stance.
        lead = KNEES[side] * (0.077 if KNEES[side] * x > 0 else 0.016)
        target = np.array([x + lead * scale, y + np.sign(y) * 0.03 * scale, -depth])
        # Of ranges that span several turns, only the turn nearest zero is where a real leg stands.
        low, high = self.limits.T
        middle = np.clip(0, np.minimum(low + np.pi, high - np.pi), np.maximum(low + np.pi, high - np.pi))
        low, high = np.maximum(low, middle - np.pi), np.minimum(high, middle + np.pi)
        found = []
        for shares in product((0.5,), (0.3, 0.7), (0.25, 0.75)):
            start = low + np.array(shares) * (high - low)
            fit = least_squares(lambda angles: self.points(angles)[2] - target, start, bounds=(low, high))
            if np.abs(fit.fun).max() < 1e-3 * scale and self.knee_side(fit.x) == side:
                found.append(fit.x)
        return min(found, key=lambda angles: np.abs(angles) @ (3, 1, 1), default=None)
