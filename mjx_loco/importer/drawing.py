"""Draws a standing robot from three sides: the file's shapes, and below them those that training uses."""

import io
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.spatial import ConvexHull

from mjx_loco.sim.geoms import geom_mesh
from mjx_loco.sim.robot import FRONT, LEFT, LEGS, Robot

_VIEWS = {"From the right": (0, 2), "From above": (0, 1), "From the front": (1, 2)}
_AXES = ("x, forward, m", "y, left, m", "z, up, m")
_COLOURS = dict(zip(LEGS, ("tab:red", "tab:blue", "tab:orange", "tab:green"), strict=True))
_BALL = np.random.default_rng(0).normal(size=(300, 3))
_BALL /= np.linalg.norm(_BALL, axis=1, keepdims=True)

Solids = Iterator[tuple[str, np.ndarray]]  # each one's body, and points of its hull


def _reference(model: mujoco.MjModel, data: mujoco.MjData) -> Solids:
    for geom in np.flatnonzero(model.geom_contype).tolist():
        points = geom_mesh(model, geom).vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        yield model.body(model.geom_bodyid[geom]).name, points


def _training(robot: Robot, data: mujoco.MjData) -> Solids:
    def around(radius: float, *centres: Any) -> np.ndarray:
        return np.vstack([centre + radius * _BALL for centre in centres])

    (length, width, height), trunk = robot.trunk_half_size, data.qpos[:3]
    corners = np.column_stack([FRONT * length, LEFT * max(width - height / 3, 0), np.zeros(4)])
    yield "trunk", around(height, *(trunk + robot.trunk_centre + corners))
    for *centre, radius in robot.bumpers:
        yield "head", around(radius, trunk + centre)
    for leg in LEGS:
        knee, foot = data.body(f"{leg}_calf").xpos, data.geom(f"{leg}_foot").xpos
        yield from ((leg, x) for x in (around(robot.knee_radius, knee), around(robot.shin_radius, knee, foot)))
        yield leg, around(robot.foot_radius, foot)


def _triangles(robot: Robot, data: mujoco.MjData) -> Iterator[np.ndarray]:
    arrays = np.load(io.BytesIO(robot.meshes)) if robot.meshes else {"bodies": ()}
    for i, body in enumerate(map(data.body, map(str, arrays["bodies"]))):
        yield (arrays[f"vertices{i}"] @ body.xmat.reshape(3, 3).T + body.xpos)[arrays[f"faces{i}"]]


def _silhouette(triangles: np.ndarray) -> PathPatch:
    """One path for all, since matplotlib is slow over many. They must wind one way, or overlaps would cancel."""
    clockwise = np.linalg.det(triangles[:, 1:] - triangles[:, :1]) < 0
    path = Path.make_compound_path_from_polys(np.where(clockwise[:, None, None], triangles[:, ::-1], triangles))
    return PathPatch(path, color="0.88", linewidth=0, in_layout=False, snap=False)


def figure(robot: Robot) -> Figure:
    model = mujoco.MjModel.from_xml_string(robot.xml)
    data = mujoco.MjData(model)
    data.qpos[2], data.qpos[7:] = robot.spawn_height(), robot.default_pose
    mujoco.mj_kinematics(model, data)
    result, triangles = Figure(figsize=(15, 8), layout="constrained"), list(_triangles(robot, data))
    rows = {"the file's shapes, for scores": [*_reference(model, data)], "training's shapes": [*_training(robot, data)]}
    for panels, (name, solids) in zip(result.subplots(2, 3, sharex="col", sharey="col"), rows.items(), strict=True):
        for axes, (view, plane) in zip(panels, _VIEWS.items(), strict=True):
            for faces in triangles:
                axes.add_artist(_silhouette(faces[..., plane]))
                axes.update_datalim(faces[..., plane].reshape(-1, 2))
            for body, points in solids:
                outline = points[:, plane][ConvexHull(points[:, plane], qhull_options="QJ").vertices]
                axes.fill(
                    *outline.T, color=_COLOURS.get(body[:2], "tab:purple" if body == "head" else "0.3"), alpha=0.35
                )
            for index, leg in enumerate(LEGS):
                chain = np.vstack([data.xanchor[1 + 3 * index :][:3], data.geom(f"{leg}_foot").xpos])[:, plane]
                axes.plot(
                    *chain.T, ".-", color=_COLOURS[leg], linewidth=1, label=f"{leg}: {robot.joint_names[3 * index]}"
                )
                axes.annotate(
                    leg, chain[-1], (8, 12 * (index in (1, 2)) - 6), textcoords="offset points", color=_COLOURS[leg]
                )
            axes.set(title=f"{view}: {name}", xlabel=_AXES[plane[0]], ylabel=_AXES[plane[1]], aspect="equal")
    for text in result.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4).get_texts():
        text.set_parse_math(False)
    result.suptitle(f"{robot.name}: {robot.mass:.1f} kg, standing", parse_math=False)
    return result
