"""The reward: r = Σ w·gain × exp(Σ mask·w·cost) + Σ w·bonus, or with `rewards.form=sum` the plain sum of them all.

A term is one function and one weight. It returns SI units; `units` tells how they grow with a robot's size, so that
the weights, which are a Go1's, serve any robot.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.robot import FRONT, LEFT, Robot, Size
from mjx_loco.sim.simulator import Readings
from mjx_loco.sim.spatial import Vec
from mjx_loco.sim.terrain import FLAT, KINDS
from mjx_loco.task import gait
from mjx_loco.task.commands import Command, foot_places
from mjx_loco.task.motion import Motion


class Step(NamedTuple):
    """All that a term may read about one control step."""

    robot: Robot
    command: Command
    motion: Motion  # at the end of the step
    readings: Readings
    phase: jax.Array  # (4,)
    foot_velocity: Vec  # (4,) world frame
    gyro: jax.Array  # (3,)
    joint_pos: jax.Array  # (12,)
    joint_vel: jax.Array
    joint_acc: jax.Array
    targets: jax.Array  # (3, 12) rad, newest first
    clock_rate: jax.Array  # () the share by which the policy speeds its clock
    stance_x: np.ndarray  # (4,) each foot's place along the body when marching on the spot
    barrier: jax.Array  # () see barriers.py

    @property
    def stance(self) -> jax.Array:
        """C: near 1 where a foot should be down."""
        return jnp.where(self.command.moving, gait.desired_contact(self.phase), 1.0)

    @property
    def lift(self) -> jax.Array:
        return gait.swing_lift(self.phase) * self.command.moving

    @property
    def touching(self) -> jax.Array:
        return self.readings.foot_force > self.robot.size.mass

    @property
    def gait_match(self) -> jax.Array:
        """The share of feet that are down or up as the clock says."""
        return jnp.mean(self.touching == (self.stance > 0.5))

    @property
    def velocity_error(self) -> jax.Array:
        """Squared, in a Go1's units."""
        error = self.motion.velocity - self.command.velocity
        return (error.x**2 + error.y**2) / self.robot.size.speed**2


class Term(NamedTuple):
    function: Callable[[Step], Any]
    role: Literal["gain", "cost", "bonus"]
    weight: float
    rough: float  # the mask off flat ground
    units: Callable[[Size], float]


TERMS: dict[str, Term] = {}


def term(
    weight: float,
    rough: float = 1.0,
    role: Literal["gain", "cost", "bonus"] = "cost",
    units: Callable[[Size], float] = lambda size: 1.0,
) -> Callable[[Callable[[Step], Any]], Callable[[Step], Any]]:
    """Registers a term, with its options `rewards.weight.NAME` and `rewards.rough.NAME` and its metric."""

    def register(function: Callable[[Step], Any]) -> Callable[[Step], Any]:
        TERMS[function.__name__] = Term(function, role, weight, rough, units)
        return function

    return register


def _area(size: Size) -> float:
    return size.length**2


def _speed_squared(size: Size) -> float:
    return size.speed**2


def _rate_squared(size: Size) -> float:
    return size.frequency**2


@term(1.0, role="gain")
def linear_tracking(s: Step) -> jax.Array:
    return jnp.exp(-4 * s.velocity_error)


@term(0.5, role="gain")
def yaw_tracking(s: Step) -> jax.Array:
    return jnp.exp(-4 * ((s.gyro[2] - s.command.yaw_rate) * s.robot.size.time) ** 2)


@term(-1.0)
def stall(s: Step) -> jax.Array:
    """The relative error of the speed along the way, squared. Without it, marching before a step pays too well."""
    wanted = s.command.velocity
    shortfall = wanted.dot(wanted - s.motion.velocity) / jnp.maximum(wanted.dot(wanted), 0.09 * s.robot.size.length)
    return jnp.minimum(shortfall**2, 1)


@term(-4.0)
def swing_force(s: Step) -> jax.Array:
    return jnp.mean((1 - s.stance) * (1 - jnp.exp(-((s.readings.foot_force / s.robot.size.mass) ** 2) / 100)))


