"""What the environment carries from step to step."""

from typing import Any, NamedTuple

import jax
from flax import struct

from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.engines import Physics
from mjx_loco.sim.scene import Material
from mjx_loco.sim.spatial import Vec
from mjx_loco.task.commands import Command
from mjx_loco.task.controller import ControllerState
from mjx_loco.task.curriculum import Route, TerrainLevel
from mjx_loco.task.rewards import Weights
from mjx_loco.task.sampling import CommandSample


class TaskParams(struct.PyTreeNode):
    """Common to all robots. These are arguments, not constants, so that changing them compiles nothing."""

    weights: Weights
    frontier: jax.Array  # of the speed curriculum
    teachers: Any = None  # their policies; see teaching.py


class Progress(NamedTuple):
    """How an episode is going. All are (), and zero at its start."""

    time: jax.Array  # s
    command_age: jax.Array  # s
    push_age: jax.Array  # s
    lag: jax.Array  # m behind the commanded distance
    gait_match: jax.Array  # s, weighted by the share of feet that followed the clock
    earned: jax.Array  # the sum of the rewards
    ended: jax.Array  # the last step ended the episode, so the next one only resets


class Episode(struct.PyTreeNode):
    """All that a reset replaces, but for the controller's state."""

    route: Route
    material: Material
    motors: Motors
    physics: Physics
    motor_past: jax.Array
    sample: CommandSample
    progress: Progress
    targets: jax.Array  # (3, 12) rad, newest first
    torque: jax.Array  # (12,) N·m
    foot_force: jax.Array  # (4,) N
    push: jax.Array  # (3,) m/s in the heading frame, fading after each push
    mean_error: jax.Array  # (3,) of vx, vy and the yaw rate, in a Go1's units


class State(struct.PyTreeNode):
    key: jax.Array
    level: TerrainLevel
    episode: Episode
    controller: ControllerState
    command: Command  # the sample's, as the controller follows it
    feet: Vec  # (4,) world frame
    safety: jax.Array  # () the barriers' h
    teachers: Any = None  # their states; see teaching.py
