"""A policy to evaluate. A run is exported first, so every score and video is of the file that a robot would run."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from mjx_loco.errors import UserError
from mjx_loco.evaluate.export import export_model
from mjx_loco.run.folder import RunFolder, restored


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
            raise UserError(
                f"{source} is not a whole mjx_loco export: {' '.join(repr(error).split())[:150]}"
            ) from error
        self.state_size: int = self._session.get_inputs()[-1].shape[1]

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
        """Joint targets and the next state, for a batch."""
        targets, state = self._session.run(None, {name: np.asarray(x, np.float32) for name, x in inputs.items()})
        return targets, state
