"""Your own robot: python train.py --config=configs/custom.py --config.robot.file=FILE. See docs/robots.md."""

from ml_collections import ConfigDict

from mjx_loco.run.config import default_config


def get_config(method: str = "") -> ConfigDict:
    return default_config(method)
