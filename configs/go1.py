"""Unitree Go1. The defaults are sized for it, so only the model is named."""

from ml_collections import ConfigDict

from mjx_loco.run.config import BUNDLED, default_config


def get_config(method: str = "") -> ConfigDict:
    """`configs/go1.py:METHOD` gives one of those in mjx_loco/run/methods.py."""
    config = default_config(method)
    config.robot.file = str(BUNDLED / "robots/go1/robot.xml")
    if method.startswith("report"):
        config.robot.actuator, config.robot.score_on = str(BUNDLED / "robots/go1/simulated_motor.npz"), "pd"
    return config
