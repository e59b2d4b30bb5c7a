"""All that runs on the robot around the network: clock, history, and the step from action to joint targets.

Training, scoring and the export call these same functions.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import commands, draw, gait
from mjx_loco.task.commands import Command

_LEAD = 0.03  # s; the PD loop and the latency make the foot lag its target
_LIFT = 1.3  # a foot reaches less than the height that it is sent to
SENSORS = {"gyro": 3, "gravity": 3, "joint_pos": 12, "joint_vel": 12}  # every robot has these
FRAME_PARTS = (*SENSORS, "last_target", "clock", "tilt", "foot_contact")


class Sensors(NamedTuple):
    gyro: jax.Array  # (3,) rad/s, body frame
    gravity: jax.Array  # (3,) unit vector, body frame
    joint_pos: jax.Array  # (12,) rad
    joint_vel: jax.Array  # (12,) rad/s
    foot_contact: Any = None  # (4,) 1 or 0, if the frame has it

    def noisy(self, config: ConfigDict, key: jax.Array) -> "Sensors":
        noise = draw.uniform(key, **{name: draw.within(config[name], size) for name, size in SENSORS.items()})
        return self._replace(**{name: getattr(self, name) + noise[name] for name in SENSORS})


class ControllerState(NamedTuple):
    """All zero at the start."""

    clock: jax.Array  # () cycles
    last_target: jax.Array  # (12,) rad from the default pose
    history: jax.Array  # (frames − 1, F), newest first


class Controller:
    def __init__(self, config: ConfigDict, robot: Robot) -> None:
        self.robot, self.config = robot, config.control
        self.bins = tuple(config.control.history_bins) if config.actor == "history" else (1,)
        joints = robot.joint_mirror
        mirrors = dict.fromkeys(("joint_pos", "joint_vel", "last_target"), joints) | {
            "gyro": mirror.ROTATION,
            "gravity": mirror.VECTOR,
            "clock": mirror.join([mirror.FEET] * 2),
            "tilt": mirror.signs(1, -1),
            "foot_contact": mirror.FEET,
        }
        self.frame_mirror = mirror.join(mirrors[name] for name in self.config.frame)
        self.told = commands.told(config.commands)
        self.command_mirror = mirror.signs(*(commands.MIRROR_SIGNS[name] for name in self.told))
        self.input_mirror = mirror.join([self.command_mirror, *[self.frame_mirror] * len(self.bins)])
        self.action_mirror = mirror.join([joints, mirror.unchanged(int(self.config.clock_range > 0))])
        self._feet, jacobians = robot.standing
        self._inverse_jacobians, self._height = np.linalg.inv(jacobians), config.commands.default.body_height

    def initial_state(self) -> ControllerState:
        return ControllerState(jnp.zeros(()), jnp.zeros(12), jnp.zeros((sum(self.bins) - 1, len(self.frame_mirror))))

    def frame(self, state: ControllerState, sensors: Sensors, command: Command) -> jax.Array:
        angle = 2 * np.pi * gait.foot_phases(state.clock, command.theta)
        parts = {
            "gyro": 0.5 * self.robot.size.time * sensors.gyro,
            "gravity": sensors.gravity,
            "joint_pos": sensors.joint_pos - self.robot.default_pose,
            "joint_vel": 0.1 * self.robot.size.time * sensors.joint_vel,
            "last_target": state.last_target,
            "clock": jnp.concatenate([jnp.sin(angle), jnp.cos(angle)]) * command.moving,
            "tilt": sensors.gravity[:2],
            "foot_contact": sensors.foot_contact,
        }
        return jnp.concatenate([parts[name] for name in self.config.frame])

    def heard(self, command: Command) -> jax.Array:
        """In a Go1's units, as all inputs are, so that one robot's policy is a start for another's."""
        units = [getattr(self.robot.size, commands.UNITS[name]) if name in commands.UNITS else 1 for name in self.told]
        return jnp.stack([getattr(command, name) for name in self.told]) / np.array(units, np.float32)

    def observe(self, state: ControllerState, sensors: Sensors, command: Command) -> tuple[ControllerState, jax.Array]:
        """The network's input: the command, then the mean frame of each history bin, newest first."""
        window = jnp.concatenate([self.frame(state, sensors, command)[None], state.history])
        frames = [window.ravel()]
        if max(self.bins) > 1:
            bins = jnp.split(window, np.cumsum(self.bins)[:-1])
            frames = [sum(part[1:], part[0]) / len(part) for part in bins]  # XLA's own mean is slower on this axis
        return state._replace(history=window[:-1]), jnp.concatenate([self.heard(command), *frames])

    def clock_rate(self, action: jax.Array) -> jax.Array:
        """The share by which the policy speeds its own clock."""
        return self.config.clock_range * jnp.tanh(action[12:].sum())

    def act(self, state: ControllerState, action: jax.Array, command: Command) -> tuple[ControllerState, jax.Array]:
        """Advances the clock, and returns absolute joint targets."""
        rate = command.step_frequency * (1 + self.clock_rate(action) if self.config.clock_range else 1)
        clock = gait.wrap(state.clock + rate * CONTROL_DT)
        offset = self.config.action_scale * action[:12]
        if self.config.prior:
            offset += self.config.prior * self._prior(clock + rate * _LEAD, command)
        targets = jnp.clip(self.robot.default_pose + offset, *self.robot.joint_limits.T)
        return state._replace(clock=clock, last_target=targets - self.robot.default_pose), targets

    def _prior(self, clock: jax.Array, command: Command) -> jax.Array:
        """Joint offsets that, to first order, step as commanded. Learning starts from this motion."""
        phase = gait.foot_phases(clock, command.theta)
        lift = _LIFT * command.step_height * command.moving * gait.swing_lift(phase)
        shift = commands.foot_places(command, self._feet[:, 0], phase) - Vec.of(self._feet).replace(z=0.0)
        shift += Vec(0.0, 0.0, lift + self._height - command.body_height)
        return (self._inverse_jacobians * shift.array()[:, None]).sum(-1).ravel()
