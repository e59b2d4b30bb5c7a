"""Finds and reads a robot's mesh files."""

import functools
import glob
import itertools
import re
from pathlib import Path

import mujoco
import numpy as np
import trimesh

_LEVELS_UP = 4


def found(name: str, folder: Path) -> Path | None:
    """Beside the file, where `package://` would lead in a folder above it, or else by its name just below it."""
    parts = Path(re.sub(r"^\w+://", "", name.replace("\\", "/"))).parts
    bases = [folder, *folder.resolve().parents[:_LEVELS_UP]]
    places = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in bases)
    nearby = (
        place for depth in (1, 2) for place in sorted(folder.glob("*/" * depth + glob.escape(Path(*parts).name or "?")))
    )
    return next((place for place in itertools.chain(places, nearby) if place.is_file()), None)


def _read(path: Path | None) -> trimesh.Trimesh | None:
    """None for a mesh that is missing, unreadable or flat."""
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True, ignore_broken=True)
        thinnest = np.linalg.svd(mesh.vertices - mesh.vertices[0], compute_uv=False)[2] / len(mesh.vertices) ** 0.5
    except Exception:  # each format's reader fails in its own way
        return None
    return mesh if thinnest > 1e-4 * mesh.scale and len(mesh.faces) >= 4 else None


def inline(spec: mujoco.MjSpec, folder: Path, files: dict[str, str]) -> set[str]:
    """Gives each mesh its vertices, since MuJoCo reads few formats. Returns the names of those that were lost."""
    lost, read = set(), functools.cache(_read)
    for asset in (each for each in spec.meshes if each.file):
        asset.name = asset.name or Path(asset.file).stem
        mesh = read(found(files.get(asset.name) or str(Path(spec.compiler.meshdir, asset.file)), folder))
        if mesh is None:
            lost.add(asset.name)
            continue
        asset.file, asset.uservert, asset.userface = "", mesh.vertices.ravel(), mesh.faces.ravel()
        if files or not mesh.volume > 0:  # a URDF's meshes carry no mass, and an open one has no volume
            asset.inertia = (
                mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL if files else mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
            )
    return lost


def simplified(vertices: np.ndarray, faces: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Merges the vertices within each cell of a grid, so that a CAD model draws quickly without a GPU."""
    _, cluster, counts = np.unique(np.round(vertices / cell), axis=0, return_inverse=True, return_counts=True)
    merged = np.column_stack([np.bincount(cluster, axis) / counts for axis in vertices.T])
    faces = cluster[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return merged.astype(np.float32), faces[np.unique(np.sort(faces), axis=0, return_index=True)[1]].astype(np.int32)
