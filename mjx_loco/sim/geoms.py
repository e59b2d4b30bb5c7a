"""A MuJoCo geom as triangles."""

import mujoco
import numpy as np
import trimesh


def geom_mesh(model: mujoco.MjModel, index: int) -> trimesh.Trimesh:
    """In the geom's own frame."""
    geom = model.geom(index)
    shapes, size = mujoco.mjtGeom, geom.size
    match shapes(geom.type[0]):
        case shapes.mjGEOM_BOX:
            return trimesh.creation.box(2 * size)
        case shapes.mjGEOM_CAPSULE:
            return trimesh.creation.capsule(2 * size[1], size[0], count=(8, 8))
        case shapes.mjGEOM_CYLINDER:
            return trimesh.creation.cylinder(size[0], 2 * size[1])
        case shapes.mjGEOM_MESH:
            mesh = model.mesh(geom.dataid[0])
            vertices, faces = model.mesh_vert[mesh.vertadr[0] :], model.mesh_face[mesh.faceadr[0] :]
            return trimesh.Trimesh(vertices[: mesh.vertnum[0]], faces[: mesh.facenum[0]], process=False)
        case shapes.mjGEOM_HFIELD:
            field = model.hfield(geom.dataid[0])
            rows, columns = field.data.shape
            x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
            corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
            faces = (corner + (0, 1, columns + 1, 0, columns + 1, columns)).reshape(-1, 3)
            return trimesh.Trimesh(np.stack([x, y, field.data], -1).reshape(-1, 3) * field.size[:3], faces)
    return trimesh.creation.icosphere(2).apply_scale(size if geom.type == shapes.mjGEOM_ELLIPSOID.value else size[0])
