"""Each term against a value worked out by hand for one made-up step."""

from math import exp, tanh

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import make_config
from hypothesis import given
from hypothesis import strategies as st

from mjx_loco.sim.simulator import Readings
from mjx_loco.sim.spatial import Vec
from mjx_loco.task import barriers, gait, rewards
from mjx_loco.task.commands import Command
from mjx_loco.task.motion import Motion

A = jnp.array
# FR and RL are in mid-stance and FL and RR in mid-swing, so C is (1, 0, 0, 1) to within 4e-4.
BY_HAND = {
    "linear_tracking": exp(-4 * (0.2**2 + 0.1**2)),
    "yaw_tracking": exp(-4 * 0.3**2),
    "stall": 0.2**2,
    "swing_force": (1 - exp(-1)) / 4,
    "stance_velocity": (1 - exp(-0.25 / 10)) / 4,
    "missed_stance": 1 / 4,
    "body_height": 0.02**2,
    "orientation": 0.1**2 + 0.2**2,
    "foot_clearance": (0.1 + 0.15 - 0.07) ** 2 + (0.1 - 0.12) ** 2,
    "stumble": 0,
    "step_height": 0.03**2 + 0.02**2,
    "raibert": 0.05**2 + 2 * 0.02**2,
    "stance_width": 0.02**2,
    "collision": 1.75,
    "trunk_clearance": 0.75**2,
    "joint_limits": -0.9 - (-0.888 - 0.05 * 1.833),
    "foot_slip": 0.3**2 + 1,
    "vertical_velocity": 0.3**2,
    "roll_pitch_rate": 1 + 4,
    "torque": 12 * 4,
    "joint_velocity": 12 * 9,
    "joint_acceleration": 12 * 100,
    "action_rate": 12 * (0.2 / 0.25) ** 2,
    "smoothness_1": 12 * 0.2**2,
    "smoothness_2": 12 * 0.1**2,
    "joint_power": 72,
    "power_distribution": 36,
    "clock_change": 0.01,
    "cost_of_transport": 0,
    "steady_error": 0.05 / 1.25 + 0.03,
    "foot_drag": 0.3**2 + exp(-0.07 / 0.0095),
    "fidget": 0,
    "progress": 0.8,
    "in_gait": 0.5 - 0.8,
    "keeping_clear": -1.75 - 2 * 0.75**2,
    "survival": 1 - 3 * (1 - 0.012 / 0.06),
    "barrier": 0.25,
    "swing_clearance": 0.1**2 * 0.3 + 0.03**2 + 0.02**2 * 2,
    "forward_error": 0.2,
    "drift": 0.1**2 + 0.3**2,
    "work": 0,
    "alive": 1,
}


@pytest.fixture(scope="module")
def step(robot):
    motion = Motion(
        heading=0.0,
        velocity=Vec(0.8, 0.1, 0.3),
        gravity=None,
        ground_normal=Vec(0.1, 0.2, 0.97),
        height=0.28,
        scan=None,
        feet=Vec(0.0, 0.0, A([0, 0.07, 0.12, 0])),
        foot_offset=Vec(A([0.25, 0.2, -0.2, -0.2]), A([-0.15, 0.17, -0.17, 0.15]), 0.0),
        foot_height=A([0, 0.07, 0.12, 0]),
        rise_ahead=A([0, 0.15, -0.15, 0]),
        riser=0.15,
        relief=0.015,
    )
    return rewards.Step(
        robot=robot,
        command=Command(1.0, 0.0, 0.0, 0.3, 2.0, 0.1, 0.3, 0.5, 0.0, 0.0),
        motion=motion,
        readings=Readings(
            jnp.full(12, 2.0), A([6.0, -6.0] * 6), A([60.0, 10, 0, 0]), A([1, 0.5, 0, 0]), 0.25, 0.0, 0.03
        ),
        phase=A([0.25, 0.75, 0.75, 0.25]),
        foot_velocity=Vec(A([0.3, 1, 2, 0]), jnp.zeros(4), A([0.4, 0, 0, 0])),
        gyro=A([1, 2, 0.3]),
        joint_pos=A(robot.default_pose).at[2].set(-0.9),
        joint_vel=jnp.full(12, 3.0),
        joint_acc=jnp.full(12, 10.0),
        targets=A([0.3, 0.1, 0.0])[:, None] * jnp.ones(12),
        clock_rate=0.1,
        stance_x=np.array([0.2, 0.2, -0.2, -0.2]),
        barrier=0.25,
        mean_error=A([0.03, -0.04, 0.1]),
    )


