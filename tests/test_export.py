import json
import shutil

import jax
import numpy as np
import onnx
import pytest
from conftest import ROOT, finished, make_config, refused, script
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mjx_loco import api, cli
from mjx_loco.errors import UserError
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Conditions, Trial, run_trials, varied
from mjx_loco.export.model import control_step, export_model
from mjx_loco.importer.reader import read_robot
from mjx_loco.policy.actor import Policy
from mjx_loco.run import saved_config
from mjx_loco.run.folder import Stored, shipped
from mjx_loco.task import commands
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout

NET = ROOT / "robots/go1/simulated_motor.npz"


class Shadowed(ExportedPolicy):
    """Runs the JAX policy beside the export. Each keeps its own state."""

    def __init__(self, *trained):
        super().__init__(export_model(*trained), ROOT)
        self.step, self.errors = jax.jit(jax.vmap(control_step(*trained)[0])), []
        self.jax_state = np.zeros((1, self.state_size), np.float32)

    def __call__(self, **inputs):
        targets, state = super().__call__(**inputs)
        given = (np.float32(inputs[name]) for name in self.input_sizes if name != "state")
        expected, self.jax_state = self.step(*given, self.jax_state)
        self.errors.append(np.abs(targets - expected).max())
        return targets, state


def untrained(**overrides):
    config = make_config(**overrides)
    robot = read_robot(config.robot)
    policy = jax.jit(lambda key: Policy.create(config, layout(config, Controller(config, robot)), key))(
        jax.random.PRNGKey(0)
    )
    policy.actor.head.kernel[...] *= 5
    facts = {"ready": True, "steps": 0, "speed_limits": {each.name: [3, 2] for each in commands.gaits(config.commands)}}
    return Stored(config, robot, saved_config.described(config)), policy, facts


@pytest.fixture(scope="module")
def fresh():
    return ExportedPolicy(export_model(*untrained()), ROOT)


@pytest.mark.parametrize("actor", ["shipped", "gru", "elu", "walk_these_ways", "dreamwaq", "energy"])
def test_export_matches_jax_over_1000_closed_loop_steps(actor):
    if actor == "shipped":
        parts, facts = shipped("go1").networks(stored := shipped("go1").read())
        policy = Shadowed(stored, parts["policy"], facts)
    elif actor not in ("gru", "elu"):
        policy = Shadowed(*untrained(source=f"configs/go1.py:{actor}"))
    else:
        options = (
            {"actor": "gru", "control.clock_range": 0}
            if actor == "gru"
            else {"network.activation": "elu", "control.clock_range": 0.3}
        )
        policy = Shadowed(*untrained(**options))
    style = {"step_height": 0.04} if "step_height" in policy.names else {}
    script = np.repeat(
        [policy.command(policy.gaits[0] and gait, vx=0.4, **style) for gait in ("trot", "pace", "bound", "trot")],
        250,
        axis=0,
    )
    list(run_trials(policy, [Trial(Course(), Conditions(), script)]))
    assert len(policy.errors) == 1000
    assert max(policy.errors) < 1e-4


def test_the_file_keeps_the_contract(fresh):
    model = onnx.load_from_string(fresh.model)
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 15)] and model.ir_version == 8
    onnx.checker.check_model(model, full_check=True)
    assert len({node.name for node in model.graph.node}) == len(model.graph.node)
    sizes = {x.name: x.type.tensor_type.shape.dim[1].dim_value for x in (*model.graph.input, *model.graph.output)}
    assert sizes.pop("state") == sizes.pop("next_state")
    assert sizes == {"gyro": 3, "gravity": 3, "joint_pos": 12, "joint_vel": 12, "command": 11, "joint_targets": 12}
    info = json.loads({entry.key: entry.value for entry in model.metadata_props}["mjx_loco"])
    keys = "joint_names default_pose kp kd control_dt command_names command_default command_ranges"
    keys += " gaits joint_limits torque_limits latency_range duties optional robot steps"
    assert list(info) == keys.split()
    names = "vx vy yaw_rate body_height step_frequency step_height stance_width theta1 theta2 theta3 duty"
    assert info["command_names"] == names.split()


def at_rest(policy, command):
    sensors = {
        "gyro": np.zeros(3),
        "gravity": [0, 0, -1],
        "joint_pos": policy.robot.default_pose,
        "joint_vel": np.zeros(12),
    }
    return {
        name: np.array([x], float)
        for name, x in (sensors | {"command": command, "state": np.zeros(policy.state_size)}).items()
    }


def test_the_graph_clips_commands(policy):
    top = np.array(policy.description["command_ranges"])[:, 1]
    beyond = top + 100 * ~np.isin(policy.names, commands.THETA)
    np.testing.assert_array_equal(policy(**at_rest(policy, beyond))[0], policy(**at_rest(policy, top))[0])