@term(-4.0)
def stance_velocity(s: Step) -> jax.Array:
    return jnp.mean(s.stance * (1 - jnp.exp(-s.foot_velocity.dot(s.foot_velocity) / s.robot.size.speed**2 / 10)))


@term(-3.0)
def missed_stance(s: Step) -> jax.Array:
    """Feet in the air when they should be down."""
    return jnp.mean(s.stance**2 * ~s.touching)


@term(-160.0, rough=0.05, units=_area)
def body_height(s: Step) -> jax.Array:
    return (s.motion.height - s.command.body_height) ** 2


@term(-5.0, rough=0.15)
def orientation(s: Step) -> jax.Array:
    """Tilt against the ground, less the commanded pitch; on level ground, ‖g_xy‖²."""
    return (s.motion.ground_normal.x + jnp.sin(s.command.body_pitch)) ** 2 + s.motion.ground_normal.y**2


@term(-30.0, rough=0.05, units=_area)
def foot_clearance(s: Step) -> jax.Array:
    """Measured from the higher of the ground under the foot and the ground a look-ahead along the way."""
    wanted = s.lift * s.command.step_height + jnp.maximum(s.motion.rise_ahead, 0)
    return jnp.sum((1 - s.stance) * (wanted - s.motion.foot_height) ** 2)


@term(-4.0, units=lambda size: size.length)
def stumble(s: Step) -> jax.Array:
    """How far swinging feet are from clearing a riser ahead. Unlike the squared error, it lets a foot go higher."""
    rise, margin = s.motion.rise_ahead, 0.04 * s.robot.size.length
    return jnp.sum(s.lift * jnp.maximum(rise + jnp.minimum(rise, margin) - s.motion.foot_height, 0) * (rise > 0))


@term(-350.0, rough=0.0, units=_area)
def step_height(s: Step) -> jax.Array:
    """The clearance at mid-swing. A smooth swing that fits the triangle above peaks a fifth too low."""
    return jnp.sum(s.lift**8 * (s.command.step_height - s.motion.foot_height) ** 2)


@term(-10.0, rough=0.1, units=_area)
def raibert(s: Step) -> jax.Array:
    error = s.motion.foot_offset - foot_places(s.command, s.stance_x, s.phase)
    return jnp.sum(error.x**2 + error.y**2)


@term(-160.0, rough=0.02, units=_area)
def stance_width(s: Step) -> jax.Array:
    """The error of the mean of the front and the rear pair's width."""
    return (jnp.sum(LEFT * s.motion.foot_offset.y) / 2 - s.command.stance_width) ** 2


@term(-2.0, rough=0.7)
def collision(s: Step) -> jax.Array:
    return jnp.sum(s.readings.leg_contact)


@term(-2.0)
def trunk_clearance(s: Step) -> jax.Array:
    """Grows from 0 to 1 over the last 12 cm before the trunk touches, which ends the episode without warning."""
    return jnp.clip(1 - s.readings.trunk_gap / (0.12 * s.robot.size.length), 0, 1) ** 2


@term(-10.0, rough=0.3)
def joint_limits(s: Step) -> jax.Array:
    """The excess beyond the central 90% of each range."""
    low, high = s.robot.joint_limits.T
    return jnp.sum(jnp.maximum(jnp.abs(s.joint_pos - (low + high) / 2) - 0.45 * (high - low), 0))


@term(-0.04, units=_speed_squared)
def foot_slip(s: Step) -> jax.Array:
    return jnp.sum(s.touching * (s.foot_velocity.x**2 + s.foot_velocity.y**2))


@term(-0.02, rough=0.3, units=_speed_squared)
def vertical_velocity(s: Step) -> jax.Array:
    return s.motion.velocity.z**2


@term(-0.001, units=_rate_squared)
def roll_pitch_rate(s: Step) -> jax.Array:
    return s.gyro[0] ** 2 + s.gyro[1] ** 2


@term(-1e-4, rough=0.5, units=lambda size: size.torque**2)
def torque(s: Step) -> jax.Array:
    return jnp.sum(s.readings.torque**2)


@term(-1e-4, rough=0.5, units=_rate_squared)
def joint_velocity(s: Step) -> jax.Array:
    return jnp.sum(s.joint_vel**2)


