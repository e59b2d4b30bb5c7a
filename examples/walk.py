"""Adds a four-beat walk to the Go1's gaits: python train.py --config=examples/walk.py"""

from ml_collections import ConfigDict

from mjx_loco import api, extend


def get_config() -> ConfigDict:
    # The feet come down in the order RL, FL, RR, FR, and three are down at any time.
    return extend.gait(api.load_config("configs/go1.py"), "walk", offsets=(0, 0.5, 0.25, 0.75), duty=0.75)
