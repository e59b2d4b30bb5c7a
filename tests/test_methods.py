"""The published methods, as configs over the one core."""

from types import SimpleNamespace

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import KINDS, TINY, digests, make_config, networks, train

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.evaluate import report, scorecard
from mjx_loco.importer.reader import read_robot
from mjx_loco.interface import Tally
from mjx_loco.learn.agent import Agent
from mjx_loco.policy.estimators import CENet, EstimatorTargets
from mjx_loco.policy.layers import Convolution
from mjx_loco.run import checkpoints, teachers, training
from mjx_loco.run.config import resolved
from mjx_loco.run.folder import Stored
from mjx_loco.run.methods import METHODS
from mjx_loco.run.metrics import read_metrics
from mjx_loco.sim.patterns import LENGTH
from mjx_loco.sim.spatial import Vec
from mjx_loco.sim.terrain import APRON, Terrain, Tile
from mjx_loco.task import sampling, speeds
from mjx_loco.task.env import Env


def method(name, **overrides):
    return make_config(f"configs/go1.py:{name}", **overrides)


@pytest.mark.parametrize("name", METHODS)
def test_an_iteration_traces_on_mjx(name):
    config = method(name, **TINY, engine="mjx")
    stored = Stored(config, read_robot(config.robot), {})
    env, trainer = training.parts(stored, teachers.found(stored))
    state = jax.eval_shape(trainer.start, env.params(), jax.random.PRNGKey(0))
    chex.assert_trees_all_equal_shapes_and_dtypes(state, jax.eval_shape(lambda s: trainer.iterate(s, 0.5)[0], state))
    assert not config.commands.optional


@pytest.mark.parametrize("robot", ["stoch3", "mule"])
def test_a_methods_values_scale_with_the_robot(robot):
    configs = {name: make_config(f"configs/{robot}.py:{name}") for name in METHODS}
    size, commands = read_robot(configs["energy"].robot).size, configs["dreamwaq"].commands
    assert commands.default.step_height == pytest.approx(0.12 * size.length, abs=1e-4)
    assert configs["energy"].commands.vx == pytest.approx(1.6 * size.speed, abs=1e-4)
    assert make_config(f"configs/{robot}.py:energy", **{"commands.vx": 1.5}).commands.vx == 1.5


def test_a_methods_budget_follows_the_device(robot):
    config = api.load_config("configs/go1.py:dreamwaq")
    assert [resolved(config, robot, kind, 1).total_steps for kind in ("cpu", "gpu")] == [17e6, 200e6]


@pytest.mark.parametrize(
    ("change", "fell"),
    [
        ({}, False),
        ({"gravity": Vec(0.21, 0.0, -0.97)}, True),
        ({"gravity": Vec(0.0, 0.38, -0.92)}, False),
        ({"gravity": Vec(0.0, -0.4, -0.92)}, True),
        ({"height": 0.23}, True),
        ({"leg_contact": np.array([0, 0.5, 0, 0])}, True),
    ],
)
def test_energy_ends_an_episode_early_where_the_main_method_does_not(robot, config, change, fell):
    upright = {"gravity": Vec(0.0, 0.0, -1.0), "height": 0.3, "leg_contact": np.zeros(4)}
    state = SimpleNamespace(**upright | change, head_contact=0.0, trunk_contact=0.0)
    step = SimpleNamespace(motion=state, readings=state)
    assert [Env(each, robot).episodes._fell(step) for each in (method("energy"), config)] == [fell, False]


def test_the_report_is_as_written():
    config = method("report")
    assert config.total_steps == 3500 * config.num_envs * config.ppo.rollout_steps
    assert not config.network.symmetric
    assert config.network.body == config.network.critic == (512, 256, 128) and config.control.history_bins == (1,) * 30
    assert config.control.clock_range == config.control.prior == config.rewards.weight.stall == 0
    assert config.rewards.mask == "asymmetric" and config.rewards.look_ahead > 0 and config.rewards.weight.barrier > 0
    assert read_robot(config.robot).net and config.robot.score_on == "pd"


def test_rma_trains_the_teacher_and_then_only_the_adapter(tmp_path):
    options = {"source": "configs/go1.py:energy", "checkpoint_seconds": 0, "estimator.teacher_share": 0.5}
    run = train(tmp_path / "run", 4, **options, **{"ppo.average_over": 1})
    assert [row["ppo/trust"] for row in read_metrics(run.metrics)] == [0, 0, 1, 1]
    like = networks(run)["policy"]
    last, _, taught = (
        checkpoints.load(path, {}).part("policy", like).actor for path in checkpoints.saved(run.checkpoints)
    )
    for (path, a), b in zip(jax.tree.leaves_with_path(taught), jax.tree.leaves(last), strict=True):
        assert np.allclose(a, b, atol=1e-6) != ("adapter" in str(path)), path

    whole = digests(run)
    checkpoints.set_aside_after(run.checkpoints, int(checkpoints.saved(run.checkpoints)[-1].name))
    with pytest.raises(UserError, match="before its estimator had learned"):
        api.load_policy(run.path)
    assert digests(train(run.path, 4, **options, **{"ppo.average_over": 1})) == whole

    policy = api.load_policy(run.path)
    assert policy.description["command_names"] == ["vx"] and policy.input_sizes["foot_contact"] == 4
    assert "free" in report.table(scorecard.scorecard(policy, 1, 0))


