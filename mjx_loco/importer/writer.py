"""Writes a robot as MJCF in the project's layout (docs/physics.md)."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from mjx_loco.importer.elements import add, add_numerics
from mjx_loco.importer.parameters import RobotParams
from mjx_loco.importer.shapes import Shape, bumpers
from mjx_loco.importer.skeleton import Link, Skeleton
from mjx_loco.sim.robot import LEGS, LINKS

_SKETCH = {"contype": 0, "conaffinity": 0, "group": 4}  # only training reads it, for its size
_LIGHT, _DARK = (0.72, 0.74, 0.77, 1), (0.2, 0.2, 0.22, 1)


def _inertial(body: Element, link: Link, origin: np.ndarray, total: float) -> None:
    """A link that is only a pivot gets a trace of mass, since MuJoCo moves no body without."""
    mass, centre = (link.mass, link.centre) if link.mass > 1e-6 else (1e-4 * total, origin)
    moments = (link.inertia + 1e-8 * total * np.eye(3))[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
    add(body, "inertial", mass=mass, pos=centre - origin, fullinertia=moments)


def _look(body: str, params: RobotParams) -> dict[str, Any]:
    """Of our simple shape for a body."""
    return {"rgba": _LIGHT} if body in params.sketched else _SKETCH


def _add_shape(root: Element, body: Element, shape: Shape, origin: np.ndarray) -> None:
    if shape.kind == "mesh":
        name = f"hull{len(root.findall('asset'))}"
        add(add(root, "asset"), "mesh", name=name, vertex=np.round(shape.points - origin, 5))
        add(body, "geom", type="mesh", mesh=name, mass=0, rgba=_LIGHT)
    else:
        place = {"pos": shape.centre - origin, "xyaxes": shape.frame.T[:2]}
        add(body, "geom", type=shape.kind, size=shape.size, mass=0, rgba=_LIGHT, **place)


def written(name: str, skeleton: Skeleton, params: RobotParams) -> str:
    root = Element("mujoco", model=name)
    add(root, "compiler", angle="radian")
    add_numerics(root, params.numerics)
    trunk = add(add(root, "worldbody"), "body", name="trunk")
    add(trunk, "freejoint")
    _inertial(trunk, skeleton.trunk, np.zeros(3), skeleton.trunk.mass)
    add(
        trunk,
        "geom",
        name="trunk",
        type="box",
        pos=params.trunk_box[0],
        size=params.trunk_box[1],
        **_look("trunk", params),
    )
    for index, (centre, radius) in enumerate(bumpers(params.own_shapes["trunk"], *params.trunk_box)):
        add(trunk, "site", name=f"bumper{index}", pos=centre, size=radius, group=4)
    head = add(trunk, "body", name="head")
    for shape in params.own_shapes["trunk"]:
        _add_shape(root, head if abs(shape.centre[0]) > params.trunk_box[1][0] else trunk, shape, np.zeros(3))
    for index in range(4):
        _leg(root, trunk, index, skeleton, params)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _leg(root: Element, parent: Element, index: int, skeleton: Skeleton, params: RobotParams) -> None:
    leg, anchors, bodies = LEGS[index], skeleton.anchors[index], []
    for link, offset in enumerate(np.diff(anchors, axis=0, prepend=0)):
        parent, at = add(parent, "body", name=f"{leg}_{LINKS[link]}", pos=offset), (index, link)
        _inertial(parent, skeleton.links[index][link], anchors[link], skeleton.trunk.mass)
        add(
            parent,
            "joint",
            name=str(params.names[at]),
            axis=skeleton.axes[at],
            range=params.limits[at],
            actuatorfrcrange=(-params.torques[at], params.torques[at]),
            armature=params.armature[at],
            frictionloss=params.friction[at],
            damping=params.damping[at],
        )
        for shape in params.own_shapes[f"{leg}_{LINKS[link]}"]:
            _add_shape(root, parent, shape, anchors[link])
        bodies.append(parent)
    (hip, thigh, calf), (foot_radius, shin_radius, thigh_radius) = bodies, params.radii
    to_thigh, to_knee, to_foot = np.diff([*anchors, params.feet[index]], axis=0)
    motor = np.array([0.046, 0.02]) * params.size.length
    if f"{leg}_hip" in params.sketched and f"{leg}_thigh" in params.sketched:
        add(hip, "geom", type="cylinder", size=motor, pos=to_thigh * (1, 0.7, 1), zaxis=(0, 1, 0), rgba=_DARK)

    def capsule(body: Element, name: str, radius: float, end: np.ndarray) -> None:
        look = _look(body.attrib["name"], params)
        add(body, "geom", name=f"{leg}_{name}", type="capsule", size=radius, fromto=(0, 0, 0, *end), **look)

    capsule(thigh, "thigh", thigh_radius, to_knee)
    capsule(calf, "shin", shin_radius, to_foot * (1 - foot_radius / np.linalg.norm(to_foot)))
    add(calf, "geom", name=f"{leg}_foot", size=foot_radius, pos=to_foot, rgba=(0.08, 0.08, 0.08, 1))
