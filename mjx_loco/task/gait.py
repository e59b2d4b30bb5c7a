"""The gait clock of Walk These Ways (Margolis and Agrawal 2022). Per-foot arrays are FR, FL, RR, RL."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erf

GAITS = {"trot": (0.5, 0.0, 0.0), "pace": (0.0, 0.0, 0.5), "bound": (0.0, 0.5, 0.0), "hop": (0.0, 0.0, 0.0)}
THETAS = np.array(list(GAITS.values()), np.float32)
_FEET = np.array([[0, 1, 0], [1, 1, 1], [1, 0, 0], [0, 0, 1]], np.float32)  # which θ each foot adds


def offsets(theta: Any) -> Any:
    """How far each foot runs ahead of the clock, in cycles."""
    return (_FEET * theta[..., None, :]).sum(-1)


def foot_phases(clock: jax.Array, theta: jax.Array) -> jax.Array:
    """Each foot's phase φ in [0, 1). Stance is φ < 0.5."""
    return wrap(clock + offsets(theta))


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
