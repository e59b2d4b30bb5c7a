"""Shows a MuJoCo scene in viser, with the view following the robot."""

from typing import Any

import mujoco
import numpy as np
import trimesh
import viser


class Stage:
    def __init__(self, server: viser.ViserServer, scale: float) -> None:
        self.server = server
        server.initial_camera.position, server.initial_camera.look_at = (
            (-0.5 * scale, -1.3 * scale, 0.5 * scale),
            (0, 0, 0),
        )
        self.world = server.scene.add_frame("/world", show_axes=False)
        server.scene.add_grid("/world/grid", 200, 200, cell_size=0.5, section_size=2)
        self.bodies: list[Any] = []

    def build(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        for body in self.bodies:
            body.remove()
        self.bodies = [self.server.scene.add_frame(f"/world/{i}", show_axes=False) for i in range(model.nbody)]
        for index in np.flatnonzero((model.geom_group < 3) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE.value)):
            geom = model.geom(index)
            mesh, body = _mesh(model, geom), geom.bodyid[0]
            self.server.scene.add_mesh_simple(
                f"/world/{body}/{index}",
                mesh.vertices,
                mesh.faces,
                color=(255 * geom.rgba[:3]).astype(int) if body else (200, 168, 128),
                flat_shading=True,
                position=geom.pos,
                wxyz=geom.quat,
            )

    def show(self, qpos: np.ndarray) -> None:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)
        with self.server.atomic():
            # Moving the world, not the camera, leaves the user free to orbit.
            self.world.position = self.world.position - 0.15 * (self.world.position + qpos[:3])
            for body, position, orientation in zip(self.bodies, self.data.xpos, self.data.xquat, strict=True):
                body.position, body.wxyz = position, orientation


def _mesh(model: mujoco.MjModel, geom: Any) -> trimesh.Trimesh:
    shapes, size = mujoco.mjtGeom, geom.size
    match shapes(geom.type[0]):
        case shapes.mjGEOM_BOX:
            return trimesh.creation.box(2 * size)
        case shapes.mjGEOM_CAPSULE:
            return trimesh.creation.capsule(2 * size[1], size[0], count=(8, 8))
        case shapes.mjGEOM_CYLINDER:
            return trimesh.creation.cylinder(size[0], 2 * size[1])
        case shapes.mjGEOM_HFIELD:
            field = model.hfield(geom.dataid[0])
            rows, columns = field.data.shape
            x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
            corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
            faces = (corner + (0, 1, columns + 1, 0, columns + 1, columns)).reshape(-1, 3)
            return trimesh.Trimesh(np.stack([x, y, field.data], -1).reshape(-1, 3) * field.size[:3], faces)
    return trimesh.creation.icosphere(2).apply_scale(np.where(size > 0, size, size[0]))
