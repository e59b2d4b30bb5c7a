import imageio_ffmpeg
import numpy as np
import pytest
from conftest import finished, script
from PIL import Image

from mjx_loco import api
from mjx_loco.errors import UserError
from mjx_loco.evaluate import video


def test_an_export_renders_without_a_display(exported, tmp_path, monkeypatch):
    for name in ("DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    finished(script("eval.py", f"--policy={exported}", "--gait=bound", "--terrain=flat", f"--out={tmp_path}"))
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "bound_flat.mp4"))
    width, height = next(reader)["size"]
    frames = np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader], np.int16)
    assert frames.shape == (100, 720, 1280, 3) and 90 < frames.mean() < 200
    assert np.abs(frames[50] - frames[52])[200:].mean() > 0.5
    diagram = frames[-1, :120, -300:]
    assert (diagram[..., 0] - diagram[..., 2] > 100).mean() > 0.08  # the orange of measured footfalls
    assert Image.open(tmp_path / "bound_flat.png").size == (6 * 720, 720)


def test_the_overview_has_each_gait_and_goes_on_the_page(policy, tmp_path):
    paths = api.videos(policy, tmp_path, terrain="flat", size=(320, 180), camera="top", overlay=False)
    assert len(paths) == len(policy.gaits) and video.films_of(policy, tmp_path) == [tmp_path / "overview.mp4"]
    assert video.films_of(policy.on(actuator="pd"), tmp_path) == []
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "overview.mp4"))
    assert next(reader)["size"][1] == 180
    reader.close()


@pytest.mark.parametrize("choice", [{"gait": "gallop"}, {"terrain": "lava"}, {"camera": "drone"}])
def test_an_unknown_name_lists_the_known_ones(policy, tmp_path, choice):
    with pytest.raises(UserError, match="Choose from: (trot|flat|side)"):
        api.videos(policy, tmp_path, **choice)
