"""A learned motor (Hwangbo et al. 2019): one 6→32→32→1 softsign net for all joints. It takes JAX or NumPy arrays."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjx_loco.errors import UserError

SHAPES = {"w1": (32, 6), "b1": (32,), "w2": (32, 32), "b2": (32,), "w3": (1, 32), "b3": (1,)}
DEFAULT_PERIOD, MAX_PERIOD = 0.005, 0.05  # s
_PREFIX = "actuator_"


class ActuatorNet(NamedTuple):
    w1: Any
    b1: Any
    w2: Any
    b2: Any
    w3: Any
    b3: Any
    period: Any = DEFAULT_PERIOD  # s between its samples

    def __call__(self, x: Any) -> Any:
        """N·m from (..., 6): angle − target now and at the two samples before, then the speed at the same three."""
        for weight, bias in ((self.w1, self.b1), (self.w2, self.b2)):
            x = x @ weight.T + bias
            x = x / (1 + abs(x))
        return (x @ self.w3.T + self.b3)[..., 0]

    @property
    def gains(self) -> tuple[float, float]:
        """The kp and kd that it acts with, over the errors and speeds of a walk."""
        x = np.mgrid[-0.15:0.15:7j, -3:3:7j].reshape(2, -1).T
        kp, kd = np.linalg.lstsq(-x, self(np.repeat(x, 3, axis=1)))[0]
        return float(f"{kp:.3g}"), float(f"{kd:.3g}")

    @staticmethod
    def load(path: Path) -> "ActuatorNet":
        try:
            with open(path, "rb") as stream, np.lib.npyio.NpzFile(stream) as file:
                weights = [file[name].astype(np.float32) for name in SHAPES]
                net = ActuatorNet._make([*weights, float(file.get("period", DEFAULT_PERIOD))])
        except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise UserError(f"The actuator net {path} is not an .npz of {', '.join(SHAPES)}: {error}.") from error
        for (name, shape), weight in zip(SHAPES.items(), weights, strict=True):
            if weight.shape != shape or not np.isfinite(weight).all():
                raise UserError(f"In {path}, {name} must be finite and of shape {shape}; its shape is {weight.shape}.")
        if not 0 < net.period <= MAX_PERIOD:
            raise UserError(f"In {path}, period must be above 0 and at most {MAX_PERIOD} s, not {net.period}.")
        if not net(np.repeat([0.1, 0], 3)) < net(np.repeat([-0.1, 0], 3)):
            raise UserError(f"The net in {path} drives a joint away from its target. Its input must be angle − target.")
        return net

    def numerics(self) -> dict[str, Any]:
        """As a model's custom numerics, so that it goes wherever the robot does."""
        # MuJoCo reads at most 500 numbers into one, so a matrix goes row by row.
        return {
            f"{_PREFIX}{name}_{i}": row for name, x in self._asdict().items() for i, row in enumerate(np.atleast_2d(x))
        }

    @staticmethod
    def of(model: mujoco.MjModel) -> "ActuatorNet | None":
        def stored(name: str) -> np.ndarray:
            entries = map(model.numeric, range(model.nnumeric))
            return np.array([entry.data for entry in entries if entry.name.startswith(f"{_PREFIX}{name}_")])

        if not stored("period").size:
            return None
        weights = (stored(name).reshape(shape).astype(np.float32) for name, shape in SHAPES.items())
        return ActuatorNet._make([*weights, stored("period").item()])
