"""Compiles a robot file, with MuJoCo's own parser."""

from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from mjx_loco.importer import document, meshes


class Source(NamedTuple):
    model: mujoco.MjModel  # its root bodies are free
    data: mujoco.MjData  # with every joint at zero
    name: str
    speed_limits: dict[str, float]  # by joint name
    mimics: set[str]  # joints that only follow another
    keyframe: np.ndarray | None  # the first one's qpos
    incomplete: set[int]  # bodies that have lost a collision mesh


def load(text: document.Document, folder: Path, notes: list[str]) -> Source:
    """`folder` is where to look for its meshes."""
    spec = mujoco.MjSpec.from_string(text.xml)
    incomplete = _drop_assets(spec, meshes.inline(spec, folder, text.mesh_files), notes)
    freed = _free_roots(spec)
    # Massless links compile, so that the error can name the leg.
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-9, 1e-12
    spec.compiler.discardvisual = False
    try:
        model = spec.compile()
    except ValueError:
        spec.compiler.balanceinertia = True
        model = spec.compile()
        notes.append("Inertia: one that no real body can have was replaced by the mean of its three moments.")
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value]] = 0
    mujoco.mj_kinematics(model, data)
    keyframe = model.key_qpos[0] if model.nkey and not freed else None
    return Source(
        model, data, spec.modelname, text.speed_limits, text.mimics, keyframe, {body.id for body in incomplete}
    )


def _drop_assets(spec: mujoco.MjSpec, lost: set[str], notes: list[str]) -> list[mujoco.MjsBody]:
    """Removes the scene, textures, sensors and lost meshes. Returns the bodies that collided by such a mesh."""
    incomplete = [geom.parent for geom in spec.geoms if geom.meshname in lost and (geom.contype or geom.conaffinity)]
    if lost:
        notes.append(
            f"Meshes: {len(lost)} that are missing, unreadable or flat were left out, {len(incomplete)} for collision."
        )
    for element in [*spec.sensors, *spec.pairs, *spec.skins]:
        spec.delete(element)
    colours = {material.name: material.rgba for material in spec.materials}
    for element in [*spec.geoms, *spec.sites]:
        element.rgba, element.material = colours.get(element.material, element.rgba), ""
    for geom in list(spec.geoms):
        if geom.meshname in lost or geom.parent.name == "world":
            spec.delete(geom)
    for element in [*spec.materials, *spec.textures, *spec.hfields, *(m for m in spec.meshes if m.name in lost)]:
        spec.delete(element)
    return [body for body in incomplete if body.name != "world"]


def _free_roots(spec: mujoco.MjSpec) -> bool:
    fixed = [body for body in spec.worldbody.bodies if not body.joints and body.find_all("joint")]
    if fixed:
        for key in list(spec.keys):
            spec.delete(key)
    for body in fixed:
        body.add_freejoint()
    return bool(fixed)
