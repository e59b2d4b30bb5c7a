"""Renders a MuJoCo scene without a display."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np

from mjx_loco.errors import UserError, one_line


@contextmanager
def opengl() -> Iterator[None]:
    """Uses MUJOCO_GL if it is set. Otherwise Linux gets EGL, which needs no display and no GPU."""
    try:
        if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
            from mujoco.egl import GLContext
        else:
            from mujoco import GLContext
        context = GLContext(64, 64)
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


class Camera:
    """Adds light, sky and a chequered floor to a scene. Use it within `opengl()`, and close it."""

    def __init__(self, spec: mujoco.MjSpec, size: tuple[int, int], scale: float) -> None:
        visual, textures = spec.visual, mujoco.mjtTexture
        visual.global_.offwidth, visual.global_.offheight = size
        quality = visual.quality
        quality.shadowsize, quality.offsamples, quality.numslices, quality.numstacks, quality.numquads = (
            2048,
            0,
            20,
            10,
            1,
        )
        visual.headlight.ambient, visual.headlight.diffuse = (0.42, 0.42, 0.44), (0.3, 0.3, 0.3)
        spec.stat.extent, visual.map.shadowclip, visual.map.znear, visual.map.zfar = 2 * scale, 0.6, 0.1, 15
        sky = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_GRADIENT, "width": 32, "height": 32}
        spec.add_texture(type=textures.mjTEXTURE_SKYBOX, rgb1=(0.55, 0.7, 0.9), rgb2=(0.95, 0.96, 1), **sky)
        visual.headlight.specular = (0.05, 0.05, 0.05)
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            dir=(0.35, 0.3, -1),
            diffuse=(0.5, 0.49, 0.46),
            specular=(0.05,) * 3,
        )
        squares = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "width": 64, "height": 64}
        spec.add_texture(
            name="tiles", type=textures.mjTEXTURE_2D, rgb1=(0.5, 0.58, 0.66), rgb2=(0.58, 0.66, 0.73), **squares
        )
        material = spec.add_material(name="tiles", texuniform=True, texrepeat=(2, 2), specular=0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB.value] = "tiles"
        for geom in spec.worldbody.geoms:
            if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:
                geom.material, geom.size = "tiles", (60, 60, 120)
        self.model, self.size, self.scale = spec.compile(), size, scale
        self.data, self.view, self.options = mujoco.MjData(self.model), mujoco.MjvCamera(), mujoco.MjvOption()
        self.scene = mujoco.MjvScene(self.model, 2000)
        self.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._context = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def picture(self, qpos: np.ndarray) -> np.ndarray:
        model, data, viewport = self.model, self.data, mujoco.MjrRect(0, 0, *self.size)
        data.qpos = qpos
        model.light_pos[-1] = self.view.lookat - 2 * self.scale * model.light_dir[-1]  # the shadow map follows the view
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(model, data, self.options, None, self.view, mujoco.mjtCatBit.mjCAT_ALL, self.scene)
        for geom in self.scene.geoms[: self.scene.ngeom]:
            if geom.category == mujoco.mjtCatBit.mjCAT_STATIC.value:  # so the ground casts no speckles on itself
                geom.category = mujoco.mjtCatBit.mjCAT_DECOR.value
        mujoco.mjr_render(viewport, self.scene, self._context)
        pixels = np.empty((*self.size[::-1], 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return pixels[::-1]

    def close(self) -> None:
        self._context.free()
