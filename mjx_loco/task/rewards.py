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

from mjx_loco.errors import UserError
from mjx_loco.sim.robot import FRONT, LEFT, Robot, Size
from mjx_loco.sim.simulator import Readings
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import gait
from mjx_loco.task.commands import Command, foot_places
from mjx_loco.task.motion import Motion

_ROUGH = 0.03  # m of relief at which a Go1's ground no longer counts as flat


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
    mean_error: jax.Array  # (3,) of vx, vy and the yaw rate over the last half second or so, in a Go1's units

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
    def shortfall(self) -> jax.Array:
        """Of the speed along the way, as a share of the command or of a slow walk."""
        wanted = self.command.velocity
        return wanted.dot(wanted - self.motion.velocity) / jnp.maximum(
            wanted.dot(wanted), 0.09 * self.robot.size.length
        )

    @property
    def velocity_error(self) -> jax.Array:
        """Squared, in a Go1's units."""
        error = self.motion.velocity - self.command.velocity
        return (error.x**2 + error.y**2) / self.robot.size.speed**2


Role = Literal["gain", "cost", "bonus"]


class Term(NamedTuple):
    """Its function's docstring describes it in docs/options.md."""

    function: Callable[[Step], Any]
    weight: float
    off_flat: float = 1.0  # the mask off flat ground
    role: Role = "cost"
    units: Callable[[Size], float] = lambda size: 1.0
    chosen: tuple[str, float] | None = None  # an optional command, and the mask while the policy may choose it


TERMS: dict[str, Term] = {}


def term(weight: float, **fields: Any) -> Callable[[Callable[[Step], Any]], Callable[[Step], Any]]:
    def register(function: Callable[[Step], Any]) -> Callable[[Step], Any]:
        TERMS[function.__name__] = Term(function, weight, **fields)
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
    """exp(−4·‖error‖²) of the velocity along and across the body."""
    return jnp.exp(-4 * s.velocity_error)


@term(0.5, role="gain")
def yaw_tracking(s: Step) -> jax.Array:
    """exp(−4·error²) of the yaw rate."""
    return jnp.exp(-4 * ((s.gyro[2] - s.command.yaw_rate) * s.robot.size.time) ** 2)


@term(-2.0, chosen=("gait", 2.0))
def stall(s: Step) -> jax.Array:
    """The relative error of the speed along the way, squared. Without it, marching before a step pays too well."""
    return jnp.minimum(s.shortfall**2, 1)


@term(-4.0, chosen=("gait", 0.25))
def swing_force(s: Step) -> jax.Array:
    """Force on feet that should be in the air."""
    return jnp.mean((1 - s.stance) * (1 - jnp.exp(-((s.readings.foot_force / s.robot.size.mass) ** 2) / 100)))


@term(-4.0, chosen=("gait", 0.25))
def stance_velocity(s: Step) -> jax.Array:
    """Motion of feet that should be down."""
    return jnp.mean(s.stance * (1 - jnp.exp(-s.foot_velocity.dot(s.foot_velocity) / s.robot.size.speed**2 / 10)))


@term(-3.0, chosen=("gait", 0.15))
def missed_stance(s: Step) -> jax.Array:
    """Feet in the air when they should be down."""
    return jnp.mean(s.stance**2 * ~s.touching)


@term(-160.0, off_flat=0.05, units=_area, chosen=("body_height", 0.1))
def body_height(s: Step) -> jax.Array:
    """The squared error of the trunk's height above the ground."""
    return (s.motion.height - s.command.body_height) ** 2


@term(-5.0, off_flat=0.15)
def orientation(s: Step) -> jax.Array:
    """Tilt against the ground, less the commanded pitch; on level ground, ‖g_xy‖²."""
    return (s.motion.ground_normal.x + jnp.sin(s.command.body_pitch)) ** 2 + s.motion.ground_normal.y**2