@pytest.mark.parametrize("which", ["policy", "fresh"])
@given(data=st.data())
def test_any_input_gives_finite_targets_within_the_limits(policy, fresh, which, data):
    policy = {"policy": policy, "fresh": fresh}[which]
    inputs = {name: data.draw(arrays(np.float32, (1, size))) for name, size in policy.input_sizes.items()}
    targets, state = policy(**inputs)
    low, high = policy.robot.joint_limits.T
    assert (targets >= low).all() and (targets <= high).all() and np.isfinite(state).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_the_robot_walks_on_after_a_bad_sample(policy, bad):
    class Glitching(ExportedPolicy):
        calls = 0

        def __call__(self, **inputs):
            self.calls += 1
            return super().__call__(
                **{k: x * 0 + bad if self.calls == 50 and k != "state" else x for k, x in inputs.items()}
            )

    trial = Trial(Course(), Conditions(), np.tile(policy.command("trot", vx=0.5), (200, 1)))
    ((_, record),) = run_trials(Glitching(policy.model, ROOT), [trial])
    assert not record.fell and record.velocity[-50:, 0].mean() == pytest.approx(0.5, abs=0.1)


def test_the_envelope_narrows_turns_and_quickens_steps_with_speed(config):
    limits = np.tile(np.float32([3, 2]), (len(commands.gaits(config.commands)), 1))
    limits[3] = (2, 1)
    wanted = commands.default_command(config.commands)._replace(vx=3.0, vy=0.6, yaw_rate=-2.0, step_frequency=2.0)
    bound = commands.enveloped(config.commands, limits, wanted._replace(theta1=0.0, theta2=0.5, theta3=0.0))
    np.testing.assert_allclose([*bound[:3], bound.step_frequency], [3, 0.6 / 9, -2 / 9, 4], rtol=1e-5)
    assert commands.enveloped(config.commands, limits, wanted._replace(theta1=0.0, theta2=0.0, theta3=0.0)).vx == 2


def test_a_fast_turn_does_not_fell_a_bound(policy):
    vx = np.minimum(np.linspace(0, 2, 300), 1) * policy.ranges["vx"][1]
    script = policy.command("bound", vx=vx, yaw_rate=2.0 * (np.arange(300) > 150))
    trials = [Trial(Course(), varied(policy.robot, np.random.default_rng(seed), 0.8), script) for seed in range(15)]
    assert sum(record.fell for _, record in run_trials(policy, trials)) <= 1


def test_the_default_leaves_the_style_to_the_policy(fresh):
    default = dict(zip(fresh.names, fresh.command(), strict=True))
    assert [default[name] for name in commands.STYLE] == [commands.CHOOSE] * 5
    told = fresh(**at_rest(fresh, fresh.command(vx=0.5, body_height=0.25)))[0]
    assert np.abs(told - fresh(**at_rest(fresh, fresh.command(vx=0.5)))[0]).max() > 0.1


def test_the_controller_ramps_the_speed_and_holds_the_heading(config, robot):
    controller, limits = Controller(config, robot), np.ones((len(commands.gaits(config.commands)), 2), np.float32)
    state, wanted = controller.initial_state(), commands.default_command(config.commands)._replace(vx=1.0)
    for _ in range(5):
        state, command = controller.follow(
            state, {"gyro": np.array([0, 0, 0.5]), "gravity": np.array([0, 0, -1])}, wanted, limits
        )
    np.testing.assert_allclose([command.vx, command.yaw_rate], [0.4, -0.05], rtol=1e-4)


def test_a_run_on_a_net_exports_the_nets_gains(tmp_path):
    net = dict(np.load(NET))
    np.savez(tmp_path / "stiff.npz", **net | {"w3": 2 * net["w3"], "b3": 2 * net["b3"]})
    info = ExportedPolicy(export_model(*untrained(**{"robot.actuator": tmp_path / "stiff.npz"})), ROOT).description
    assert (info["kp"], info["kd"]) == pytest.approx((40, 1.44), rel=0.12)


@pytest.mark.parametrize("other", [f"--actuator={NET}", f"--model={ROOT / 'robots/go2/robot.xml'}"])
def test_an_export_takes_no_other_robot(exported, tmp_path, capsys, other):
    assert "fine-tune" in refused(
        capsys, [f"--policy={exported}", other, f"--export={tmp_path / 'p.onnx'}"], cli.evaluate
    )
    assert not list(tmp_path.iterdir())


def test_a_misspelt_command_is_refused(policy):
    with pytest.raises(UserError, match="no command 'body_hieght'. Choose from: vx"):
        policy.command("trot", body_hieght=0.25)


def test_an_export_loads_as_its_run_does(policy, exported):
    assert api.load_policy(exported).description == policy.description


def test_the_example_walks_without_the_package(exported, tmp_path):
    for name in ("examples", "deploy"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("mjx_loco", "jax", "cyclonedds"):
        (tmp_path / f"examples/{name}.py").write_text("raise ImportError")
    output = finished(script(tmp_path / "examples/run_policy.py", exported, "--seconds=6", "--gait=pace"))
    assert float(output.split()[1]) == pytest.approx(3, abs=0.5)
