"""Videos and filmstrips of trials in the reference scene."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from mjx_loco.errors import UserError, check_names
from mjx_loco.evaluate import looks
from mjx_loco.evaluate.camera import Camera, opengl
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.overlay import Overlay
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Conditions, Record, Trial, run_trials, steps, trial_model
from mjx_loco.run.console import progress, say
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.task.gait import FREE

STRIDE = 2  # control steps to a frame
CAMERAS = {"side": (97, -14), "front": (150, -20), "behind": (25, -25), "top": (90, -80)}  # azimuth and elevation
_STRIP, _STRIP_STRIDE = 6, 4  # pictures in a filmstrip, and control steps between them


@dataclass(frozen=True)
class Look:
    size: tuple[int, int]
    camera: str
    overlay: bool

    def __post_init__(self) -> None:
        check_names("camera", [self.camera], CAMERAS)
        if len(self.size) != 2 or not all(side % 4 == 0 and 160 <= side <= 4096 for side in self.size):
            raise UserError(f"A video's width and height must be multiples of 4 from 160 to 4096, not {self.size}.")


def video_trial(policy: ExportedPolicy, gait: str | None, asked: Crossing) -> Trial:
    scale = policy.robot.size.length
    course = asked.course(half_width=0.8 * scale)
    trial = asked.trial(policy, gait, course, Conditions(start=(-0.6 * scale, 0, 0)))
    if course.kind == "flat":
        return replace(trial, commands=np.tile(trial.commands[0], (steps(4), 1)), finish=np.inf)
    return replace(trial, finish=course.length + 0.1)


def film(
    policy: ExportedPolicy, out: Path, gaits: Sequence[str | None], crossings: Sequence[Crossing], look: Look
) -> list[Path]:
    """The overview is of the first crossing. Returns the videos, but for that."""
    wanted = [(gait, asked) for asked in crossings for gait in gaits]
    trials, paths = [video_trial(policy, *pair) for pair in wanted], dict[int, Path]()
    with opengl():
        out.mkdir(parents=True, exist_ok=True)
        records = progress(iterable=run_trials(policy, trials), total=len(trials), desc="Rendering", unit=" videos")
        for index, record in records:
            gait, asked = wanted[index]
            words = [gait or FREE * (len(policy.gaits) > 1), asked.name]
            paths[index] = path = out / ("_".join(filter(None, words)) + f"{policy.suffix}.mp4")
            title = " ".join(words).replace("_", " ").strip()
            overlay = Overlay(policy, title, gait, record, look.size[1]) if look.overlay else None
            _encode(
                policy, path, look.size, _frames(policy, trials[index], record, look, overlay, path.with_suffix(".png"))
            )
            say(f"Wrote {path}" + (" (the robot fell)" if record.fell else ""))
    if len(gaits) > 1:
        path = out / f"overview{policy.suffix}.mp4"
        _side_by_side(policy, [paths[index] for index in range(len(gaits))], path, look.size)
        say(f"Wrote {path}")
    return [paths[index] for index in sorted(paths)]


def films_of(policy: ExportedPolicy, out: Path) -> list[Path]:
    """The overview in a folder, or else a few of its videos, if they are of this very policy."""
    paths = sorted(out.glob("*.mp4"), key=lambda path: not path.name.startswith("overview"))
    own = [path for path in paths if _stamp(policy).encode() in path.read_bytes()]
    return own[: 1 if own and own[0].name.startswith("overview") else 4]


def _stamp(policy: ExportedPolicy) -> str:
    """Goes into a video's metadata."""
    return f"mjx_loco policy {policy.identity['sha256']}{policy.suffix};"


def _frames(
    policy: ExportedPolicy, trial: Trial, record: Record, look: Look, overlay: Overlay | None, strip: Path
) -> Iterator[np.ndarray]:
    """Also writes the filmstrip: about one stride, from a third of the way through."""
    spec, scale, stills = trial_model(policy.robot, trial), policy.robot.size.length, list[np.ndarray]()
    looks.dress(spec, policy.robot)
    with closing(Camera(spec, look.size, scale)) as camera:
        view, side = camera.view, min(look.size)
        view.distance, (view.azimuth, view.elevation) = 1.45 * scale, CAMERAS[look.camera]
        view.lookat = record.qpos[0, :3]
        for now in range(0, len(record.qpos), STRIDE):
            view.lookat += 0.25 * (record.qpos[now, :3] - (0, 0, 0.06 * scale) - view.lookat)
            pixels = camera.picture(record.qpos[now])
            if now >= len(record.qpos) // 3 and now % _STRIP_STRIDE == 0 and len(stills) < _STRIP:
                stills.append(pixels[:, (look.size[0] - side) // 2 :][:, :side])
            yield overlay.drawn(pixels, now) if overlay else pixels
    if stills:
        Image.fromarray(np.hstack(stills)).save(strip, compress_level=3)


def _ffmpeg(policy: ExportedPolicy, arguments: Sequence[str], path: Path, pictures: Iterator[np.ndarray]) -> None:
    draft = path.with_suffix(".part.mp4")
    encoding = [
        "-metadata",
        f"comment={_stamp(policy)}",
        "-preset",
        "veryfast",
        "-pix_fmt",
        "yuv420p",
        str(draft.resolve()),
    ]
    # imageio's own writer forks, which JAX warns can deadlock.
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error", *arguments, *encoding]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        encoder.stdin.writelines(picture.tobytes() for picture in pictures)
    if encoder.returncode:
        raise UserError(f"ffmpeg could not write {path}.")
    draft.replace(path)


def _encode(policy: ExportedPolicy, path: Path, size: tuple[int, int], pictures: Iterator[np.ndarray]) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {1 / (STRIDE * CONTROL_DT)} -i -"
    _ffmpeg(policy, source.split(), path, pictures)


def _side_by_side(policy: ExportedPolicy, videos: Sequence[Path], path: Path, size: tuple[int, int]) -> None:
    columns, (width, height) = int(np.ceil(len(videos) ** 0.5)), (side // 2 for side in size)
    places = "|".join(f"{i % columns * width}_{i // columns * height}" for i in range(len(videos)))
    graph = "".join(f"[{i}]scale={width}:{height}[v{i}];" for i in range(len(videos)))
    graph += "".join(f"[v{i}]" for i in range(len(videos))) + f"xstack={len(videos)}:layout={places}:fill=0x181b21"
    inputs = [word for video in videos for word in ("-i", str(video.resolve()))]
    _ffmpeg(policy, [*inputs, "-filter_complex", graph], path, iter(()))
