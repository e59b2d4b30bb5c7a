"""The open-loop stepping motion to which actions are added, and the reflex that adapts it to a riser."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.robot import Robot
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import commands, gait
from mjx_loco.task.commands import Command

SWINGS = ("arc", "triangle")
_RISING, _FADING = 0.5, 0.06  # the share of the way to a new estimate of the riser that the reflex goes in a step
_MARGIN = 1.6  # a regression underestimates the highest risers
_IGNORED = 0.2  # the share of the reflex's range that lifts the feet and does nothing else
_DROPS = (0.15, 0.7)  # in a Go1's dm, the steps down from which it begins to crouch, and crouches fully
_SLOWER = 0.15  # the share of its rate that the clock loses at full effort
_LONGER, _BEHIND = 0.12, 0.11  # a Go1's m by which the stride then grows, and the feet push from further back


def felt(riser: jax.Array, estimate: jax.Array) -> jax.Array:
    """The riser that the reflex steps for, in a Go1's dm. It outlasts the estimate, to carry over a tread."""
    return riser + (estimate - riser) * jnp.where(jnp.abs(estimate) > jnp.abs(riser), _RISING, _FADING)


class Stepping:
    def __init__(self, config: ConfigDict, robot: Robot) -> None:
        self.config, self.commands, self._length = config.control, config.commands, robot.size.length
        self._feet, jacobians = robot.standing
        self._inverse_jacobians = np.linalg.inv(jacobians)

    def reflex(self, riser: jax.Array, command: Command) -> tuple[Command, jax.Array]:
        """A higher, taller and slower style for a riser, and the effort from 0 to 1 that it takes."""
        height = jnp.clip(_MARGIN * riser / 10, 0, self.config.reflex)
        effort = jnp.maximum(height / self.config.reflex - _IGNORED, 0) / (1 - _IGNORED)
        command = self._descending(riser, command)
        climbing = command._replace(
            step_height=jnp.maximum(command.step_height, height * self._length),
            step_frequency=command.step_frequency * (1 - _SLOWER * effort),
            body_height=command.body_height + effort * (self.commands.free.body_height - command.body_height),
        )
        return climbing, effort

    def _descending(self, riser: jax.Array, command: Command) -> Command:
        """No taller and no slower than the default style. On long, slow legs a robot somersaults down stairs."""
        care, usual = jnp.clip((-riser - _DROPS[0]) / (_DROPS[1] - _DROPS[0]), 0, 1), self.commands.default
        height, rate = command.body_height, command.step_frequency
        return command._replace(
            body_height=height - care * jnp.maximum(height - usual.body_height, 0),
            step_frequency=rate + care * jnp.maximum(usual.step_frequency - rate, 0),
        )

    def offsets(self, clock: jax.Array, command: Command, effort: Any) -> jax.Array:
        """Joint offsets that, to first order, step as commanded. Learning starts from this motion."""
        phase, lift = self._swing(gait.foot_phases(clock, command.theta, command.duty))
        shift = commands.foot_places(command, self._feet[:, 0], phase) - Vec.of(self._feet).replace(z=0.0)
        lift *= command.step_height * command.moving
        shift += Vec(0.0, 0.0, lift + self.commands.default.body_height - command.body_height)
        if self.config.reflex:
            along = _LONGER * (jnp.abs(1 - 2 * phase) - 0.5) - _BEHIND * (1 - gait.swing_lift(phase))
            shift += command.velocity.unit() * (effort * along * self._length)
        if self.config.pitch_prior:
            shift += Vec(command.body_height, 0.0, self._feet[:, 0]) * command.body_pitch
        return (self._inverse_jacobians * shift.array()[:, None]).sum(-1).ravel()

    def _swing(self, phase: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Each foot's phase along the ground, and its lift. That is over 1, since a foot falls short of its target."""
        if self.config.swing == "triangle":
            return phase, 1.3 * gait.swing_lift(phase)
        eased = phase - 0.08 * jnp.sin(2 * np.pi * jnp.clip(2 * phase - 1, 0, 1))  # it rises before it travels
        return eased, 1.1 * jnp.sin(np.pi / 2 * gait.swing_lift(phase))
