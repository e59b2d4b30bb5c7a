"""A stand-in for Mule, of the IISc Stoch Lab. Only the gains are the real robot's; the whole model is assumed."""

from ml_collections import ConfigDict

from mjx_loco.run.config import BUNDLED, default_config


def get_config(method: str = "") -> ConfigDict:
    config = default_config(method)
    config.robot.file = str(BUNDLED / "robots/mule/robot.xml")
    config.robot.kp, config.robot.kd = 220.0, 3.0
    return config
