"""Fits an actuator net to a log: python fit_actuator.py LOG.csv --out=actuator.npz"""

import sys

from mjx_loco import cli

if __name__ == "__main__":
    sys.exit(cli.fit_actuator())
