"""The environment with two teachers, which label each observation with the action for its `skill` command."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from mjx_loco.interface import Layout, Observation, Transition
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.simulator import Stepped
from mjx_loco.sim.spatial import select
from mjx_loco.task import commands
from mjx_loco.task.commands import Command
from mjx_loco.task.controller import Controller, ControllerState
from mjx_loco.task.curriculum import TerrainLevel
from mjx_loco.task.env import Env, PreStep
from mjx_loco.task.state import State, TaskParams

_LAG, _TILT = 0.25, 0.3  # a Go1's m/s of mean error, and the sine of a tilt, that count as trouble

TeacherState = tuple[ControllerState, jax.Array]  # and its policy's memory


class Teacher(NamedTuple):
    controller: Controller
    policy: Any
    speed_limits: Any  # (gaits, 2)

    def initial_state(self) -> TeacherState:
        return self.controller.initial_state(), self.policy.initial_memory()

    def advice(
        self, state: TeacherState, sensors: Mapping[str, jax.Array], student: ControllerState, told: Mapping[str, Any]
    ) -> tuple[TeacherState, jax.Array]:
        """Its joint targets. It follows the student's clock, and remembers the targets that were really sent."""
        controller, (own, memory) = self.controller, state
        known = {name: value for name, value in told.items() if name in controller.command_names}
        wanted: Command = commands.default_command(controller.commands)._replace(**known)
        own = own._replace(clock=student.clock, last_target=student.last_target)
        own, command = controller.follow(own, sensors, wanted, self.speed_limits)
        own, observation = controller.observe(own, sensors, command)
        action, memory = self.policy.step(memory, observation)
        return (own, memory), controller.act(own, action, command)[1]


def mixed_advice(
    teachers: Sequence[Teacher],
    states: Sequence[TeacherState],
    sensors: Callable[[Controller], Mapping[str, jax.Array]],
    student: ControllerState,
    told: Mapping[str, Any],
    share: jax.Array,
) -> tuple[tuple[TeacherState, ...], jax.Array]:
    """The teachers' targets, with that share of the second's."""
    each = (
        one.advice(state, sensors(one.controller), student, told) for one, state in zip(teachers, states, strict=True)
    )
    states, (first, second) = zip(*each, strict=True)
    return tuple(states), first + share * (second - first)


class TaughtEnv(Env):
    """The label is the observation's `estimator_target`."""

    def __init__(self, config: ConfigDict, robot: Robot, teachers: Sequence[Teacher]) -> None:
        super().__init__(config, robot)
        self.teachers = teachers

    @property
    def layout(self) -> Layout:
        return super().layout._replace(estimator_target=self.controller.action_mirror)

    def params(self, speed_limits: Any = None) -> TaskParams:
        return super().params(speed_limits).replace(teachers=[teacher.policy for teacher in self.teachers])

    def reset(self, params: TaskParams, key: jax.Array, level: TerrainLevel | None = None) -> tuple[State, Observation]:
        return self._labelled(params, *super().reset(params, key, level), self._initial_states())

    def _after_physics(self, params: TaskParams, state: State, before: PreStep, stepped: Stepped) -> Transition:
        following, observation, outcome, metrics = super()._after_physics(params, state, before, stepped)
        states = select(observation.first, self._initial_states(), state.teachers)
        return *self._labelled(params, following, observation, states), outcome, metrics

    def _initial_states(self) -> tuple[TeacherState, ...]:
        return tuple(teacher.initial_state() for teacher in self.teachers)

    def _share(self, state: State) -> jax.Array:
        """The skill, raised while the robot lags or tilts. Steps that are out of phase cancel in an even mix."""
        gravity, error = self.sensors(state.episode, self.controller)["gravity"], state.episode.mean_error
        trouble = ((error[:2] / _LAG) ** 2 + (gravity[:2] / _TILT) ** 2).sum()
        skill = state.command.skill
        return jnp.minimum(skill + self.config.diffusion.rescue * skill**2 * trouble, 1)

    def _labelled(
        self, params: TaskParams, state: State, observation: Observation, states: Sequence[TeacherState]
    ) -> tuple[State, Observation]:
        def sensors(controller: Controller) -> dict[str, jax.Array]:
            """Without their noise, which would only blur the label."""
            true = self.sensors(state.episode, controller)
            return true | {"joint_pos": true["joint_pos"] + state.episode.motors.offset}

        teachers = [one._replace(policy=policy) for one, policy in zip(self.teachers, params.teachers, strict=True)]
        told = {name: getattr(state.command, name) for name in self.controller.command_names}
        states, targets = mixed_advice(teachers, states, sensors, state.controller, told, self._share(state))
        return state.replace(teachers=states), observation.replace(estimator_target=self.controller.action_for(targets))
