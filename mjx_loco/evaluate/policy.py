"""A policy to evaluate. A run is exported first, so every score and video is of the file that a robot would run."""

import copy
import dataclasses
import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnxruntime

from mjx_loco.errors import UserError, check_names, one_line
from mjx_loco.importer.reader import read_net, read_robot
from mjx_loco.run import saved_config
from mjx_loco.run.config import default_config, overridden
from mjx_loco.run.registry import Registry
from mjx_loco.sim.robot import Robot
from mjx_loco.task import gait, observations
from mjx_loco.task.commands import THETA

_LANES = 16  # onnxruntime rounds the rows that fill a vector register otherwise than those left over


class ExportedPolicy:
    def __init__(self, model: bytes, source: Path, registry: Registry | None = None, meshes: bytes = b"") -> None:
        """`registry` holds the user's own sensors, which only a simulation needs."""
        self.model, self.source, self.registry = model, source, registry or Registry()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its idle threads would spin against the physics
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            properties = self._session.get_modelmeta().custom_metadata_map
            self.description: dict[str, Any] = json.loads(properties["mjx_loco"])
            self._document = saved_config.loaded(properties["mjx_loco.config"])
            self.robot = dataclasses.replace(Robot.from_xml(properties["mjx_loco.robot"]), meshes=meshes)
            self.options: dict[str, Any] = self._document["options"]
        except UserError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise UserError(f"{source} is not a whole mjx_loco export: {one_line(repr(error), 150)}") from error
        if self.options["robot.score_on"] == "pd":
            self.robot = dataclasses.replace(self.robot, net=None)
        self.input_sizes: dict[str, int] = {x.name: x.shape[1] for x in self._session.get_inputs()}
        self.state_size = self.input_sizes["state"]
        self.tried_on: dict[str, str] = {}  # the names of the `model` and the `actuator` that replace its own
        self.skill: float | None = 0.0 if "skill" in self.names else None  # a cloned policy's, unless told another

    def on(self, model: str | Path | None = None, actuator: str | Path | None = None) -> "ExportedPolicy":
        """The same policy, to be tried on another file's robot or on other motors: an actuator net's file, or "pd"."""
        policy, own = copy.copy(self), self.robot
        if model:
            kept = {"file": model, "kp": own.kp, "kd": own.kd, "default_pose": own.default_pose.tolist()}
            robot = read_robot(overridden(default_config(), {f"robot.{name}": x for name, x in kept.items()}).robot)
            policy.robot = dataclasses.replace(robot, net=own.net)
            if not robot.turns_as(own):
                raise UserError(f"The joints in {model} turn about other axes than those that the policy trained on.")
        if actuator:
            net = None if actuator == "pd" else read_net(Path(actuator).expanduser(), own)
            policy.robot = dataclasses.replace(policy.robot, net=net)
        others = {"model": model, "actuator": actuator}
        policy.tried_on = self.tried_on | {key: Path(file).name for key, file in others.items() if file}
        return policy

    def at_skill(self, skill: float) -> "ExportedPolicy":
        """A cloned policy that is told this skill in every trial and video."""
        if self.skill is None:
            raise UserError(f"{self.source} takes no skill. Only a policy that is cloned from two teachers does.")
        if not 0 <= skill <= 1:
            raise UserError(f"The skill must be from 0 to 1, not {skill}.")
        policy = copy.copy(self)
        policy.skill = float(skill)
        return policy

    def ends(self) -> list["ExportedPolicy"]:
        """A cloned policy as each of its teachers, or any other as it is."""
        return [self] if self.skill is None else [self.at_skill(0), self.at_skill(1)]

    @property
    def identity(self) -> dict[str, Any]:
        """What a result is of."""
        digest, steps = hashlib.sha256(self.model).hexdigest(), self.description.get("steps")
        motors = "net" if self.robot.net else "pd"
        skill = {} if self.skill is None else {"skill": self.skill}
        return {"policy": str(self.source), "sha256": digest, "steps": steps, "motors": motors} | self.tried_on | skill

    @property
    def suffix(self) -> str:
        """For the names of files, so that a result on another model or other motors replaces none."""
        others = "".join(f"_{key}-{Path(name).stem}" for key, name in sorted(self.tried_on.items()))
        return others if self.skill is None else f"{others}_skill-{self.skill:g}"

    @property
    def names(self) -> list[str]:
        return list(self.description["command_names"])

    @property
    def obeyed(self) -> list[str]:
        """The commands that it is judged on. At either end of a skill, they are those that the teacher takes."""
        known = self._document["teachers"][int(self.skill)]["commands"] if self.skill in (0, 1) else self.names
        return [name for name in self.names if name in known and name != "skill"]

    @property
    def ranges(self) -> dict[str, list[float]]:
        return dict(zip(self.names, self.description["command_ranges"], strict=False))

    @property
    def gaits(self) -> list[str | None]:
        """The gaits that it can be told, and None if it can choose its own."""
        told = list(self.description["gaits"]) * (THETA[0] in self.obeyed)
        return [*told, *[None] * (not told or "gait" in self.description.get("optional", ()))]

    @property
    def patterns(self) -> dict[str, np.ndarray]:
        """The feet's offsets in each gait that the judge can name."""
        thetas = {each.name: each.theta for each in gait.GAITS} | self.description["gaits"]
        return {name: gait.offsets(np.array(theta)) for name, theta in thetas.items()}

    @cached_property
    def own_sensors(self) -> dict[str, Any]:
        """For each input that the user's code defines, a function of batches of the fields of a `Body`."""
        terms = self.registry.observations

        def sensor(name: str) -> Any:
            if name not in terms:
                raise saved_config.missing_code(
                    "observations", name, self._document["extensions"]["observations"][name]
                )
            body = observations.Body
            return jax.jit(jax.vmap(lambda *x: observations.value(terms, name, self.robot, body(self.robot, *x))))

        return {x: sensor(x) for x in self.input_sizes if x not in (*observations.OBSERVATIONS, "command", "state")}

    def command(self, gait: str | None = None, **values: Any) -> np.ndarray:
        """The default command with some values changed. Arrays among them give a leading axis."""
        check_names("command", values, self.names)
        if gait:
            check_names("gait", [gait], self.description["gaits"])
            values |= dict(zip(THETA, self.description["gaits"][gait], strict=True))
        defaults = dict(zip(self.names, self.description["command_default"], strict=True))
        defaults["skill"] = self.skill
        return np.stack(np.broadcast_arrays(*(values.get(name, defaults[name]) for name in self.names)), axis=-1)

    def __call__(self, **inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Joint targets and the next state, for a batch. A row's result does not depend on the other rows."""
        count = len(inputs["state"])
        feed = {
            name: np.zeros((-(-count // _LANES) * _LANES, size), np.float32) for name, size in self.input_sizes.items()
        }
        for name, padded in feed.items():
            padded[:count] = inputs[name]
        targets, state = self._session.run(None, feed)
        return targets[:count], state[:count]
