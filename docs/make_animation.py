"""Makes gaits.gif, the README's animation of the shipped policy: python docs/make_animation.py"""

import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg

from mjx_loco import api
from mjx_loco.evaluate import video
from mjx_loco.evaluate.crossings import Crossing

FILTERS = "fps=12.5,split[a][b];[a]palettegen=48[palette];[b][palette]paletteuse=dither=none"

if __name__ == "__main__":
    policy, look = api.load_policy(robot="go1"), video.Look((720, 408), "side", overlay=True)
    with tempfile.TemporaryDirectory() as folder:
        video.film(policy, Path(folder), list(policy.description["gaits"]), [Crossing("stairs_up")], look)
        source, target = (
            ["-ss", "0.8", "-t", "4", "-i", f"{folder}/overview.mp4"],
            Path(__file__).with_name("gaits.gif"),
        )
        ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error"]
        subprocess.run([*ffmpeg, *source, "-filter_complex", FILTERS, str(target)], check=True)
