"""A trained policy as one self-contained ONNX file. docs/export.md gives the contract."""

import json
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from onnx import helper

from mjx_loco.errors import UserError
from mjx_loco.export.onnx_graph import to_onnx
from mjx_loco.policy.actor import Policy
from mjx_loco.run import saved_config
from mjx_loco.run.folder import Stored
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.task import commands
from mjx_loco.task.controller import Controller

_PLAUSIBLE = {"gyro": 50.0, "gravity": 2.5, "joint_pos": 2 * np.pi, "joint_vel": 200.0}  # ±, about a robot at rest
_LARGEST = 1e4  # of any other input

Facts = dict[str, Any]  # a checkpoint's


def description(stored: Stored, facts: Facts) -> dict[str, Any]:
    """All that a program needs to drive a robot with the policy."""
    config, robot = stored.config.commands, stored.robot
    limits = commands.speed_limits(config, facts["speed_limits"])
    ranges, default = commands.command_ranges(config, limits.max(axis=0)), commands.default_command(config)
    gaits = config.gaits if "gait" in config.given else ()

    def listed(array: Any) -> Any:
        return np.round(np.asarray(array, float), 6).tolist()

    default = default._replace(vx=np.clip(0, *ranges["vx"]))
    return {
        "joint_names": robot.joint_names,
        "default_pose": listed(robot.default_pose),
        "kp": robot.kp,
        "kd": robot.kd,
        "control_dt": CONTROL_DT,
        "command_names": list(ranges),
        "command_default": listed([getattr(default, name) for name in ranges]),
        "command_ranges": listed(list(ranges.values())),
        "gaits": {each.name: each.theta for each in gaits},
        "joint_limits": listed(robot.joint_limits),
        "torque_limits": listed(robot.torque_limits),
        "latency_range": stored.config.randomization.latency,
        "duties": {each.name: each.duty for each in gaits},
        "optional": commands.optional(config),
        "robot": robot.name,
        "steps": facts["steps"],
    }


def _sane(x: jax.Array, neutral: Any, bound: float = _LARGEST) -> jax.Array:
    """NaN fails the comparison too."""
    return jnp.where(jnp.abs(x - neutral) < bound, x, neutral)


def control_step(stored: Stored, policy: Policy, facts: Facts) -> tuple[Callable[..., Any], dict[str, int]]:
    """The policy as one function of vectors, for one robot, and the size of each of its inputs."""
    controller, policy = Controller(stored.config, stored.robot), jax.tree.map(jnp.asarray, policy)
    limits = commands.speed_limits(controller.commands, facts["speed_limits"])
    default = commands.default_command(controller.commands)
    at_rest = {"gravity": np.array([0, 0, -1], np.float32), "joint_pos": stored.robot.default_pose}
    zeros, unravel = ravel_pytree((controller.initial_state(), policy.initial_memory()))
    names = controller.command_names

    def step(*inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        *readings, given, packed = inputs
        sensors = {
            name: _sane(x, at_rest.get(name, 0.0), _PLAUSIBLE.get(name, _LARGEST))
            for name, x in zip(controller.sensor_sizes, readings, strict=True)
        }
        state, memory = unravel(_sane(packed, 0.0))
        given = _sane(given, np.array([getattr(default, name) for name in names], np.float32), np.inf)
        wanted = default._replace(**dict(zip(names, jnp.clip(given, -_LARGEST, _LARGEST), strict=True)))
        state, command = controller.follow(state, sensors, wanted, jnp.asarray(limits))
        state, observation = controller.observe(state, sensors, command)
        action, memory = policy.step(memory, observation)
        state, targets = controller.act(state, _sane(action, 0.0), command)
        return targets, ravel_pytree((state, memory))[0]

    return step, controller.sensor_sizes | {"command": len(names), "state": zeros.size}


def export_model(stored: Stored, policy: Policy, facts: Facts) -> bytes:
    if not facts["ready"]:
        raise UserError("The run stopped before its estimator had learned, so it has no policy yet. Resume it.")
    model = to_onnx(*control_step(stored, policy, facts), outputs=("joint_targets", "next_state"))
    document = {key: value for key, value in stored.document.items() if key not in ("digests", "init_from")}
    document["options"] = saved_config.described(stored.config)["options"] | document["options"]
    properties = {
        "mjx_loco": json.dumps(description(stored, facts)),
        "mjx_loco.config": saved_config.dumped(document),
        "mjx_loco.robot": stored.robot.xml,
    }
    helper.set_model_props(model, properties)
    return bytes(model.SerializeToString())
