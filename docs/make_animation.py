"""Makes gaits.gif, the README's animation of the shipped policy: python docs/make_animation.py"""

from pathlib import Path

import numpy as np
from PIL import Image

from mjx_loco import api
from mjx_loco.evaluate import video
from mjx_loco.evaluate.trials import run_trials

if __name__ == "__main__":
    policy = api.load_policy(robot="go1")
    trials = [video.video_trial(policy, gait, "stairs_up") for gait in policy.gaits]
    with video.opengl():
        clips = [
            list(video.frames(policy, str(policy.gaits[i]), trials[i], record.during(np.s_[:240])))[40:]
            for i, record in run_trials(policy, trials)
        ]
    grids = [np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in zip(*clips, strict=False)]
    small = [Image.fromarray(grid).reduce(2) for grid in grids[::2]]
    palette = small[len(small) // 2].quantize(48)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in small)
    first.save(Path(__file__).with_name("gaits.gif"), save_all=True, append_images=rest, duration=80, loop=0)