@pytest.mark.parametrize("name", rewards.TERMS)
def test_term_has_its_hand_computed_value(step, name):
    assert rewards.TERMS[name].function(step) == pytest.approx(BY_HAND[name], rel=0.01, abs=1e-6)


def test_raibert_follows_every_velocity_command(step):
    # At touchdown a foot leads its place by an eighth of a second of travel, at 2 Hz.
    command = step.command._replace(vx=0.8, vy=0.4, yaw_rate=1.0)
    x, y = step.stance_x, np.array([-0.15, 0.15, -0.15, 0.15])
    motion = step.motion._replace(foot_offset=Vec(x + (0.8 - y) / 8, y + (0.4 + x) / 8, 0.0))
    assert rewards.raibert(step._replace(command=command, motion=motion, phase=jnp.zeros(4))) == pytest.approx(
        0, abs=1e-9
    )


def test_work_is_signed_and_orientation_follows_the_pitch_command(step):
    assert rewards.work(step._replace(readings=step.readings._replace(power=A([5.0, -2.0] * 6)))) == 18
    nose_up = step._replace(command=step.command._replace(body_pitch=-np.arcsin(0.1)))
    assert rewards.orientation(nose_up) == pytest.approx(0.2**2)


def test_a_zero_command_asks_for_no_swing(step):
    standing = step._replace(command=step.command._replace(vx=0.0), phase=jnp.full(4, 0.6))
    assert rewards.foot_clearance(standing) == rewards.swing_force(standing) == rewards.stumble(standing) == 0
    assert rewards.raibert(standing) == pytest.approx(BY_HAND["raibert"])
    assert rewards.fidget(standing) == pytest.approx(tanh(3 / 4))


def total(step, kind=0, weights=(), **options):
    only = {f"rewards.weight.{name}": dict(weights).get(name, 0) for name in rewards.TERMS}
    reward = rewards.Reward(make_config(**only, **{"rewards.mask": "asymmetric", "rewards.flat_gain": 1} | options))
    return reward(step, reward.weights(), kind)[0]


def test_costs_scale_the_tracking_reward_and_the_barrier_adds_to_it(step):
    weights = {"linear_tracking": 1, "yaw_tracking": 0.5, "collision": -2, "barrier": 2}
    gain = exp(-0.2) + 0.5 * exp(-0.36)
    assert total(step, 0, weights, **{"rewards.form": "sum"}) == pytest.approx(gain - 3.5 + 0.5, rel=1e-5)
    assert total(step, 0, weights) == pytest.approx(gain * exp(-3.5) + 0.5, rel=1e-5)


@pytest.mark.parametrize(
    ("mode", "on_flat", "on_stairs"),
    [("local", 0.625, 0.625), ("asymmetric", 1, 0.25), ("full", 1, 1), ("reduced", 0.25, 0.25)],
)
def test_the_mask_goes_by_terrain(step, mode, on_flat, on_stairs):
    options = {"rewards.mask": mode, "rewards.off_flat.torque": 0.25, "rewards.form": "sum"}
    assert [total(step, kind, {"torque": -1}, **options) / -48 for kind in (0, 1)] == pytest.approx(
        [on_flat, on_stairs]
    )


def test_gains_are_raised_only_away_from_the_mask(step):
    rewarded = [total(step, kind, {"linear_tracking": 1}, **{"rewards.flat_gain": 3}) for kind in (0, 1)]
    assert rewarded == pytest.approx([3 * exp(-0.2), exp(-0.2)])


