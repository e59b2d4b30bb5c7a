"""The file's own shapes, and the simple ones that stand for them in training."""

import io
import itertools
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from trimesh.intersections import slice_faces_plane

from mjx_loco.importer import meshes
from mjx_loco.importer.skeleton import Link, Skeleton
from mjx_loco.sim.geoms import geom_mesh
from mjx_loco.sim.robot import LEGS, LINKS, Size

_KINDS = mujoco.mjtGeom
_DIRECTIONS = np.vstack([np.random.default_rng(0).normal(size=(120, 3)), np.eye(3), -np.eye(3)])
_DETAIL = 0.005  # m on a Go1, of visual meshes


class Shape(NamedTuple):
    """A collision shape. Positions are as in `Skeleton`."""

    kind: str  # MuJoCo's name
    size: np.ndarray
    centre: np.ndarray
    frame: np.ndarray  # (3, 3) its axes as columns
    points: np.ndarray  # (N, 3) on its convex hull


def _surface(skeleton: Skeleton, geom: int) -> tuple[np.ndarray, np.ndarray]:
    mesh, data = geom_mesh(skeleton.model, geom), skeleton.data
    return skeleton.placed(data.geom_xpos[geom] + mesh.vertices @ data.geom_xmat[geom].reshape(3, 3).T), mesh.faces


