"""A trained policy as one self-contained ONNX file. docs/export.md gives the contract."""

import json
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from ml_collections import ConfigDict
from onnx import helper

from mjx_loco.evaluate.onnx_graph import to_onnx
from mjx_loco.run.folder import Trained, config_json
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import Robot
from mjx_loco.task.commands import command_ranges, default_command
from mjx_loco.task.controller import SENSORS, Controller, Sensors
from mjx_loco.task.gait import GAITS


def description(config: ConfigDict, robot: Robot, trained: Trained) -> dict[str, Any]:
    """All that a program needs to drive a robot with the policy."""

    ranges = command_ranges(config.commands, trained.speed_limits.max(axis=0))
    default = default_command(config.commands)

    def listed(array: Any) -> Any:
        return np.round(np.asarray(array, float), 6).tolist()

    return {
        "joint_names": robot.joint_names,
        "default_pose": listed(robot.default_pose),
        "kp": robot.kp,
        "kd": robot.kd,
        "control_dt": CONTROL_DT,
        "command_names": list(ranges),
        "command_default": listed([np.clip(getattr(default, name), *ends) for name, ends in ranges.items()]),
        "command_ranges": listed(list(ranges.values())),
        "gaits": GAITS if "gait" in config.commands.given else {},
        "joint_limits": listed(robot.joint_limits),
        "torque_limits": listed(robot.torque_limits),
        "latency_range": config.randomization.latency,
    }


def control_step(config: ConfigDict, robot: Robot, trained: Trained) -> tuple[Callable[..., Any], dict[str, int]]:
    """The policy as one function of vectors, for one robot, and the size of each of its inputs."""
    controller, agent = Controller(config, robot), jax.tree.map(jnp.asarray, trained.agent)
    low, high = np.array(description(config, robot, trained)["command_ranges"], np.float32).T
    zeros, unravel = ravel_pytree((controller.initial_state(), jnp.zeros(agent.actor.memory_size)))

    def step(*inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        *sensors, wanted, packed = inputs
        state, memory = unravel(packed)
        given = dict(zip(controller.told, jnp.clip(wanted, low, high), strict=True))
        command = default_command(config.commands)._replace(**given)
        state, observation = controller.observe(state, Sensors(*sensors), command)
        action, memory = agent.decide(memory, observation, jnp.zeros((), bool))
        state, targets = controller.act(state, action, command)
        return targets, ravel_pytree((state, memory))[0]

    contact = {"foot_contact": 4} if "foot_contact" in config.control.frame else {}
    return step, SENSORS | contact | {"command": len(low), "state": zeros.size}


def export_model(config: ConfigDict, robot: Robot, trained: Trained) -> bytes:
    model = to_onnx(*control_step(config, robot, trained), outputs=("joint_targets", "next_state"))
    properties = {
        "mjx_loco": json.dumps(description(config, robot, trained)),
        "mjx_loco.config": config_json(config),
        "mjx_loco.robot": robot.xml,
    }
    helper.set_model_props(model, properties)
    return bytes(model.SerializeToString())
