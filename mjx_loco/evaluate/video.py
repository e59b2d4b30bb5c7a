"""Videos of trials in the reference scene, with the command and a footfall diagram."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imageio_ffmpeg
import mujoco
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mjx_loco.errors import UserError, one_line
from mjx_loco.evaluate import probes
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.policy import Policy
from mjx_loco.evaluate.trials import Conditions, Record, Trial, trial_model
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.robot import LEGS
from mjx_loco.task import gait as clock

WIDTH, HEIGHT, PANEL = 640, 336, 96
STRIDE = 2  # control steps to a frame
SIZES = {"flat": 0.0, "stairs": 0.15, "slope": 20.0, "rough": 0.06}
_SHOWN = 100  # control steps in the diagram
_INK, _PAPER, _COMMANDED, _MEASURED = (235, 238, 242), (24, 27, 33), (92, 106, 128), (255, 170, 60)


def video_trial(policy: Policy, gait: str | None, terrain: str) -> Trial:
    course = Course(terrain, SIZES[terrain.split("_")[0]], half_width=0.8 * policy.robot.size.length)
    seconds = 4 if terrain == "flat" else 1.5 * (course.length + 1.5) / probes.SPEED
    commands = np.tile(policy.command(gait, vx=probes.SPEED), (probes.steps(seconds), 1))
    conditions = Conditions(start=(-0.6 * policy.robot.size.length, 0, 0))
    return Trial(course, conditions, commands, heading=0.0, finish=course.length + 0.1)


def _dressed(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """Adds light and a chequered ground."""
    spec.visual.global_.offwidth, spec.visual.global_.offheight = WIDTH, HEIGHT
    quality = spec.visual.quality
    quality.shadowsize, quality.offsamples, quality.numslices, quality.numstacks, quality.numquads = 1024, 0, 16, 8, 1
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.4, 0.4, 0.42), (0.25, 0.25, 0.25)
    gradient = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_GRADIENT, "width": 32, "height": 32}
    spec.add_texture(type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, rgb1=(0.55, 0.7, 0.9), rgb2=(0.95, 0.96, 1), **gradient)
    spec.stat.extent, spec.visual.map.shadowclip, spec.visual.map.zfar = 2, 0.8, 30
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(0.35, 0.3, -1), diffuse=(0.55, 0.54, 0.5)
    )
    square = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "width": 64, "height": 64}
    spec.add_texture(
        name="tiles", type=mujoco.mjtTexture.mjTEXTURE_2D, rgb1=(0.5, 0.58, 0.66), rgb2=(0.58, 0.66, 0.73), **square
    )
    material = spec.add_material(name="tiles", texuniform=True, texrepeat=(2, 2), specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB.value] = "tiles"
    floor, *obstacles = spec.worldbody.geoms
    floor.material, floor.size = "tiles", (30, 30, 60)
    for index, geom in enumerate(obstacles):
        geom.rgba = (0.84, 0.72, 0.55, 1) if index % 2 else (0.77, 0.64, 0.48, 1)
    return spec.compile()


def _panel(
    policy: Policy, title: str, record: Record, now: int, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> np.ndarray:
    image = Image.new("RGB", (WIDTH, PANEL), _PAPER)
    draw = ImageDraw.Draw(image)
    command = dict(zip(policy.description["command_names"], record.command[now], strict=True))
    labels = {"body_height": "body {:.2f} m", "step_height": "step {:.2f} m", "step_frequency": "{:.1f} Hz"}
    style = ", ".join(label.format(command[name]) for name, label in labels.items() if name in command)
    speed = record.velocity[max(now - 20, 0) : now + 1, 0].mean()
    draw.text((10, 8), f"{title}\nvx {command['vx']:.2f} m/s, measured {speed:.2f}\n{style}", _INK, font, spacing=5)
    draw.text((10, 72), "commanded", _COMMANDED, font)
    draw.text((100, 72), "measured", _MEASURED, font)
    window = np.s_[max(now + 1 - _SHOWN, 0) : now + 1]
    wanted = np.zeros_like(record.footfalls[window])
    if "theta1" in command:
        theta = np.array([command[f"theta{i}"] for i in (1, 2, 3)])
        wanted = (record.clock[window, None] + clock.offsets(theta)) % 1 < 0.5
    for leg, name in enumerate(LEGS):
        draw.text((WIDTH - 3 * _SHOWN - 36, 8 + 21 * leg), name, _INK, font)
    pixels = np.array(image)
    for leg in range(4):
        for down, colour, top, bottom in ((wanted, _COMMANDED, 7, 25), (record.footfalls[window], _MEASURED, 12, 20)):
            pixels[top + 21 * leg : bottom + 21 * leg, -10 - 3 * len(down) : -10][:, down[:, leg].repeat(3)] = colour
    return pixels


@contextmanager
def opengl() -> Iterator[None]:
    """Uses MUJOCO_GL if it is set. Otherwise Linux gets EGL, which needs no display and no GPU."""
    try:
        if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
            from mujoco.egl import GLContext
        else:
            from mujoco import GLContext
        context = GLContext(WIDTH, HEIGHT)
        context.make_current()
    except Exception as error:  # each backend fails in its own way
        raise UserError(
            f"OpenGL did not start ({one_line(repr(error), 100)}). "
            "On Debian or Ubuntu: apt-get install libegl1 libopengl0 libgl1-mesa-dri."
        ) from error
    try:
        yield
    finally:
        context.free()


def frames(policy: Policy, title: str, trial: Trial, record: Record) -> Iterator[np.ndarray]:
    """Call this within `opengl()`."""
    model = _dressed(trial_model(policy.robot, trial))
    data, camera, font = mujoco.MjData(model), mujoco.MjvCamera(), ImageFont.load_default(13)
    camera.distance, camera.azimuth, camera.elevation = 1.45 * policy.robot.size.length, 97, -14
    camera.lookat = record.qpos[0, :3]
    scene, viewport = mujoco.MjvScene(model, 1000), mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
    scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
    context, pixels = (
        mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50),
        np.empty((HEIGHT, WIDTH, 3), np.uint8),
    )
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    try:
        for now in range(0, len(record.qpos), STRIDE):
            data.qpos = record.qpos[now]
            camera.lookat += 0.25 * (data.qpos[:3] - (0, 0, 0.06) - camera.lookat)
            model.light_pos[0] = camera.lookat - 2 * model.light_dir[0]  # the shadow map follows the robot
            mujoco.mj_kinematics(model, data)
            mujoco.mj_camlight(model, data)
            mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
            mujoco.mjr_render(viewport, scene, context)
            mujoco.mjr_readPixels(pixels, None, viewport, context)
            yield np.concatenate([pixels[::-1], _panel(policy, title, record, now, font)])
    finally:
        context.free()


def write_video(path: Path, pictures: Iterator[np.ndarray]) -> None:
    draft = path.with_suffix(".part.mp4")
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT + PANEL} -r {1 / (STRIDE * CONTROL_DT)} -i -"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *f"-y -v error {source} -preset veryfast -pix_fmt yuv420p".split()]
    # imageio's own writer forks, which JAX warns can deadlock.
    with subprocess.Popen([*command, draft.resolve()], stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        encoder.stdin.writelines(picture.tobytes() for picture in pictures)
    if encoder.returncode:
        raise UserError(f"ffmpeg could not write {path}.")
    draft.replace(path)
