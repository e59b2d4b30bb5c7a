"""The built-in kinds of terrain."""

import numpy as np

from mjx_loco.sim.terrain import Kind

LENGTH = 7  # cells of pattern; beyond them the ground is level again
FLAT = "flat"


def _flat(rng: np.random.Generator, width: int) -> np.ndarray:
    return np.zeros((LENGTH + 1, width, 3))


def _stairs(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[..., 0] = np.minimum(np.arange(LENGTH + 1) + 1, LENGTH)[:, None]
    return cells


def _slope(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _stairs(rng, width)
    cells[:LENGTH] += (-0.5, 1, 0)
    return cells


def _rough(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[:LENGTH] = rng.uniform(-0.5, 0.5, (LENGTH, width, 3))
    return cells


def _blocks(rng: np.random.Generator, width: int) -> np.ndarray:
    cells = _flat(rng, width)
    cells[:LENGTH, :, 0] = rng.choice([-0.5, 0, 0.5], (LENGTH, width))
    return cells


def _fractal(rng: np.random.Generator, width: int) -> np.ndarray:
    """Two octaves of smooth noise, the second with twice the frequency and a quarter of the height."""
    from scipy import ndimage  # slow to import, and few runs have this kind

    corners = np.zeros((LENGTH, width))
    for knots, gain in ((3, 1.0), (6, 0.25)):
        lattice = rng.uniform(-0.5, 0.5, (knots, max(width * knots // LENGTH, 1)))
        corners += gain * ndimage.zoom(
            lattice, np.divide(corners.shape, lattice.shape), mode="grid-wrap", grid_mode=True
        )
    a, b, c, d = (np.roll(corners, shift, (0, 1)) for shift in ((0, 0), (0, -1), (-1, 0), (-1, -1)))
    return np.stack([(a + b + c + d) / 4, (c + d - a - b) / 2, (b + d - a - c) / 2], axis=-1)


OPEN_GROUND = Kind(_flat, 0.0, 0.0, open=True)  # every run has it, under the name `FLAT`
KINDS = {
    "stairs_up": Kind(_stairs, "max_step", 0.5),
    "stairs_nosed": Kind(_stairs, "max_step", 0.25, overhang=0.45),
    "stairs_down": Kind(_stairs, "max_step", 0.3, direction=-1.0),
    "slope_up": Kind(_slope, "max_slope", 0.06, sloped=True),
    "slope_down": Kind(_slope, "max_slope", 0.05, direction=-1.0, sloped=True),
    "rough": Kind(_rough, "max_roughness", 0.04),
    "blocks": Kind(_blocks, "max_block", 0.05),
    "fractal": Kind(_fractal, "max_roughness", 0.0, open=True),
}
