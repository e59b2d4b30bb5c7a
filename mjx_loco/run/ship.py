"""Copies a run's policy and critic, without its training state: python -m mjx_loco.run.ship RUN robots/NAME/policy"""

import argparse
from pathlib import Path

from mjx_loco.run import checkpoints
from mjx_loco.run.console import say
from mjx_loco.run.folder import RunFolder


def ship(run: RunFolder, target: RunFolder) -> None:
    stored = run.read()
    checkpoint = checkpoints.load_newest(run.checkpoints, stored.config, say)
    target.path.mkdir(parents=True)
    target.write(stored)
    kept = {part: arrays for part, arrays in checkpoint.arrays.items() if part in ("policy", "critic")}
    checkpoints.save(target.checkpoints, kept, checkpoint.facts)
    for marker in target.checkpoints.glob("*/commit_success.txt"):
        marker.write_text("")  # Orbax notes the absolute path there


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("target", type=Path, help="must not exist")
    flags = parser.parse_args()
    ship(RunFolder(flags.run.expanduser()), RunFolder(flags.target.expanduser()))
