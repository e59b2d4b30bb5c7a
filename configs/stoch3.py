"""Stoch 3, of the IISc Stoch Lab. Its model says which figures are assumed."""

from ml_collections import ConfigDict

from mjx_loco.run.config import BUNDLED, default_config


def get_config(method: str = "") -> ConfigDict:
    config = default_config(method)
    config.robot.file = str(BUNDLED / "robots/stoch3/robot.xml")
    return config