def test_the_flat_gain_comes_in_after_the_costs(step):
    only = {f"rewards.weight.{name}": float(name == "linear_tracking") for name in rewards.TERMS}
    reward = rewards.Reward(make_config(**only, **{"rewards.mask": "full", "rewards.half_life": 10}))
    factors = [reward(step, reward.aged(reward.weights(), age), 0)[0] / exp(-0.2) for age in (0, 10, 1e4)]
    assert factors == pytest.approx([1, 1 + 2 / 4, 3])


def test_costs_grow_to_their_weights_and_gains_start_whole(step):
    reward = rewards.Reward(make_config(**{"rewards.early": 0.2, "rewards.half_life": 10}))
    full = reward(step, reward.weights(), 0)[1]
    for iterations, share in ((0, 0.2), (10, 0.6), (1e4, 1)):
        expected = full * np.array([1 if term.role == "gain" else share for term in reward.terms.values()])
        np.testing.assert_allclose(reward(step, reward.aged(reward.weights(), iterations), 0)[1], expected, rtol=1e-5)


def test_a_local_mask_spares_the_level_ground_before_a_staircase(step):
    reward = rewards.Reward(make_config())
    assert reward.masked(step.robot, step.motion._replace(relief=0.0), 1) == 0


def test_a_robot_is_forgiven_only_the_first_riser(step):
    climbing = step._replace(motion=step.motion._replace(feet=Vec(0.0, 0.0, A([0.15, 0.07, 0.12, 0]))))
    held_back = step._replace(mean_error=A([-0.3, 0, 0]))
    assert rewards.stumble(step) == 0
    assert rewards.stumble(climbing) == rewards.stumble(held_back) == pytest.approx(0.15 + 0.04 - 0.07)


def test_what_is_left_to_the_policy_binds_it_less_and_costs_it_energy(step):
    free = step._replace(command=step.command._replace(told={"gait": 0.0, "body_height": 0.0}))
    options = {"rewards.form": "sum", "rewards.chosen.body_height": 0.1}
    assert total(free, 0, {"body_height": -1e4}, **options) == pytest.approx(-0.4, rel=1e-4)
    assert rewards.cost_of_transport(free) == pytest.approx(72 / 1.35)


@given(st.tuples(*[st.integers(0, 19)] * 4), st.floats(0.1, 0.9))
def test_any_gait_has_its_offsets_and_its_duty(twentieths, duty):
    offsets, clock = np.array(twentieths) / 20, np.arange(1000) / 1000
    theta = np.array(gait.Gait("any", tuple(offsets), duty).theta)
    np.testing.assert_allclose(np.diff(np.exp(2j * np.pi * (gait.offsets(theta) - offsets))), 0, atol=1e-4)
    np.testing.assert_allclose(np.mean(gait.foot_phases(clock[:, None], theta, duty) < 0.5, 0), duty, atol=2e-3)


def test_barriers(config):
    assert barriers.exponential(A(0.9), -1, 1, 11) == pytest.approx(1 - exp(-1.1) - exp(-20.9))
    assert barriers.exponential(A(50.0), -1, 1, 11) == pytest.approx(1 - exp(1))
    assert barriers.quadratic(A(0.5), -1, 1, 0) == pytest.approx(0.75)
    assert barriers.shaping(config.barriers, 0.1, 0.08) == pytest.approx(-1 + 0.08)


def test_desired_contact():
    np.testing.assert_allclose(gait.desired_contact(A([0, 0.1, 0.25, 0.6])), [0.5, 0.9234, 0.9996, 0.0766], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "with_front_right"),
    [("trot", [1, 0, 0, 1]), ("pace", [1, 0, 1, 0]), ("bound", [1, 1, 0, 0]), ("hop", [1] * 4)],
)
def test_legs_that_move_together(name, with_front_right):
    phases = gait.foot_phases(0.125, A({each.name: each.theta for each in gait.GAITS}[name]), 0.5)
    assert (phases == phases[0]).tolist() == with_front_right