def collision_shapes(skeleton: Skeleton, link: Link) -> list[Shape]:
    """A trunk's mesh is cut at the hips, so that its head and its tail are shapes of their own."""
    shapes, data, hips = [], skeleton.data, 1.1 * np.abs(skeleton.anchors[:, 0, 0]).max()
    for geom in skeleton.geoms(link):
        kind = _KINDS(skeleton.model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        frame, surface = skeleton.rotation.T @ data.geom_xmat[geom].reshape(3, 3), _surface(skeleton, geom)
        cuts = (-np.inf, -hips, hips, np.inf) if kind == "mesh" and link is skeleton.trunk else (-np.inf, np.inf)
        for points in (_between(*surface, *ends) for ends in itertools.pairwise(cuts)):
            if len(points) >= 4 and np.ptp(points, axis=0).min() > 1e-3:
                # Its extremes in many directions stand for a mesh's hull, to within a few percent.
                points = points[np.unique((points / np.ptp(points, axis=0) @ _DIRECTIONS.T).argmax(0))]
                centre = (
                    (points.min(0) + points.max(0)) / 2 if kind == "mesh" else skeleton.placed(data.geom_xpos[geom])
                )
                shapes.append(Shape(kind, skeleton.model.geom_size[geom], centre, frame, points))
    return shapes


def _between(vertices: np.ndarray, faces: np.ndarray, low: float, high: float) -> np.ndarray:
    """The vertices of the part of a mesh from one x to another."""
    for x, way in ((low, 1.0), (high, -1.0)):
        if np.isfinite(x) and len(faces):
            vertices, faces, _ = slice_faces_plane(vertices, faces, np.array([way, 0, 0]), np.array([x, 0, 0]))
    return vertices


def half_width(shapes: list[Shape], start: np.ndarray, end: np.ndarray) -> float | None:
    """Of a link's shaft near `end`. A mesh may be far thicker at its motor."""
    length = np.linalg.norm(end - start)
    widths = [
        (np.ptp(s.points @ (end - start)), s.size[: 3 if s.kind in ("box", "ellipsoid") else 1].min())
        for s in shapes
        if s.kind not in ("mesh", "sphere")
    ]
    points = np.vstack([np.zeros((0, 3)), *(shape.points for shape in shapes if shape.kind == "mesh")])
    near = points[np.linalg.norm(points - end, axis=1) < 0.3 * length]
    if len(near) < 4 or max(widths, default=(0,))[0] > 0.5 * length**2:
        return float(max(widths)[1]) if widths else None
    return float(np.ptp(near @ np.linalg.svd((end - start)[None])[2][1:].T, axis=0).min() / 2)


def above_foot(shapes: list[Shape], knee: np.ndarray, foot: np.ndarray, radius: float) -> list[Shape]:
    """A calf's shapes, cut short where they would cover the foot's sphere, through which footfalls are sensed."""
    down, kept = (foot - knee) / np.linalg.norm(foot - knee), []
    for shape in shapes:
        beyond = (shape.points - foot) @ down + radius
        if (
            beyond.max() <= 0
            or np.linalg.norm(shape.points[beyond > 0.5 * radius] - foot, axis=1).max(initial=0) < 0.99 * radius
        ):
            kept += [shape] * bool(beyond.min() < -0.1 * radius)
        elif beyond.min() < -radius:
            kept.append(shape._replace(kind="mesh", points=shape.points - np.maximum(beyond, 0)[:, None] * down))
    return kept


def trunk_box(skeleton: Skeleton, shapes: list[Shape], size: Size) -> tuple[np.ndarray, np.ndarray]:
    """From hip to hip, wide enough to hold the hips' motors, and from the top of the largest shape to the belly."""
    length, width, _ = np.abs(skeleton.anchors[:, 0]).max(0) + (0, 0.045 * size.length, 0)
    inner = [shape.points for shape in shapes if abs(shape.centre[0]) < length]
    if not inner:
        return np.zeros(3), np.array([length, width, 0.057 * size.length])
    largest = max(inner, key=lambda points: ConvexHull(points, qhull_options="QJ").volume)
    bottom = min(points[:, 2].min() for points in inner)
    top = min(largest[:, 2].max(), bottom + 2 * width)  # a mast or a tall load touches nothing on stairs
    half = np.array([length, max(width, np.abs(largest[:, 1]).max()), (top - bottom) / 2])
    return np.array([0, 0, (top + bottom) / 2]), half


def bumpers(shapes: list[Shape], centre: np.ndarray, half: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Up to two spheres at each end, on the lowest and farthest of what sticks out of the box."""
    points, found = np.vstack([np.zeros((0, 3)), *(shape.points for shape in shapes)]), []
    for end in (1, -1):
        out = points[(end * points[:, 0] > half[0] + half[2]) & (points[:, 2] < centre[2] + 2 * half[2])]
        if len(out):
            radius = float(np.clip(np.ptp(out[:, 2]) / 2, half[2] / 2, half[2]))
            x, z = end * ((end * out[:, 0]).max() - radius), out[:, 2].min() + radius
            right, left = out[:, 1].min() + radius, out[:, 1].max() - radius
            found += [
                (np.array([x, y, z]), radius)
                for y in ((right, left) if left - right > radius else [(left + right) / 2])
            ]
    return found


def visual_meshes(skeleton: Skeleton, size: Size) -> bytes:
    """An .npz of the meshes that do not collide, or else of those that do, each in the frame of one of our bodies."""
    model, arrays, bodies, colours = skeleton.model, dict[str, Any](), list[str](), []
    links = {"trunk": (skeleton.trunk, np.zeros(3))} | {
        f"{leg}_{name}": (skeleton.links[i][j], skeleton.anchors[i, j])
        for i, leg in enumerate(LEGS)
        for j, name in enumerate(LINKS)
    }
    for body, (link, origin) in links.items():
        own = np.flatnonzero(np.isin(model.geom_bodyid, link.bodies))
        shown = [geom for geom in own if geom not in skeleton.geoms(link)] or own
        for geom in shown if (model.geom_type[shown] == _KINDS.mjGEOM_MESH.value).any() else ():
            vertices, faces = _surface(skeleton, int(geom))
            vertices, faces = meshes.simplified(vertices - origin, faces, _DETAIL * size.length)
            if len(faces) >= 4 and np.linalg.matrix_rank(vertices - vertices[0], 1e-4) == 3:
                arrays |= {f"vertices{len(bodies)}": vertices, f"faces{len(bodies)}": faces}
                bodies.append(body)
                colours.append((*model.geom_rgba[geom, :3], 1))
    np.savez_compressed(file := io.BytesIO(), bodies=bodies, colours=colours, **arrays)
    return file.getvalue() if bodies else b""