@term(-30.0, off_flat=0.05, units=_area, chosen=("step_height", 0.0))
def foot_clearance(s: Step) -> jax.Array:
    """Swinging feet's squared errors of height, from the higher of the ground under them and a look-ahead on."""
    wanted = s.lift * s.command.step_height + jnp.maximum(s.motion.rise_ahead, 0)
    return jnp.sum((1 - s.stance) * (wanted - s.motion.foot_height) ** 2)


@term(-6.0, units=lambda size: size.length)
def stumble(s: Step) -> jax.Array:
    """How far swinging feet are from clearing a riser ahead. A blind robot is forgiven until it meets one."""
    rise, margin = s.motion.rise_ahead, 0.04 * s.robot.size.length
    short = jnp.maximum(rise + jnp.minimum(rise, margin) - s.motion.foot_height, 0) * (rise > 0)
    held_back = s.command.velocity.unit().dot(Vec.of(s.mean_error)) < -0.1
    warned = held_back | (jnp.ptp(s.motion.feet.z - s.motion.foot_height) > margin / 2)
    return warned * jnp.sum(s.lift * short)


@term(-350.0, off_flat=0.0, units=_area, chosen=("step_height", 0.0))
def step_height(s: Step) -> jax.Array:
    """The clearance at mid-swing. A smooth swing that fits the triangle above peaks a fifth too low."""
    return jnp.sum(s.lift**8 * (s.command.step_height - s.motion.foot_height) ** 2)


@term(-10.0, off_flat=0.1, units=_area, chosen=("gait", 0.3))
def raibert(s: Step) -> jax.Array:
    """The feet's squared distances from where Raibert's heuristic puts them."""
    error = s.motion.foot_offset - foot_places(s.command, s.stance_x, s.phase)
    return jnp.sum(error.x**2 + error.y**2)


@term(-160.0, off_flat=0.02, units=_area, chosen=("stance_width", 0.05))
def stance_width(s: Step) -> jax.Array:
    """The error of the mean of the front and the rear pair's width."""
    return (jnp.sum(LEFT * s.motion.foot_offset.y) / 2 - s.command.stance_width) ** 2


@term(-3.5, off_flat=0.3)
def collision(s: Step) -> jax.Array:
    """The number of knees, shins and heads on the ground."""
    return jnp.sum(s.readings.leg_contact) + s.readings.head_contact


@term(-2.0)
def trunk_clearance(s: Step) -> jax.Array:
    """Grows from 0 to 1 over the last 12 cm before the trunk touches, which ends the episode without warning."""
    return jnp.clip(1 - s.readings.trunk_gap / (0.12 * s.robot.size.length), 0, 1) ** 2


@term(-25.0, off_flat=0.6)
def joint_limits(s: Step) -> jax.Array:
    """The excess beyond the central 90% of each range."""
    low, high = s.robot.joint_limits.T
    return jnp.sum(jnp.maximum(jnp.abs(s.joint_pos - (low + high) / 2) - 0.45 * (high - low), 0))


@term(-0.04, units=_speed_squared)
def foot_slip(s: Step) -> jax.Array:
    """The squared speed of feet that touch the ground."""
    return jnp.sum(s.touching * (s.foot_velocity.x**2 + s.foot_velocity.y**2))


@term(-0.02, off_flat=0.3, units=_speed_squared)
def vertical_velocity(s: Step) -> jax.Array:
    """The trunk's, squared."""
    return s.motion.velocity.z**2


@term(-0.001, units=_rate_squared, chosen=("gait", 60.0))
def roll_pitch_rate(s: Step) -> jax.Array:
    """The trunk's, squared."""
    return s.gyro[0] ** 2 + s.gyro[1] ** 2


@term(-1e-4, off_flat=0.5, units=lambda size: size.torque**2)
def torque(s: Step) -> jax.Array:
    """Σ τ², which is what heats the motors."""
    return jnp.sum(s.readings.torque**2)


@term(-1e-4, off_flat=0.5, units=_rate_squared)
def joint_velocity(s: Step) -> jax.Array:
    """Σ q̇²."""
    return jnp.sum(s.joint_vel**2)


@term(-2.5e-7, off_flat=0.3, units=lambda size: size.frequency**4)
def joint_acceleration(s: Step) -> jax.Array:
    """Σ q̈²."""
    return jnp.sum(s.joint_acc**2)


