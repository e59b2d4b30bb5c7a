"""Observation terms. A frame, the critic's input and what the estimator infers are each a list of their names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco import mirror
from mjx_loco.errors import UserError
from mjx_loco.mirror import Mirror
from mjx_loco.sim.actuator import Motors
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.scene import Material
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.task.commands import Command
from mjx_loco.task.motion import SCAN_MIRROR, Motion


class Body(NamedTuple):
    """What a sensor may read, in training and in the reference scene alike."""

    robot: Robot
    qpos: jax.Array  # (19,) the trunk's position and quaternion (w first), then the joints
    qvel: jax.Array  # (18,) its velocity in the world frame and its angular velocity in its own, then the joints
    torque: jax.Array  # (12,) N·m, the mean over the last control step
    foot_force: jax.Array  # (4,) N, likewise


class Onboard(NamedTuple):
    """What the controller knows."""

    sensors: Mapping[str, jax.Array]
    command: Command
    phase: jax.Array  # (4,)
    last_target: jax.Array  # (12,) rad from the default pose


class World(NamedTuple):
    """What only the simulator knows."""

    body: Body
    motion: Motion
    material: Material
    motors: Motors
    push: jax.Array  # (3,) m/s in the heading frame, fading after each push
    mean_error: jax.Array  # (3,) of vx, vy and the yaw rate, over the last half second or so
    masked: jax.Array  # () from 0 to 1, how far the reward mask applies here
    safety: jax.Array  # () the barriers' h


class ObservationTerm(NamedTuple):
    """Values should be of about ±1 once scaled."""

    function: Callable[[Any], Any]  # of a `Body`, an `Onboard` or a `World`, by its source
    mirror: Mirror | None  # which also gives its size; None for a value of each joint
    source: Literal["sensor", "controller", "simulator"] = "simulator"  # a sensor is an input of the export
    noise: float = 0.0  # a sensor's, ±
    scaled: Callable[[Robot, Any], Any] = lambda robot, value: value  # a sensor's, from its own units to a Go1's

    def mirror_on(self, robot: Robot) -> Mirror:
        return robot.joint_mirror if self.mirror is None else self.mirror


def _clock(onboard: Onboard) -> jax.Array:
    angle = 2 * np.pi * onboard.phase
    return jnp.concatenate([jnp.sin(angle), jnp.cos(angle)]) * onboard.command.moving


def _motors(world: World) -> jax.Array:
    motors = world.motors
    return jnp.stack([motors.strength, motors.stiffness, motors.damping, motors.dry_friction, 50 * motors.latency])


def _decimetres(world: World, length: Any) -> Any:
    return 10 / world.body.robot.size.length * length


_Term, _ONE = ObservationTerm, mirror.unchanged(1)
SENSORS = {  # every robot has these, and every export takes them
    "gyro": _Term(lambda b: b.qvel[3:6], mirror.ROTATION, "sensor", 0.2, lambda robot, x: 0.5 * robot.size.time * x),
    "gravity": _Term(
        lambda b: Quat.of(b.qpos[3:]).unrotate(Vec(0.0, 0.0, -1.0)).array(), mirror.VECTOR, "sensor", 0.05
    ),
    "joint_pos": _Term(lambda b: b.qpos[7:], None, "sensor", 0.01, lambda robot, x: x - robot.default_pose),
    "joint_vel": _Term(lambda b: b.qvel[6:], None, "sensor", 1.5, lambda robot, x: 0.1 * robot.size.time * x),
}
OBSERVATIONS = SENSORS | {
    "foot_contact": _Term(lambda b: 1.0 * (b.foot_force > b.robot.footfall_force), mirror.FEET, "sensor"),
    "last_target": _Term(lambda o: o.last_target, None, "controller"),
    "clock": _Term(_clock, mirror.join([mirror.FEET] * 2), "controller"),
    "tilt": _Term(lambda o: o.sensors["gravity"][:2], mirror.signs(1, -1), "controller"),
    "velocity": _Term(lambda w: 2 * w.motion.velocity.array() / w.body.robot.size.speed, mirror.VECTOR),
    "body_height": _Term(lambda w: _decimetres(w, w.motion.height) - 3, _ONE),
    "ground_normal": _Term(lambda w: 2 * w.motion.ground_normal.array(), mirror.VECTOR),
    "foot_height": _Term(lambda w: _decimetres(w, w.motion.foot_height), mirror.FEET),
    "foot_force": _Term(lambda w: jnp.tanh(w.body.foot_force / (50 * w.body.robot.size.mass)), mirror.FEET),
    "rise_ahead": _Term(lambda w: _decimetres(w, w.motion.rise_ahead), mirror.FEET),
    "riser": _Term(lambda w: _decimetres(w, w.motion.riser), _ONE),
    "height_scan": _Term(lambda w: _decimetres(w, w.motion.scan), SCAN_MIRROR),
    "friction": _Term(lambda w: w.material.friction, _ONE),
    "softness": _Term(lambda w: 100 * w.material.softness - 2, _ONE),
    "payload": _Term(lambda w: w.material.payload / (2 * w.body.robot.size.mass), _ONE),
    "com_shift": _Term(lambda w: _decimetres(w, w.material.com_shift), mirror.VECTOR),
    "motors": _Term(_motors, mirror.unchanged(5)),
    "push": _Term(lambda w: w.push / w.body.robot.size.speed, mirror.VECTOR),
    "masked": _Term(lambda w: w.masked, _ONE),
    "safety": _Term(lambda w: 10 * w.safety, _ONE),
    "mean_error": _Term(lambda w: 5 * w.mean_error, mirror.signs(1, -1, -1)),
}

Terms = Mapping[str, ObservationTerm]


def value(terms: Terms, name: str, robot: Robot, argument: Any) -> jax.Array:
    result, size = jnp.atleast_1d(terms[name].function(argument)), len(terms[name].mirror_on(robot))
    if result.shape != (size,):
        raise UserError(f"The observation {name!r} has shape {result.shape}, and its mirror map has {size} entries.")
    return result.astype(jnp.float32)


def privileged(terms: Terms, names: Sequence[str], world: World) -> jax.Array:
    """The simulator's terms, and sensors without their noise."""
    robot = world.body.robot
    values = (value(terms, name, robot, world.body if terms[name].source == "sensor" else world) for name in names)
    return jnp.concatenate([terms[name].scaled(robot, x) for name, x in zip(names, values, strict=True)])


def joined_mirror(terms: Terms, names: Sequence[str], robot: Robot) -> Mirror:
    return mirror.join(terms[name].mirror_on(robot) for name in names)
