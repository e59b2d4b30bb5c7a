"""Gives trained networks more commands, and the critic more inputs, without changing what they compute."""

from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.learn.agent import Agent
from mjx_loco.sim.robot import Robot
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout

GROWABLE = ("commands.given", "commands.optional", "network.privileged")


def _inputs(config: ConfigDict, robot: Robot, part: str, size: int) -> list[Any]:
    """A name for each row of a first layer. They begin with the command, and the critic's end with its own terms."""
    controller = Controller(config, robot)
    command = [*controller.command_names, *(f"told {name}" for name in controller.optional)]
    terms = config.network.privileged if part == "critic" else ()
    own = [(name, i) for name in terms for i in range(len(controller.terms[name].mirror_on(robot)))]
    return [*command, *range(size - len(command) - len(own)), *own]


def grown(parts: dict[str, Any], old: ConfigDict, new: ConfigDict, robot: Robot) -> dict[str, Any]:
    """New inputs get weights of zero."""
    like = jax.eval_shape(lambda: Agent.create(new, layout(new, Controller(new, robot)), jax.random.PRNGKey(0)))

    def part(name: str) -> Any:
        leaves = []
        for (path, shape), array in zip(
            jax.tree.leaves_with_path(getattr(like, name)), jax.tree.leaves(parts[name]), strict=True
        ):
            if array.shape != shape.shape:
                rows = _inputs(new, robot, name, shape.shape[0])
                wider = np.full(shape.shape, float("square" in str(path)), array.dtype)  # a variance of 1
                wider[[rows.index(row) for row in _inputs(old, robot, name, len(array))]] = array
                array = wider
            leaves.append(array)
        return jax.tree.unflatten(jax.tree.structure(getattr(like, name)), leaves)

    return {name: part(name) for name in parts}
