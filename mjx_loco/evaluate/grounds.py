"""A user's own terrain, from a height map or an MJCF scene, as geoms for the reference scene."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mjx_loco.errors import UserError, one_line
from mjx_loco.sim.height_map import HeightMap

ORIGIN = -0.75  # m; the x of the file's origin in a course, which is about where trials start
_SHAPES = mujoco.mjtGeom
_MAP_MARGIN = 0.6  # m of a height map that lie behind the start


@dataclass(frozen=True, eq=False)
class Ground:
    model: mujoco.MjModel
    data: mujoco.MjData

    @staticmethod
    def load(path: Path, cell: float, height: float) -> "Ground":
        """`cell` and `height` are the scale of a height map."""
        try:
            spec = (
                mujoco.MjSpec.from_file(str(path))
                if path.suffix == ".xml"
                else _mapped(HeightMap.load(path, cell, height))
            )
            model = spec.compile()
        except ValueError as error:
            raise UserError(f"The scene {path} cannot be used: {one_line(error)}") from error
        if model.njnt:
            raise UserError(f"The scene {path} has joints. It must hold only the ground, without a robot.")
        mujoco.mj_forward(model, data := mujoco.MjData(model))
        return Ground(model, data)

    @property
    def geoms(self) -> np.ndarray:
        return np.flatnonzero(self.model.geom_contype | self.model.geom_conaffinity)

    @property
    def has_floor(self) -> bool:
        return bool((self.model.geom_type[self.geoms] == _SHAPES.mjGEOM_PLANE.value).any())

    @property
    def length(self) -> float:
        """From x = 0 in a course to a metre short of the far edge."""
        solid = self.geoms[self.model.geom_type[self.geoms] != _SHAPES.mjGEOM_PLANE.value]
        along, (centres, halves) = self.data.geom_xmat[solid, :3], np.split(self.model.geom_aabb[solid], 2, axis=1)
        edges = self.data.geom_xpos[solid, 0] + (along * centres + np.abs(along) * halves).sum(1)
        return max(float(edges.max(initial=0)) + ORIGIN - 1, 1.0)

    @property
    def start_height(self) -> float:
        """The highest ground where a robot may start, looking down from a metre and a half above the origin's."""

        def below(x: float, y: float, z: float) -> float:
            distance = mujoco.mj_ray(self.model, self.data, (x, y, z), (0, 0, -1), None, 1, -1, None)
            return z - distance if distance >= 0 else 0.0

        above = below(0, 0, 100) + 1.5
        return max(below(x, y, above) for x, y in np.mgrid[-0.45:0.45:7j, -0.35:0.35:5j].reshape(2, -1).T)

    def add_to(self, spec: mujoco.MjSpec, **contact: Any) -> None:
        """Every geom goes on the world body, which is what the contact sensors know as the ground."""
        model = self.model
        for index in self.geoms:
            geom, quat, name, asset = model.geom(index), np.zeros(4), f"ground{index}", dict[str, str]()
            if geom.type == _SHAPES.mjGEOM_MESH.value:
                first, count = model.mesh_vertadr[geom.dataid[0]], model.mesh_vertnum[geom.dataid[0]]
                spec.add_mesh(name=name, uservert=model.mesh_vert[first : first + count].ravel())
                asset = {"meshname": name}
            elif geom.type == _SHAPES.mjGEOM_HFIELD.value:
                field = model.hfield(geom.dataid[0])
                spec.add_hfield(
                    name=name, size=field.size, nrow=field.nrow[0], ncol=field.ncol[0], userdata=field.data.ravel()
                )
                asset = {"hfieldname": name}
            mujoco.mju_mat2Quat(quat, self.data.geom_xmat[index])
            place = {"pos": self.data.geom_xpos[index] + (ORIGIN, 0, 0), "quat": quat}
            spec.worldbody.add_geom(type=_SHAPES(geom.type[0]), size=geom.size, **place, **asset, **contact)


def _mapped(height_map: HeightMap) -> mujoco.MjSpec:
    spec, heights = mujoco.MjSpec(), height_map.heights
    half = (np.array(heights.shape) - 1) * height_map.cell / 2
    size = (*half, max(heights.max(), 1e-6), 0.1)
    spec.add_hfield(name="map", size=size, nrow=heights.shape[1], ncol=heights.shape[0], userdata=heights.T.ravel())
    spec.worldbody.add_geom(type=_SHAPES.mjGEOM_HFIELD, hfieldname="map", pos=(half[0] - _MAP_MARGIN, 0, 0))
    return spec
