"""Unitree Go1. The defaults are sized for it, so only the model is named."""

from ml_collections import ConfigDict

from mjx_loco.run.config import BUNDLED, default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.robot.file = str(BUNDLED / "robots/go1/robot.xml")
    return config
