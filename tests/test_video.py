import imageio_ffmpeg
import numpy as np
import pytest
from conftest import finished, script

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.evaluate import video


def test_an_export_renders_without_a_display(exported, tmp_path, monkeypatch):
    for name in ("DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    finished(script("eval.py", f"--policy={exported}", "--gait=bound", "--terrain=flat", f"--out={tmp_path}"))
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "bound_flat.mp4"))
    width, height = next(reader)["size"]
    frames = np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader], int)
    scene, panel = frames[:, : video.HEIGHT], frames[:, video.HEIGHT :]
    assert len(frames) == 100
    assert 90 < scene.mean() < 200
    assert np.abs(scene[50] - scene[52]).mean() > 0.5
    assert (panel[-1, :, -300:, 0] - panel[-1, :, -300:, 2] > 100).mean() > 0.08  # the orange of measured footfalls


@pytest.mark.parametrize("choice", [{"gait": "gallop"}, {"terrain": "lava"}])
def test_an_unknown_name_lists_the_known_ones(policy, tmp_path, choice):
    with pytest.raises(UserError, match="Choose from: (trot|flat)"):
        api.videos(policy, tmp_path, **choice)
