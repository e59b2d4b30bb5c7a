"""A user's height map, from a .npy or an image, and the kind of terrain that it makes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from mjx_loco.errors import UserError, one_line
from mjx_loco.sim.terrain import Kind

MAX_SIDE = 1024  # samples
LEAST_CELL = 0.05  # m for a Go1. A foot feels only the four cells around it, so they must be no narrower than it is.


class HeightMap(NamedTuple):
    heights: np.ndarray  # (x, y) m above the lowest sample
    cell: float  # m between samples

    @staticmethod
    def load(path: Path, cell: float, height: float) -> "HeightMap":
        """As seen from above, with x to the right and y up. `height` is the m of an array's 1, or of white."""
        try:
            samples = np.load(path, mmap_mode="r") if path.suffix.lower() == ".npy" else _grey(path)
            if samples.ndim != 2 or not 2 <= min(samples.shape) <= max(samples.shape) <= MAX_SIDE:
                raise ValueError(f"It must be a table of 2 to {MAX_SIDE} samples a side, not of {samples.shape}.")
            heights = height * np.array(samples, float)[::-1].T
            if not np.isfinite(heights).all():
                raise ValueError("It holds a value that is not finite.")
        except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
            raise UserError(f"The height map {path} cannot be used: {one_line(error)}") from error
        return HeightMap((heights - heights.min()).astype(np.float32), cell)

    def kind(self, scale: float) -> Kind:
        """Open ground that repeats in mirror images, so that it has no edge. `scale` is the robot's length."""
        stride = int(np.ceil(LEAST_CELL * scale / self.cell - 1e-6))
        heights = self.heights[::stride, ::stride]
        heights = np.pad(heights, [(0, side) for side in heights.shape], "symmetric")
        cells = np.stack([heights, _slopes(heights, 0), _slopes(heights, 1)], axis=-1)
        return Kind(lambda rng, width: cells, 1.0, 0.0, open=True, cell=self.cell * stride)


def _grey(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        deep = image.mode.startswith("I")
        return np.asarray(image if deep else image.convert("L")) / (65535 if deep else 255)


def _slopes(heights: np.ndarray, axis: int) -> np.ndarray:
    """The minmod limiter, which keeps a ramp smooth and a step sharp."""
    behind, ahead = heights - np.roll(heights, 1, axis), np.roll(heights, -1, axis) - heights
    return np.where(behind * ahead > 0, np.where(np.abs(behind) < np.abs(ahead), behind, ahead), 0)
