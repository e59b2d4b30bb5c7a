"""Gaits, and the clock of Walk These Ways (Margolis and Agrawal 2022). Per-foot arrays are FR, FL, RR, RL."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erf

FREE = "free"  # stands for the gait of a policy that is told none
_FEET = np.array([[0, 1, 0], [1, 1, 1], [1, 0, 0], [0, 0, 1]], np.float32)  # which θ each foot adds


class Gait(NamedTuple):
    name: str
    offsets: tuple[float, ...]  # (4,) cycles by which each foot runs ahead of the clock
    duty: float = 0.5  # the share of a cycle for which a foot is down

    @property
    def theta(self) -> tuple[float, ...]:
        """The three numbers that command it. They give the same offsets, but for a shift common to all feet."""
        front_right, front_left, rear_right, rear_left = self.offsets
        shift = (front_left - front_right - rear_right - rear_left) % 1 / 2
        return tuple(round(offset + shift, 6) % 1 for offset in (rear_right, front_right, rear_left))


GAITS = (
    Gait("trot", (0.0, 0.5, 0.5, 0.0)),
    Gait("pace", (0.0, 0.5, 0.0, 0.5)),
    Gait("bound", (0.5, 0.5, 0.0, 0.0)),
    Gait("hop", (0.0, 0.0, 0.0, 0.0)),
)
TROT = GAITS[0]


def offsets(theta: Any) -> Any:
    """How far each foot runs ahead of the clock, in cycles."""
    return (_FEET * theta[..., None, :]).sum(-1)


def foot_phases(clock: jax.Array, theta: jax.Array, duty: Any) -> jax.Array:
    """Each foot's phase φ in [0, 1), stretched so that stance is φ < 0.5 whatever the duty factor."""
    cycle = wrap(clock + offsets(theta))
    return 0.5 * jnp.where(cycle < duty, cycle / duty, 1 + (cycle - duty) / (1 - duty))


def wrap(cycles: jax.Array) -> jax.Array:
    return cycles - jnp.floor(cycles)


def desired_contact(phase: jax.Array) -> jax.Array:
    """C(φ) = Φ(φ)[1 − Φ(φ − 0.5)] + Φ(φ − 1)[1 − Φ(φ − 1.5)], with Φ the normal CDF of deviation 0.07."""

    def cdf(start: float) -> jax.Array:
        return 0.5 + 0.5 * erf((phase - start) / (0.07 * 2**0.5))

    return cdf(0) * (1 - cdf(0.5)) + cdf(1) * (1 - cdf(1.5))


def swing_lift(phase: jax.Array) -> jax.Array:
    """λ(φ): zero in stance, and a triangle 0 → 1 → 0 over the swing."""
    return jnp.maximum(1 - jnp.abs(4 * phase - 3), 0)
