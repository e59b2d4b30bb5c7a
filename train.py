"""Trains a policy: python train.py --config=configs/go1.py"""

import sys

from mjx_loco import cli

if __name__ == "__main__":
    sys.exit(cli.train())
