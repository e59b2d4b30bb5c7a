"""What a scene looks like in videos and on the page: the robot's own meshes, and marks on the edges of steps."""

import io

import mujoco
import numpy as np

from mjx_loco.sim.robot import Robot

_SHAPES = mujoco.mjtGeom
_FOR_SHOW = {"contype": 0, "conaffinity": 0, "mass": 0}
HIDDEN = 3  # the group of geoms that are not drawn


def add_meshes(spec: mujoco.MjSpec, robot: Robot) -> None:
    """A body that has visual meshes shows them in place of its collision shapes."""
    if not robot.meshes:
        return
    with np.load(io.BytesIO(robot.meshes)) as arrays:
        bodies = [str(name) for name in arrays["bodies"]]
        for geom in spec.geoms:
            if geom.parent.name.replace("head", "trunk") in bodies:
                geom.group = HIDDEN
        for i, body in enumerate(bodies):
            shape = {"uservert": arrays[f"vertices{i}"].ravel(), "userface": arrays[f"faces{i}"].ravel()}
            spec.add_mesh(name=f"look{i}", inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **shape)
            spec.body(body).add_geom(
                type=_SHAPES.mjGEOM_MESH, meshname=f"look{i}", rgba=arrays["colours"][i], **_FOR_SHOW
            )


def dress(spec: mujoco.MjSpec, robot: Robot) -> None:
    add_meshes(spec, robot)
    for geom in list(spec.worldbody.geoms):
        if geom.type == _SHAPES.mjGEOM_PLANE:
            continue
        geom.rgba = (0.82, 0.72, 0.58, 1)
        if geom.type == _SHAPES.mjGEOM_BOX and geom.quat[0] == 1:
            for end in (-1, 1):  # treads are all lit alike, so from above only these show the steps
                place = geom.pos + (end * (geom.size[0] - 0.011), 0, geom.size[2] - 0.004)
                size, colour = (0.012, geom.size[1] + 0.001, 0.005), (0.36, 0.28, 0.2, 1)
                spec.worldbody.add_geom(type=_SHAPES.mjGEOM_BOX, pos=place, size=size, rgba=colour, **_FOR_SHOW)
