"""Compiles a robot file as users have it, with MuJoCo's own parser."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np

from mjx_loco.errors import UserError

_MESH_FORMATS = (".stl", ".obj", ".msh")


class Source(NamedTuple):
    model: mujoco.MjModel  # its root bodies are free
    data: mujoco.MjData  # with every joint at zero
    name: str
    speed_limits: dict[str, float]  # by joint name; MuJoCo's parser drops them
    keyframe: np.ndarray | None  # the first one's qpos


def load(path: Path, notes: list[str]) -> Source:
    text = re.sub(rb"(?s)<!--.*?-->", b"", path.read_bytes())
    if b"<xacro:" in text:
        raise UserError("It holds xacro macros. Expand them first: xacro FILE > robot.urdf")
    spec, speeds = _parsed(path), {}
    if re.search(rb"<robot[\s>]", text):
        spec.compiler.inertiafromgeom = (
            mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        )  # a link without one has no mass
        with suppress(ElementTree.ParseError):  # MuJoCo's parser is the more lenient
            limits = (
                (j.get("name", ""), j.find("limit")) for j in ElementTree.fromstring(text.strip()).findall("joint")
            )
            speeds = {name: float(limit.get("velocity", 0)) for name, limit in limits if limit is not None}
    _drop_assets(spec, path.parent, notes)
    freed = _free_roots(spec)
    # Massless links compile, so that the error can name the leg.
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-9, 1e-12
    try:
        model = spec.copy().compile()
    except ValueError:
        spec.compiler.balanceinertia = True
        model = spec.compile()
        notes.append("Inertia: one that no real body can have was replaced by the mean of its three moments.")
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value]] = 0
    mujoco.mj_kinematics(model, data)
    return Source(model, data, spec.modelname, speeds, model.key_qpos[0] if model.nkey and not freed else None)


def _parsed(path: Path) -> mujoco.MjSpec:
    if path.suffix in (".xml", ".urdf"):  # MuJoCo opens no other name, and only then finds included files
        return mujoco.MjSpec.from_file(str(path))
    spec = mujoco.MjSpec.from_string(path.read_text(encoding="utf-8-sig"))
    spec.modelfiledir = str(path.parent)
    return spec


def _drop_assets(spec: mujoco.MjSpec, folder: Path, notes: list[str]) -> None:
    """Removes the scene, all that is only for looks, and meshes that cannot be read."""
    files = {mesh.name: folder / spec.compiler.meshdir / mesh.file for mesh in spec.meshes if mesh.file}
    lost = {name for name, file in files.items() if file.suffix.lower() not in _MESH_FORMATS or not file.is_file()}
    if any(geom.meshname in lost and geom.contype for geom in spec.geoms):
        notes.append("Meshes: collision meshes that are missing or unreadable were left out.")
    for element in [*spec.sensors, *spec.pairs, *spec.skins]:
        spec.delete(element)
    for element in [*spec.geoms, *spec.sites]:
        element.material = ""
    for geom in list(spec.geoms):
        if geom.meshname in lost or geom.parent.name == "world":
            spec.delete(geom)
    for element in [*spec.materials, *spec.textures, *spec.hfields, *(m for m in spec.meshes if m.name in lost)]:
        spec.delete(element)


def _free_roots(spec: mujoco.MjSpec) -> bool:
    fixed = [body for body in spec.worldbody.bodies if not body.joints and body.find_all("joint")]
    if fixed:
        for key in list(spec.keys):
            spec.delete(key)
    for body in fixed:
        body.add_freejoint()
    return bool(fixed)
