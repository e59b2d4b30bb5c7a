"""Runs an exported policy on a Unitree Go2: python deploy/run.py policy.onnx --interface=eth0. See docs/deploy.md."""

import sys

from mjx_loco_driver.cli import main

if __name__ == "__main__":
    sys.exit(main())
