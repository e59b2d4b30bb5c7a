"""Unitree Go2."""

from ml_collections import ConfigDict

from mjx_loco.run.config import BUNDLED, default_config


def get_config(method: str = "") -> ConfigDict:
    config = default_config(method)
    config.robot.file = str(BUNDLED / "robots/go2/robot.xml")
    return config
