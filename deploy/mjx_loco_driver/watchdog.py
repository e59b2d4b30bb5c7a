"""Decides whether the sensors can be trusted. It reads time only from the driver's own clock."""

from __future__ import annotations

import numpy as np

from mjx_loco_driver.interface import Reading

MAX_AGE = 0.05  # s
MAX_TILT = np.radians(60)
MAX_SPEED, MAX_TURN = 60.0, 35.0  # rad/s, of a joint and of the trunk
MAX_TEMPERATURE, LEAST_BATTERY = 80.0, 10.0  # °C, %
_OVERRUN = 0.35  # rad by which a joint can read past its limit
_FROZEN = 0.3  # s for which no moving robot's sensors stay exactly the same
_DRIFT = 0.01  # the share by which the two clocks' rates may differ


class Watchdog:
    def __init__(self, joint_limits: np.ndarray) -> None:
        self._low, self._high = joint_limits.T
        self.reading: Reading | None = None  # the newest sound one
        self._arrived = self._changed = -np.inf
        self._offset = np.inf  # the least by which our clock has been ahead of the stamps, which is a prompt arrival
        self._late = 0.0

    def fault(self, now: float, reading: Reading | None) -> str:
        """Takes in a reading, if one has come, and says why the motors must go limp, if they must."""
        if reading is not None:
            if impossible := self._impossible(reading):
                return impossible
            if self.reading is None or reading.stamp > self.reading.stamp:  # not a repeat, nor one that was overtaken
                self._accept(now, reading)
        if self.reading is None or now - self._arrived > MAX_AGE:
            return "no new state has come from the robot for 50 ms"
        if self._late > MAX_AGE:
            return f"the robot's state is arriving {1e3 * self._late:.0f} ms late"
        if now - self._changed > _FROZEN:
            return "the sensors are frozen"
        return "the robot is tilted past 60°" if -self.reading.gravity[2] < np.cos(MAX_TILT) else ""

    def warning(self) -> str:
        """Why the robot must lie down, if it must."""
        if self.reading and self.reading.temperature > MAX_TEMPERATURE:
            return f"a motor is at {self.reading.temperature:.0f} °C"
        if self.reading and self.reading.battery < LEAST_BATTERY:
            return f"the battery is at {self.reading.battery:.0f}%"
        return ""

    def _impossible(self, reading: Reading) -> str:
        if not np.isfinite(np.hstack(reading)).all():
            return "a reading is not finite"
        if not np.any(reading.joint_pos):
            return "every joint reads zero"
        if ((reading.joint_pos < self._low - _OVERRUN) | (reading.joint_pos > self._high + _OVERRUN)).any():
            return "a joint reads far outside its range; angles must be in rad"
        if np.abs(reading.gravity).max() > 1.1 or abs(np.linalg.norm(reading.gravity) - 1) > 0.1:
            return "gravity is not a unit vector"
        if np.abs(reading.joint_vel).max() > MAX_SPEED or np.abs(reading.gyro).max() > MAX_TURN:
            return "a speed reads higher than the robot can move"
        return ""

    def _accept(self, now: float, reading: Reading) -> None:
        offset = now - reading.stamp
        self._offset = min(offset, self._offset + _DRIFT * min(now - self._arrived, 1.0))
        self._late = offset - self._offset
        if self.reading is None or not np.array_equal(np.hstack(reading[1:5]), np.hstack(self.reading[1:5])):
            self._changed = now
        self.reading, self._arrived = reading, now
