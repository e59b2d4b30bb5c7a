"""Writes a robot as MJCF in the project's layout (docs/physics.md)."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from mjx_loco.importer.figures import Figures
from mjx_loco.importer.skeleton import Link, Skeleton
from mjx_loco.sim.robot import LEGS, LINKS

_LIGHT, _DARK = (0.72, 0.74, 0.77, 1), (0.2, 0.2, 0.22, 1)


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else " ".join(f"{round(x, 9) + 0:.8g}" for x in np.ravel(value).tolist())

    return ElementTree.SubElement(parent, tag, {name: text(value) for name, value in attributes.items()})


def _add_numerics(root: Element, numerics: dict[str, Any]) -> None:
    custom = _add(root, "custom")
    for name, value in numerics.items():
        _add(custom, "numeric", name=name, data=value)


def _inertial(body: Element, link: Link, origin: np.ndarray, total: float) -> None:
    """A link that is only a pivot gets a trace of mass, since MuJoCo moves no body without."""
    mass, centre = (link.mass, link.centre) if link.mass > 1e-6 else (1e-4 * total, origin)
    moments = (link.inertia + 1e-8 * total * np.eye(3))[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
    _add(body, "inertial", mass=mass, pos=centre - origin, fullinertia=moments)


def written(name: str, skeleton: Skeleton, figures: Figures) -> str:
    root = Element("mujoco", model=name)
    _add(root, "compiler", angle="radian")
    _add_numerics(root, figures.numerics)
    trunk = _add(_add(root, "worldbody"), "body", name="trunk")
    _add(trunk, "freejoint")
    _inertial(trunk, skeleton.trunk, np.zeros(3), skeleton.trunk.mass)
    _add(trunk, "geom", name="trunk", type="box", pos=figures.trunk_box[0], size=figures.trunk_box[1], rgba=_LIGHT)
    for index in range(4):
        _leg(trunk, index, skeleton, figures)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _leg(parent: Element, index: int, skeleton: Skeleton, figures: Figures) -> None:
    leg, anchors, bodies = LEGS[index], skeleton.anchors[index], []
    for link, offset in enumerate(np.diff(anchors, axis=0, prepend=0)):
        parent, at = _add(parent, "body", name=f"{leg}_{LINKS[link]}", pos=offset), (index, link)
        _inertial(parent, skeleton.links[index][link], anchors[link], skeleton.trunk.mass)
        _add(
            parent,
            "joint",
            name=str(figures.names[at]),
            axis=skeleton.axes[at],
            range=figures.limits[at],
            actuatorfrcrange=(-figures.torques[at], figures.torques[at]),
            armature=figures.armature[at],
            frictionloss=figures.friction[at],
        )
        bodies.append(parent)
    (hip, thigh, calf), (foot_radius, shin_radius, thigh_radius) = bodies, figures.radii
    to_thigh, to_knee, to_foot = np.diff([*anchors, figures.feet[index]], axis=0)
    motor = np.array([0.046, 0.02]) * figures.size.length
    _add(hip, "geom", type="cylinder", size=motor, pos=to_thigh * (1, 0.7, 1), zaxis=(0, 1, 0), rgba=_DARK)
    _add(thigh, "geom", name=f"{leg}_thigh", type="capsule", size=thigh_radius, fromto=(0, 0, 0, *to_knee), rgba=_LIGHT)
    to_ankle = to_foot * (1 - foot_radius / np.linalg.norm(to_foot))
    _add(calf, "geom", name=f"{leg}_shin", type="capsule", size=shin_radius, fromto=(0, 0, 0, *to_ankle), rgba=_DARK)
    _add(calf, "geom", name=f"{leg}_foot", size=foot_radius, pos=to_foot, rgba=(0.08, 0.08, 0.08, 1))


def with_numerics(xml: str, numerics: dict[str, Any]) -> str:
    root = ElementTree.fromstring(xml)
    for custom in root.findall("custom"):
        custom[:] = [entry for entry in custom if entry.get("name") not in numerics]
    _add_numerics(root, numerics)
    return ElementTree.tostring(root, "unicode") + "\n"
