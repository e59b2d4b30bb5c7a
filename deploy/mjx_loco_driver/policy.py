"""An exported policy, with its state."""

from __future__ import annotations

import json
from typing import Any
from xml.etree import ElementTree

import numpy as np
import onnxruntime

from mjx_loco_driver.interface import Reading, Refusal


class Policy:
    def __init__(self, file: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.info: dict[str, Any] = json.loads(metadata["mjx_loco"])
            self.robot_xml: str = metadata["mjx_loco.robot"]
            self.robot = ElementTree.fromstring(self.robot_xml).get("model", "")
        except Exception as error:  # onnxruntime's errors share no base class
            raise Refusal(f"{file} is not a whole mjx_loco export: {' '.join(repr(error).split())[:150]}") from error
        inputs = {x.name: x.shape[1] for x in self._session.get_inputs()}
        self.sensors = [name for name in inputs if name not in ("command", "state")]
        if unknown := set(self.sensors) - set(Reading._fields):
            raise Refusal(f"The policy reads {min(unknown)!r}, which the driver does not supply.")
        self.ranges = dict(zip(self.info["command_names"], self.info["command_ranges"]))
        self.state = np.zeros((1, inputs["state"]), np.float32)
        # The first run is slow, so it is made before there is a deadline.
        self._session.run(None, {name: np.zeros((1, size), np.float32) for name, size in inputs.items()})

    def reset(self) -> None:
        self.state = np.zeros_like(self.state)

    def command(self, gait: str | None = None, **values: float) -> np.ndarray:
        for kind, names, known in (
            ("command", values, self.ranges),
            ("gait", filter(None, [gait]), self.info["gaits"]),
        ):
            for name in set(names) - set(known):
                raise Refusal(f"There is no {kind} {name!r}. Choose from: {', '.join(known) or 'none'}.")
        if gait:
            values.update(zip(("theta1", "theta2", "theta3"), self.info["gaits"][gait]))
        return np.array([values.get(name, x) for name, x in zip(self.ranges, self.info["command_default"])])

    def __call__(self, reading: Reading, command: np.ndarray) -> np.ndarray:
        inputs = {name: getattr(reading, name) for name in self.sensors}
        feed = {name: np.asarray(x, np.float32)[None] for name, x in dict(inputs, command=command).items()}
        targets, self.state = self._session.run(["joint_targets", "next_state"], dict(feed, state=self.state))
        return targets[0]
