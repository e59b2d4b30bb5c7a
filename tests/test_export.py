import ast
import importlib.util
import json

import jax
import numpy as np
import onnx
import pytest
from conftest import ROOT, finished, make_config, script

from mjx_loco import api
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.export import control_step, export_model
from mjx_loco.evaluate.policy import Policy
from mjx_loco.evaluate.trials import Conditions, Trial, run_trials
from mjx_loco.learn.networks import Agent
from mjx_loco.run.folder import Trained, shipped
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout

spec = importlib.util.spec_from_file_location("run_policy", ROOT / "examples/run_policy.py")
example = importlib.util.module_from_spec(spec)
spec.loader.exec_module(example)


class Shadowed(Policy):
    """Runs the JAX policy beside the export. Each keeps its own state."""

    def __init__(self, config, robot, trained):
        super().__init__(export_model(config, robot, trained), ROOT)
        self.step, self.errors = jax.jit(jax.vmap(control_step(config, robot, trained)[0])), []
        self.jax_state = np.zeros((1, self.state_size), np.float32)

    def __call__(self, **inputs):
        targets, state = super().__call__(**inputs)
        given = (np.float32(inputs[name]) for name in list(self.input_sizes)[:-1])
        expected, self.jax_state = self.step(*given, self.jax_state)
        self.errors.append(np.abs(targets - expected).max())
        return targets, state


def untrained(robot, **overrides):
    config = make_config(**overrides)
    agent = jax.jit(lambda key: Agent.create(config, layout(config, Controller(config, robot)), key))(
        jax.random.PRNGKey(0)
    )
    agent.actor.head.kernel[...] *= 5
    return config, robot, Trained(agent, np.ones((4, 2)))


@pytest.mark.parametrize("actor", ["shipped", "gru", "elu", "walk_these_ways", "dreamwaq", "energy"])
def test_export_matches_jax_over_1000_closed_loop_steps(robot, actor):
    if actor == "shipped":
        config, robot = shipped("go1").read()
        policy = Shadowed(config, robot, shipped("go1").trained(config, robot))
    elif actor not in ("gru", "elu"):
        policy = Shadowed(*untrained(robot, source=f"configs/go1.py:{actor}"))
    else:
        options = (
            {"actor": "gru", "control.clock_range": 0}
            if actor == "gru"
            else {"network.activation": "elu", "control.clock_range": 0.3}
        )
        policy = Shadowed(*untrained(robot, **options))
    commands = np.repeat(
        [
            policy.command(policy.gaits[0] and gait, vx=0.4, step_height=0.04)
            for gait in ("trot", "pace", "bound", "trot")
        ],
        250,
        axis=0,
    )
    list(run_trials(policy, [Trial(Course(), Conditions(), commands)]))
    assert len(policy.errors) == 1000
    assert max(policy.errors) < 1e-4


def test_the_file_keeps_the_contract(exported):
    model = onnx.load(exported)
    onnx.checker.check_model(model, full_check=True)
    sizes = {x.name: x.type.tensor_type.shape.dim[1].dim_value for x in (*model.graph.input, *model.graph.output)}
    assert sizes.pop("state") == sizes.pop("next_state")
    assert sizes == {"gyro": 3, "gravity": 3, "joint_pos": 12, "joint_vel": 12, "command": 10, "joint_targets": 12}
    info = json.loads({entry.key: entry.value for entry in model.metadata_props}["mjx_loco"])
    keys = "joint_names default_pose kp kd control_dt command_names command_default command_ranges"
    keys += " gaits joint_limits torque_limits latency_range"
    assert list(info) == keys.split()
    names = "vx vy yaw_rate body_height step_frequency step_height stance_width theta1 theta2 theta3"
    assert info["command_names"] == names.split()


def test_the_graph_clips_commands_and_targets(policy):
    rng = np.random.default_rng(0)
    inputs = {
        name: 20 * rng.normal(size=(50, n))
        for name, n in {"gyro": 3, "gravity": 3, "joint_pos": 12, "joint_vel": 12}.items()
    }
    inputs["state"] = np.zeros((50, policy.state_size))
    top = np.tile(np.array(policy.description["command_ranges"])[:, 1], (50, 1))
    targets, _ = policy(**inputs, command=top + 100)
    np.testing.assert_array_equal(targets, policy(**inputs, command=top)[0])
    low, high = policy.robot.joint_limits.T
    assert (targets >= low).all() and (targets <= high).all() and (targets == high).any()


def test_an_export_loads_as_its_run_does(policy, exported):
    assert api.load_policy(exported).description == policy.description


def test_the_example_needs_only_three_packages():
    nodes = ast.walk(ast.parse((ROOT / "examples/run_policy.py").read_text()))
    imported = {
        getattr(node, "module", None) or node.names[0].name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported == {"argparse", "json", "typing", "mujoco", "numpy", "onnxruntime"}


def test_the_example_walks(exported):
    output = finished(script("examples/run_policy.py", exported, "--seconds=6", "--gait=pace"))
    assert float(output.split()[1]) == pytest.approx(3, abs=0.5)


def test_the_example_ramps_up_to_standing(exported):
    driver = example.Driver(str(exported))
    robot, targets = example.SimulatedRobot(driver), []
    assert robot.data.qpos[2] < 0.15
    lying = robot.read().joint_pos
    for _ in range(99):
        joints = driver.step(robot.now(), robot.read(), driver.command("trot"))
        robot.drive(joints, 0.02)
        targets.append(joints.target)
    assert np.abs(np.diff([lying, *targets], axis=0)).max() < 0.02
    assert robot.data.qpos[2] > 0.28 and not driver.state.any()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"gravity": np.array([0.9, 0, -0.43])}, "tilted"),
        ({"gyro": np.array([0, np.nan, 0])}, "sensor or the command is not finite"),
        ({"time": 9.9}, "stale"),
        ({"joint_vel": np.full(12, 1e300)}, "output is not finite"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_the_example_goes_to_damping_and_stays_there(exported, change, fault):
    driver = example.Driver(str(exported))
    good, command = example.SimulatedRobot(driver).read(), driver.command("trot")
    assert driver.step(good.time, good, command).kp > 0
    good = good._replace(time=10)
    for reading in (good._replace(**change), good):
        joints = driver.step(10, reading, command)
        assert joints.kp == 0 and joints.kd > 0 and np.isfinite(joints.target).all()
    assert fault in driver.fault