@term(-0.01, off_flat=0.3)
def action_rate(s: Step) -> jax.Array:
    """‖Δa‖², with actions counted in steps of 0.25 rad whatever the action scale."""
    return jnp.sum(((s.targets[0] - s.targets[1]) / 0.25) ** 2)


@term(-0.1, off_flat=0.3)
def smoothness_1(s: Step) -> jax.Array:
    """The targets' squared first difference."""
    return jnp.sum((s.targets[0] - s.targets[1]) ** 2)


@term(-0.1, off_flat=0.3)
def smoothness_2(s: Step) -> jax.Array:
    """The targets' squared second difference."""
    return jnp.sum((s.targets[0] - 2 * s.targets[1] + s.targets[2]) ** 2)


@term(-3e-3, off_flat=0.08, units=lambda size: size.torque * size.frequency)
def joint_power(s: Step) -> jax.Array:
    """Σ abs(τ·q̇)."""
    return jnp.sum(jnp.abs(s.readings.power))


@term(0.0, off_flat=0.3, units=lambda size: (size.torque * size.frequency) ** 2)
def power_distribution(s: Step) -> jax.Array:
    """The variance of power over the joints."""
    return jnp.var(s.readings.power)


@term(-60.0, off_flat=0.01, chosen=("step_frequency", 0.01))
def clock_change(s: Step) -> jax.Array:
    """The share by which the policy speeds or slows its clock, squared."""
    return s.clock_rate**2


@term(-0.02, off_flat=0.1, units=lambda size: size.mass)
def cost_of_transport(s: Step) -> jax.Array:
    """Power over the commanded speed, in J/m, while the gait is the policy's to choose."""
    speed = (
        s.command.velocity.norm() + (0.35 + 0.2 * jnp.abs(s.command.yaw_rate) * s.robot.size.time) * s.robot.size.speed
    )
    return (1 - s.command.binds("gait")) * joint_power(s) / speed


@term(-1.5, off_flat=0.2)
def steady_error(s: Step) -> jax.Array:
    """The error of the mean velocity, relative to the command. Without it, slow commands are cheaper to ignore."""
    speed = s.command.velocity.norm() / s.robot.size.speed
    return jnp.minimum(Vec.of(s.mean_error).replace(z=0.0).norm() / (0.25 + speed), 0.6) + 0.3 * jnp.abs(
        s.mean_error[2]
    )


@term(-0.05, units=_speed_squared)
def foot_drag(s: Step) -> jax.Array:
    """The squared speed of feet that move within about a centimetre of the ground."""
    near = jnp.exp(-jnp.maximum(s.motion.foot_height, 0) / (0.0095 * s.robot.size.length))
    return jnp.sum(near * (s.foot_velocity.x**2 + s.foot_velocity.y**2))


@term(-2.0)
def fidget(s: Step) -> jax.Array:
    """Joint motion when told to stand, saturating so that a step to catch a push is still worth taking."""
    return (1 - s.command.moving) * jnp.tanh(jnp.mean(jnp.abs(s.joint_vel)) * s.robot.size.time / 4)


@term(0.07, off_flat=10.0, role="bonus")
def progress(s: Step) -> jax.Array:
    """1 less the relative error of the speed along the way. Unlike tracking, no cost scales it away at a riser."""
    return 1 - jnp.minimum(jnp.abs(s.shortfall), 1.5)


@term(2.0, off_flat=2.0, role="bonus", chosen=("gait", 0.0))
def in_gait(s: Step) -> jax.Array:
    """The share of feet that follow the clock, beyond a usual one. Without it, some seeds never learn to bound."""
    return s.gait_match - 0.8


@term(0.8, role="bonus")
def keeping_clear(s: Step) -> jax.Array:
    """−`collision` − 2·`trunk_clearance`. As costs alone they saturate, and a young policy slides on its shins."""
    return -collision(s) - 2 * trunk_clearance(s)


