"""Shows a MuJoCo scene in viser, with the view following the robot."""

import itertools
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np
import viser

from mjx_loco.evaluate import looks
from mjx_loco.run.console import say
from mjx_loco.run.runtime import stop_requests
from mjx_loco.sim.geoms import geom_mesh
from mjx_loco.sim.robot import Robot

_SECTION = 2.0  # m between the grid's heavy lines


class Stage:
    def __init__(self, server: viser.ViserServer, robot: Robot, verb: str) -> None:
        self.server, self.robot, self.verb, scale = server, robot, verb, robot.size.length
        server.gui.configure_theme(show_share_button=False, show_logo=False)
        server.gui.main_panel.dock_right()
        server.initial_camera.position, server.initial_camera.look_at = np.array([-0.7, -1.3, 0.5]) * scale, (0, 0, 0)
        self.world = server.scene.add_frame("/world", show_axes=False)
        self.grid = server.scene.add_grid("/world/grid", 60, 60, cell_size=0.5, section_size=_SECTION)
        self.bodies: list[Any] = []
        self._framed: dict[int, bool] = {}

    def open_browser(self) -> None:
        url = f"http://127.0.0.1:{self.server.get_port()}"
        say(f"{self.verb} the robot at {url}. Ctrl-C ends it.")
        webbrowser.open(url)

    def build(self, spec: mujoco.MjSpec) -> None:
        looks.dress(spec, self.robot)
        self.model = model = spec.compile()
        self.data = mujoco.MjData(model)
        for body in self.bodies:
            body.remove()
        self.bodies = [self.server.scene.add_frame(f"/world/{i}", show_axes=False) for i in range(model.nbody)]
        shown = (model.geom_group < looks.HIDDEN) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE.value)
        for geom in map(model.geom, np.flatnonzero(shown)):
            mesh, colour = geom_mesh(model, geom.id), (255 * geom.rgba[:3]).astype(int)
            place = {"position": geom.pos, "wxyz": geom.quat}
            name = f"/world/{geom.bodyid[0]}/{geom.id}"
            self.server.scene.add_mesh_simple(name, mesh.vertices, mesh.faces, color=colour, flat_shading=True, **place)

    def show(self, qpos: np.ndarray) -> None:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)
        with self.server.atomic():
            # Moving the world, not the camera, leaves the user free to orbit.
            self.world.position = self.world.position - 0.15 * (self.world.position + qpos[:3])
            self.grid.position = np.round(qpos[:3] / _SECTION) * _SECTION * (1, 1, 0)
            for body, position, orientation in zip(self.bodies, self.data.xpos, self.data.xquat, strict=True):
                body.position, body.wxyz = position, orientation
        for key, client in self.server.get_clients().items():
            if self._framed.setdefault(key, False) != (narrow := client.camera.aspect < 0.62):
                # On a phone the panel covers the lower half, so the robot goes higher up and further away.
                scale, self._framed[key] = self.robot.size.length, narrow
                client.camera.position = np.array([-0.7, -1.3, 0.5]) * scale * (1 + narrow)
                client.camera.look_at = (0, 0, -1.5 * scale * narrow)


@contextmanager
def staged(robot: Robot, port: int, verb: str) -> Iterator[Stage]:
    server = viser.ViserServer(host="127.0.0.1", port=port, label=robot.name, verbose=False)
    try:
        yield Stage(server, robot, verb)
    finally:
        server.stop()


def real_time(period: float) -> Iterator[int]:
    """Counts ticks until interrupted."""
    due = time.monotonic()
    with stop_requests() as stop:  # a KeyboardInterrupt is lost if it lands in a finaliser
        for tick in itertools.takewhile(lambda _: not stop, itertools.count()):
            yield tick
            due = max(due + period, time.monotonic() - 0.1)  # after a stall, it does not race to catch up
            time.sleep(max(due - time.monotonic(), 0))
