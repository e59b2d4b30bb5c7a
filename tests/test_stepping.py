"""The prior, and the reflex that adapts it."""

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import make_config

from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.task import commands
from mjx_loco.task.controller import Controller


def walked(robot, risers, vx=0.5, **overrides):
    """The feet that the targets ask for, (steps, 4, 3) from the trunk, and the clock, for estimates in dm."""
    controller = Controller(config := make_config(**overrides), robot)
    wanted = commands.default_command(config.commands)._replace(vx=vx)
    command, state = commands.enveloped(config.commands, jnp.ones((5, 2)), wanted), controller.initial_state()
    feet, clocks = [], []
    for riser in risers:
        state, targets = controller.act(state, jnp.zeros(len(controller.action_mirror)).at[13:].set(riser), command)
        feet.append(robot.legs(Vec(0.0, 0.0, 0.0), Quat.of(jnp.eye(4)[0]), targets).foot.array())
        clocks.append(state.clock)
    return np.array(feet), np.unwrap(clocks, period=1)


def test_without_a_riser_the_reflex_changes_nothing(robot):
    calm, plain = walked(robot, [0.0] * 30), walked(robot, [0.0] * 30, **{"control.reflex": 0})
    np.testing.assert_allclose(calm[0], plain[0], atol=1e-6)
    assert np.ptp(calm[0][..., 2], axis=0).max() < 0.05


@pytest.mark.parametrize("vx", [0.5, -0.5])
def test_a_riser_brings_high_slow_steps_that_push_from_behind(robot, vx):
    (low, clock), (high, slower) = (walked(robot, [riser] * 40, vx) for riser in (0.0, 2.0))
    assert np.ptp(high[5:, :, 2], axis=0).min() > 0.18
    assert (slower[-1] - slower[9]) / (clock[-1] - clock[9]) == pytest.approx(0.85, abs=0.01)
    assert np.sign(vx) * (high - low)[..., 0].mean() < -0.05


def test_the_reflex_outlasts_its_estimate_and_then_fades(robot):
    lift = walked(robot, [2.0] * 5 + [0.0] * 95)[0][..., 2]
    assert np.ptp(lift[5:25], axis=0).max() > 0.12
    assert np.ptp(lift[70:], axis=0).max() < 0.05


def test_a_step_down_brings_a_tall_slow_robot_to_the_default_height_and_clock(robot):
    (tall, slow), (low, quick) = (walked(robot, [riser] * 40) for riser in (0.0, -1.5))
    assert np.median((low - tall)[10:, :, 2]) == pytest.approx(0.37 - 0.3, abs=0.02)
    assert (quick[-1] - quick[9]) / 30 / 0.02 == pytest.approx(2.5, abs=0.01)
    assert slow[-1] < 0.85 * quick[-1]
