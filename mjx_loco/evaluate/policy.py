"""A policy to evaluate. A run is exported first, so every score and video is of the file that a robot would run."""

import copy
import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from mjx_loco.errors import UserError, one_line
from mjx_loco.evaluate.export import export_model
from mjx_loco.importer.reader import read_robot
from mjx_loco.run.config import default_config, overridden
from mjx_loco.run.folder import RunFolder, restored
from mjx_loco.sim.actuator_net import ActuatorNet


class Policy:
    def __init__(self, model: bytes, source: Path) -> None:
        self.model, self.source = model, source
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its idle threads would spin against the physics
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            properties = self._session.get_modelmeta().custom_metadata_map
            self.description: dict[str, Any] = json.loads(properties["mjx_loco"])
            self.config, self.robot = restored(properties["mjx_loco.config"], properties["mjx_loco.robot"])
        except UserError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise UserError(f"{source} is not a whole mjx_loco export: {one_line(repr(error), 150)}") from error
        if self.config.robot.score_on == "pd":
            self.robot = dataclasses.replace(self.robot, net=None)
        self.input_sizes: dict[str, int] = {x.name: x.shape[1] for x in self._session.get_inputs()}
        self.state_size = self.input_sizes["state"]

    @staticmethod
    def load(source: Path) -> "Policy":
        """From a run folder or an exported file."""
        if source.is_file():
            return Policy(source.read_bytes(), source)
        if not source.exists():
            raise UserError(f"{source} does not exist.")
        folder = RunFolder(source)
        config, robot = folder.read()
        return Policy(export_model(config, robot, folder.trained(config, robot)), source)

    def on(self, model: str | Path | None = None, actuator: str | Path | None = None) -> "Policy":
        """The same policy, to be tried on another file's robot or on other motors: an actuator net's file, or "pd"."""
        policy, own = copy.copy(self), self.robot
        if model:
            kept = {"file": model, "kp": own.kp, "kd": own.kd, "default_pose": own.default_pose.tolist()}
            robot = read_robot(overridden(default_config(), {f"robot.{name}": x for name, x in kept.items()}).robot)
            policy.robot = dataclasses.replace(robot, net=own.net)
            if not robot.turns_as(own):
                raise UserError(
                    f"The joints in {model} turn about other axes than those that the policy was trained on."
                )
        if actuator:
            net = None if actuator == "pd" else ActuatorNet.load(Path(actuator))
            policy.robot = dataclasses.replace(policy.robot, net=net)
        return policy

    @property
    def gaits(self) -> list[str | None]:
        """The gaits that it can be told, or [None] if it chooses its own."""
        return list(self.description["gaits"]) or [None]

    def command(self, gait: str | None = None, **values: Any) -> np.ndarray:
        """The default command with some values changed. Arrays among them give a leading axis."""
        command = dict(zip(self.description["command_names"], self.description["command_default"], strict=True))
        if gait:
            values |= dict(zip(("theta1", "theta2", "theta3"), self.description["gaits"][gait], strict=True))
        columns: list[Any] = [values.get(name, default) for name, default in command.items()]
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def __call__(self, **inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Joint targets and the next state, for a batch. Sensors that the policy does not read are ignored."""
        targets, state = self._session.run(
            None, {name: np.asarray(inputs[name], np.float32) for name in self.input_sizes}
        )
        return targets, state