def test_cenet_has_the_three_losses_and_bootstraps(robot):
    config = method("dreamwaq_table1")
    sizes = Env(config, robot).layout
    net = jax.jit(lambda key: Agent.create(config, sizes, key))(jax.random.PRNGKey(0)).policy.actor.estimator
    net = jax.tree.map(jnp.zeros_like, net)
    net.posterior.bias[...] += 1  # a mean of 1 and a variance of e
    x, memory = jnp.ones((1, 1, len(sizes.actor))), jnp.zeros((1, 0))
    lesson = EstimatorTargets(
        jnp.full((1, 1, 3), 2.0), False, jnp.full((1, 1, len(sizes.frame)), 3.0), jax.random.PRNGKey(0)
    )
    guided, trusted = (net(memory, x, None, lesson._replace(use_estimate=flag)) for flag in (False, True))
    assert guided.loss.item() == pytest.approx(4 + 9 + config.estimator.beta * (np.e - 1) / 2)
    assert guided.features.ravel().tolist() == [2] * 3 + [1] * 16
    np.testing.assert_array_equal(trusted.features, net(memory, x, None, None).features)
    assert CENet.use_chance(config, 0, jnp.array([1.0, 3.0])) == pytest.approx(1 - np.tanh(0.5))
    assert CENet.use_chance(config, 0, jnp.zeros(2)) == 0


def test_the_convolution_matches_the_librarys():
    from flax import nnx

    layer, x = Convolution(4, 8, 4, "relu", False, nnx.Rngs(0)), np.random.default_rng(0).normal(size=(2, 50, 4))
    kernel = layer.layers[0].kernel[...].reshape(8, 4, 4)
    expected = jax.lax.conv_general_dilated(
        jnp.asarray(x), kernel, (4,), "VALID", dimension_numbers=("NWC", "WIO", "NWC")
    )
    np.testing.assert_allclose(layer(jnp.asarray(x)), np.maximum(expected, 0), atol=1e-5)


def drawn(config, reach):
    keys = jax.random.split(jax.random.PRNGKey(0), 3000)
    return jax.jit(jax.vmap(lambda key: sampling.draw_command(config, key, reach, jnp.array(True), 0.0, 0)))(keys)


def test_the_grid_widens_around_a_tracked_cell_of_one_gait():
    config = method("walk_these_ways").commands
    grid = speeds.Grid(config)
    reach = grid.initial()
    np.testing.assert_allclose(grid.limits(reach), 1)
    _, cell = grid.evidence(reach[1], np.array([0.9, 0.1]), np.ones(2))
    counts = 100.0 * (np.arange(4)[:, None] == 1) * cell.ravel()
    for _ in range(40):
        reach = grid.widened(reach, Tally(0.9 * counts, counts))
    np.testing.assert_allclose(grid.limits(reach), [[1, 1], [1.5, 1], [1, 1], [1, 1]])
    order = drawn(config, reach)
    fast = order.command.vx > 1
    assert fast.any() and (order.gait[fast] == 1).all() and order.command.yaw_rate[fast].min() >= -0.5
    assert order.command.body_pitch.max() == pytest.approx(0.4, abs=0.01) and order.command.moving.all()


def test_commands_that_are_not_given_stay_at_their_defaults():
    config = method("energy").commands
    command = drawn(config, speeds.Limits(config).initial()).command
    assert 0.3 <= command.vx.min() < 0.375 and 1.5 < command.vx.max() <= 1.6
    assert all(np.ptp(values) == 0 for values in jax.tree.leaves(command)[1:]) and not command.vy.any()


def test_fractal_ground_goes_on_without_a_seam():
    tile, x = Tile(list(KINDS).index("fractal"), 0.3, 0.1, 0.0), jnp.arange(APRON * 0.3 + 0.005, 12, 0.01)
    height = np.asarray(Terrain(KINDS, 64).height(tile, x, 0 * x + 0.15))
    np.testing.assert_allclose(height[LENGTH * 30 :], height[: -LENGTH * 30], atol=1e-5)
    assert np.ptp(height) > 0.01 > np.abs(np.diff(height)).max()