@term(0.6, role="bonus")
def survival(s: Step) -> jax.Array:
    """1, so that waiting at a riser beats tripping on it; −2 with a joint at its limit, where a real robot stops."""
    low, high = s.robot.joint_limits.T
    gap = jnp.minimum(s.joint_pos - low, high - s.joint_pos).min()
    return 1 - 3 * jnp.clip(1 - gap / 0.06, 0, 1)


@term(0.5, role="bonus")
def barrier(s: Step) -> jax.Array:
    """ḣ + λh, of the barriers on joint angles, speeds, torques and tilt."""
    return s.barrier


@term(0.0, units=lambda size: size.length**2 * size.speed)
def swing_clearance(s: Step) -> jax.Array:
    """Clearance without a clock: a foot should be at the step height while it travels."""
    return jnp.sum((s.command.step_height - s.motion.foot_height) ** 2 * s.foot_velocity.replace(z=0.0).norm())


@term(0.0, units=lambda size: size.speed)
def forward_error(s: Step) -> jax.Array:
    """The size of the error of vx."""
    return jnp.abs(s.motion.velocity.x - s.command.vx)


@term(0.0)
def drift(s: Step) -> jax.Array:
    """The squared errors of vy and of the yaw rate."""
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


class Weights(NamedTuple):
    weight: jax.Array  # (terms,)
    off_flat: jax.Array  # (terms,) factors on it
    chosen: jax.Array  # (terms,) likewise
    youth: jax.Array  # () 1 for a new policy, and halved in every `rewards.half_life` iterations


class Reward:
    """The terms whose weight is not zero."""

    def __init__(self, config: ConfigDict) -> None:
        self.config = config.rewards
        self.terms: dict[str, Term] = {
            name: config.registry.rewards[name] for name, weight in sorted(self.config.weight.items()) if weight
        }

    def weights(self) -> Weights:
        """Those of a fully grown policy."""
        config = self.config
        columns = (
            [config.weight[name] for name in self.terms],
            [config.off_flat[name] for name in self.terms],
            [config.chosen.get(name, 1.0) for name in self.terms],
            0.0,
        )
        return Weights(*(jnp.array(column, jnp.float32) for column in columns))

    def aged(self, weights: Weights, iterations: Any) -> Weights:
        return weights._replace(youth=jnp.float32(0.5 ** (iterations / self.config.half_life)))

    def masked(self, robot: Robot, motion: Motion, kind: jax.Array) -> Any:
        """From 0 to 1: how far `off_flat` applies. Flat ground is the first kind of terrain.

        A blind robot whose way to a staircase is masked learns to expect a riser at every step.
        """
        local = jnp.minimum(motion.relief / (_ROUGH * robot.size.length), 1)
        return {"local": local, "asymmetric": 1.0 * (kind != 0), "full": 0.0, "reduced": 1.0}[self.config.mask]

    def __call__(self, step: Step, weights: Weights, kind: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The reward, and each weighted term."""
        terms = self.terms.values()
        binding = jnp.array([step.command.binds(term.chosen[0]) if term.chosen else 1.0 for term in terms])
        values = jnp.stack([self._value(name, step) for name in self.terms])
        masked = self.masked(step.robot, step.motion, kind)
        mask = 1 + (weights.off_flat - 1) * masked
        # Heavy costs at the start would teach a policy to stand still.
        grown = 1 - (1 - self.config.early) * weights.youth * np.array([term.role != "gain" for term in terms])
        values *= weights.weight * grown * mask * jnp.where(binding, 1, weights.chosen)
        gain, cost, bonus = (
            jnp.sum(values * np.array([term.role == role for term in terms])) for role in ("gain", "cost", "bonus")
        )
        gain *= 1 + (self.config.flat_gain - 1) * (1 - weights.youth) ** 2 * (1 - masked)
        return (gain * jnp.exp(cost) if self.config.form == "product" else gain + cost) + bonus, values

    def _value(self, name: str, step: Step) -> jax.Array:
        value = self.terms[name].function(step) / self.terms[name].units(step.robot.size)
        if jnp.shape(value):
            raise UserError(f"The reward term {name!r} must give one number, not an array of shape {value.shape}.")
        return value
