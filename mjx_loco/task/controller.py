"""All that runs on the robot around the network: the command's envelope, clock, history and joint targets.

Training, scoring and the export call these same functions.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.task import commands, gait, observations, stepping
from mjx_loco.task.commands import Command

_LEAD = 0.03  # s; the PD loop and the latency make the foot lag its target
_HELD = 0.75  # the share of its say over the clock that a policy loses when it is told a step frequency
_WINDUP = 0.3  # rad, the most heading error that is made up for

Sensors = Mapping[str, jax.Array]  # by name, in SI units


class ControllerState(NamedTuple):
    """All zero at the start."""

    clock: jax.Array  # () cycles
    last_target: jax.Array  # (12,) rad from the default pose
    velocity: jax.Array  # (2,) m/s, the last command's
    heading_error: jax.Array  # () rad, the integral of the commanded less the measured yaw rate
    riser: jax.Array  # (1,) in a Go1's dm, the step up or down that the reflex adapts to; (0,) if there is no reflex
    history: jax.Array  # (frames − 1, F), newest first


class Controller:
    def __init__(self, config: ConfigDict, robot: Robot) -> None:
        self.robot, self.config, self.commands = robot, config.control, config.commands
        self.terms: observations.Terms = config.registry.observations
        self.bins = tuple(config.control.history_bins) if config.actor == "history" else (1,)
        sensors = (name for name in (*observations.SENSORS, *self.config.frame) if self.terms[name].source == "sensor")
        self.sensor_sizes = {name: len(self.terms[name].mirror_on(robot)) for name in sensors}
        self.command_names, self.optional = commands.command_names(self.commands), commands.optional(self.commands)
        self.frame_mirror = observations.joined_mirror(self.terms, self.config.frame, robot)
        names = (*self.command_names, *self.optional)
        self.command_mirror = mirror.signs(*(commands.MIRROR_SIGNS.get(name, 1) for name in names))
        self.input_mirror = mirror.join([self.command_mirror, *[self.frame_mirror] * len(self.bins)])
        self._timed, self.guides = int(self.config.clock_range > 0), ("riser",) * (self.config.reflex > 0)
        self.action_mirror = mirror.join([robot.joint_mirror, mirror.unchanged(self._timed + len(self.guides))])
        self._stepping = stepping.Stepping(config, robot)

    def initial_state(self) -> ControllerState:
        history = jnp.zeros((sum(self.bins) - 1, len(self.frame_mirror)))
        riser = jnp.zeros(len(self.guides))
        return ControllerState(jnp.zeros(()), jnp.zeros(12), jnp.zeros(2), jnp.zeros(()), riser, history)

    def follow(
        self, state: ControllerState, sensors: Sensors, wanted: Command, speed_limits: jax.Array
    ) -> tuple[ControllerState, Command]:
        """The command that the policy is given: ramped, within the envelope, and corrected to hold the heading."""
        if change := self.config.max_acceleration * CONTROL_DT:
            vx, vy = jnp.clip(jnp.stack([wanted.vx, wanted.vy]), state.velocity - change, state.velocity + change)
            wanted = wanted._replace(vx=vx, vy=vy)
        command = commands.enveloped(self.commands, speed_limits, wanted)
        state = state._replace(velocity=jnp.stack([command.vx, command.vy]))
        if not self.config.heading_gain or "yaw_rate" not in self.command_names:
            return state, command
        turning = -(sensors["gyro"] * sensors["gravity"]).sum()  # about the vertical
        error = jnp.clip(state.heading_error + (command.yaw_rate - turning) * CONTROL_DT, -_WINDUP, _WINDUP)
        error *= command.moving
        corrected = command._replace(yaw_rate=command.yaw_rate + self.config.heading_gain * error, march=command.moving)
        return state._replace(heading_error=error), corrected

    def frame(self, state: ControllerState, sensors: Sensors, command: Command) -> jax.Array:
        phase = gait.foot_phases(state.clock, command.theta, command.duty)
        onboard = observations.Onboard(sensors, command, phase, state.last_target)
        parts = [
            self.terms[name].scaled(self.robot, sensors[name])
            if name in sensors
            else observations.value(self.terms, name, self.robot, onboard)
            for name in self.config.frame
        ]
        return jnp.concatenate(parts)

    def command_observation(self, command: Command) -> jax.Array:
        """In a Go1's units, as all inputs are, so that one robot's policy is a start for another's."""
        size, units = self.robot.size, commands.UNITS
        values = [getattr(command, x) / (getattr(size, units[x]) if x in units else 1) for x in self.command_names]
        return jnp.stack([*values, *map(command.binds, self.optional)])

    def observe(self, state: ControllerState, sensors: Sensors, command: Command) -> tuple[ControllerState, jax.Array]:
        """The network's input: the command, then the mean frame of each history bin, newest first."""
        window = jnp.concatenate([self.frame(state, sensors, command)[None], state.history])
        frames = [window.ravel()]
        if max(self.bins) > 1:
            bins = jnp.split(window, np.cumsum(self.bins)[:-1])
            frames = [sum(part[1:], part[0]) / len(part) for part in bins]  # XLA's own mean is slower on this axis
        return state._replace(history=window[:-1]), jnp.concatenate([self.command_observation(command), *frames])

    def clock_rate(self, action: jax.Array, command: Command) -> jax.Array:
        """The share by which the policy speeds its own clock."""
        held = command.binds("step_frequency") if "step_frequency" in self.optional else 0.0
        return self.config.clock_range * (1 - _HELD * held) * jnp.tanh(action[12 : 12 + self._timed].sum())

    def act(self, state: ControllerState, action: jax.Array, command: Command) -> tuple[ControllerState, jax.Array]:
        """Advances the clock, and returns absolute joint targets."""
        effort: Any = 0.0
        if self.guides:
            state = state._replace(riser=stepping.felt(state.riser, action[-1:]))
            command, effort = self._stepping.reflex(state.riser[0], command)
        rate = command.step_frequency * (1 + self.clock_rate(action, command) if self.config.clock_range else 1)
        clock = gait.wrap(state.clock + rate * CONTROL_DT)
        offset = self.config.action_scale * action[:12]
        if self.config.prior:
            offset += self.config.prior * self._stepping.offsets(clock + rate * _LEAD, command, effort)
        low, high = self.robot.joint_limits.T
        margin = self.config.limit_margin
        targets = jnp.clip(self.robot.default_pose + offset, low + margin, high - margin)
        return state._replace(clock=clock, last_target=targets - self.robot.default_pose), targets

    def action_for(self, targets: jax.Array) -> jax.Array:
        """The action for which `act` gives these targets, if it has no prior and a fixed clock."""
        return (targets - jnp.asarray(self.robot.default_pose)) / self.config.action_scale
