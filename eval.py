"""Renders, scores or exports a policy: python eval.py [--scorecard] [--export=policy.onnx]"""

import sys

from mjx_loco import cli

if __name__ == "__main__":
    sys.exit(cli.evaluate())