@term(-2.5e-7, rough=0.3, units=lambda size: size.frequency**4)
def joint_acceleration(s: Step) -> jax.Array:
    return jnp.sum(s.joint_acc**2)


@term(-0.01, rough=0.3)
def action_rate(s: Step) -> jax.Array:
    """‖Δa‖², with actions counted in steps of 0.25 rad whatever the action scale."""
    return jnp.sum(((s.targets[0] - s.targets[1]) / 0.25) ** 2)


@term(-0.1, rough=0.3)
def smoothness_1(s: Step) -> jax.Array:
    return jnp.sum((s.targets[0] - s.targets[1]) ** 2)


@term(-0.1, rough=0.3)
def smoothness_2(s: Step) -> jax.Array:
    return jnp.sum((s.targets[0] - 2 * s.targets[1] + s.targets[2]) ** 2)


@term(-3e-3, rough=0.08, units=lambda size: size.torque * size.frequency)
def joint_power(s: Step) -> jax.Array:
    return jnp.sum(jnp.abs(s.readings.power))


@term(-1e-5, rough=0.3, units=lambda size: (size.torque * size.frequency) ** 2)
def power_distribution(s: Step) -> jax.Array:
    return jnp.var(s.readings.power)


@term(-60.0, rough=0.01)
def clock_change(s: Step) -> jax.Array:
    return s.clock_rate**2


@term(-2.0)
def fidget(s: Step) -> jax.Array:
    """Joint motion when told to stand, saturating so that a step to catch a push is still worth taking."""
    return (1 - s.command.moving) * jnp.tanh(jnp.mean(jnp.abs(s.joint_vel)) * s.robot.size.time / 4)


@term(0.5, role="bonus")
def barrier(s: Step) -> jax.Array:
    return s.barrier


@term(0.0, units=lambda size: size.length**2 * size.speed)
def swing_clearance(s: Step) -> jax.Array:
    """Clearance without a clock: a foot should be at the step height while it travels."""
    return jnp.sum((s.command.step_height - s.motion.foot_height) ** 2 * s.foot_velocity.replace(z=0.0).norm())


@term(0.0, units=lambda size: size.speed)
def forward_error(s: Step) -> jax.Array:
    return jnp.abs(s.motion.velocity.x - s.command.vx)


@term(0.0)
def drift(s: Step) -> jax.Array:
    size = s.robot.size
    return ((s.motion.velocity.y - s.command.vy) / size.speed) ** 2 + (
        (s.gyro[2] - s.command.yaw_rate) * size.time
    ) ** 2


@term(0.0, units=lambda size: size.torque * size.frequency)
def work(s: Step) -> jax.Array:
    """τ·q̇, in which braking counts as a gain."""
    return jnp.sum(s.readings.power)


@term(0.0, role="bonus", units=lambda size: size.speed)
def alive(s: Step) -> jax.Array:
    """In proportion to the commanded speed, so that it offsets `forward_error` for a robot that stands."""
    return jnp.abs(s.command.vx)


def stance_places(robot: Robot) -> np.ndarray:
    """The default pose's stance length, centred between the hips."""
    half_length = (robot.standing.feet[:, 0] * FRONT).mean()
    return robot.link_offsets[:2, :, 0].sum(0).mean() + FRONT * half_length


def reward_mask(config: ConfigDict) -> np.ndarray:
    """(terrain kinds, terms): the factor on each weight."""
    mask = np.tile(np.array([config.rough[name] for name in TERMS], np.float32), (len(KINDS), 1))
    if config.mask != "reduced":
        mask[FLAT if config.mask == "asymmetric" else np.s_[:]] = 1
    return mask


def total_reward(step: Step, weights: jax.Array, form: str) -> tuple[jax.Array, jax.Array]:
    """The reward, and each weighted term. `weights` is already masked."""
    values = weights * jnp.stack([term.function(step) / term.units(step.robot.size) for term in TERMS.values()])
    gain, cost, bonus = (
        jnp.sum(values * np.array([term.role == role for term in TERMS.values()])) for role in ("gain", "cost", "bonus")
    )
    return (gain * jnp.exp(cost) if form == "product" else gain + cost) + bonus, values
