"""Finds the trunk, the legs and the feet in a kinematic tree."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.importer.source import Source
from mjx_loco.sim.robot import AXES, FRONT, LEFT, LEGS

_SHAPES = mujoco.mjtGeom


class Link(NamedTuple):
    """A body with all that is fixed to it."""

    bodies: list[int]
    mass: float
    centre: np.ndarray  # (3,) of mass
    inertia: np.ndarray  # (3, 3) about that centre


class Skeleton:
    """Positions are at zero joint angles, from the middle of the hips, with x forward and z up. Legs are `LEGS`."""

    def __init__(self, source: Source, config: ConfigDict, notes: list[str]) -> None:
        self.model, self.data = model, data = source.model, source.data
        chains = _named_chains(model, config.joints) if config.joints else _chains(model)
        root = model.body_rootid[model.jnt_bodyid[chains[0, 0]]]
        forward, up = AXES[config.forward], AXES[config.up]
        if forward @ up:
            raise UserError("config.robot.forward and config.robot.up must be at right angles.")
        frame = data.xmat[root].reshape(3, 3)
        if config.up == "+z" and frame[2, 2] < -0.9:
            up = -up
            notes.append("robot.up: -z, since the file stands its root link upside down.")
        self.rotation = frame @ np.column_stack([forward, np.cross(up, forward), up])
        self.origin = data.xanchor[chains[:, 0]].mean(0)
        hips = self.placed(data.xanchor[chains[:, 0]])
        corners = [
            np.flatnonzero((hips[:, 0] * x > 0) & (hips[:, 1] * y > 0)) for x, y in zip(FRONT, LEFT, strict=True)
        ]
        length, width, height = np.ptp(hips, axis=0)
        if any(len(corner) != 1 for corner in corners) or height >= min(length, width):
            raise UserError(
                f"Its hips span {length:.2f} m along {config.forward}, {width:.2f} m across and {height:.2f} m along "
                f"{config.up}, which is no quadruped's layout. Set config.robot.forward and config.robot.up."
            )
        self.joints = chains[np.concatenate(corners)]  # (4, 3)
        self.anchors, self.axes = self.placed(data.xanchor[self.joints]), data.xaxis[self.joints] @ self.rotation
        if np.abs(self.axes[:, 2, 0]).min() > 0.8:
            raise UserError(
                f"Its knees turn about {config.forward}, so it would walk sideways. Set config.robot.forward."
            )
        if following := source.mimics & {model.joint(joint).name for joint in self.joints.ravel()}:
            raise UserError(f"The leg joint {min(following)} has a <mimic>. All 12 must have motors of their own.")
        if model.neq or model.ntendon:
            notes.append("Warning: its equality constraints and tendons are not modelled.")
        self.incomplete = source.incomplete
        owners = np.array([self._owner(body) for body in range(model.nbody)])
        self.trunk = self._link(np.flatnonzero((owners < 0) & (model.body_rootid == root)))
        self.links = [[self._link(np.flatnonzero(owners == joint)) for joint in leg] for leg in self.joints]
        self._check_masses()
        ours = np.flatnonzero((model.body_rootid[model.jnt_bodyid] == root) & (model.jnt_bodyid != root))
        if others := [model.joint(joint).name for joint in np.setdiff1d(ours, self.joints)]:
            notes.append(f"Other joints, held at zero: {', '.join(others)}.")

    def placed(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ self.rotation

    def _owner(self, body: int) -> int:
        """The leg joint that moves a body last, or -1."""
        while body:
            if own := [joint for joint in self.joints.ravel() if self.model.jnt_bodyid[joint] == body]:
                return int(max(own))
            body = self.model.body_parentid[body]
        return -1

    def _link(self, bodies: np.ndarray) -> Link:
        masses, centres = self.model.body_mass[bodies], self.placed(self.data.xipos[bodies])
        centre = masses @ centres / max(masses.sum(), 1e-12)
        inertia = np.zeros((3, 3))
        for body, mass, arm in zip(bodies, masses, centres - centre, strict=True):
            frame = self.rotation.T @ self.data.ximat[body].reshape(3, 3)
            inertia += frame * self.model.body_inertia[body] @ frame.T + mass * (
                arm @ arm * np.eye(3) - np.outer(arm, arm)
            )
        return Link(bodies.tolist(), float(masses.sum()), centre, inertia)

    def _check_masses(self) -> None:
        parts = {"trunk": self.trunk} | {
            f"{leg} leg's {part}": link
            for leg, links in zip(LEGS, self.links, strict=True)
            for part, link in zip(("thigh", "calf"), links[1:], strict=True)
        }
        for name, link in parts.items():
            if link.mass < 1e-6:
                body = f" ({self.model.body(link.bodies[0]).name!r})" if link.bodies else ""
                raise UserError(f"The {name}{body} has no mass. Give it an <inertial>.")

    def geoms(self, link: Link) -> list[int]:
        """Those that collide."""
        model = self.model
        collides = (model.geom_contype | model.geom_conaffinity) > 0
        return np.flatnonzero(np.isin(model.geom_bodyid, link.bodies) & collides).tolist()

    def whole(self, link: Link) -> bool:
        """Whether the link has collision shapes, and has lost none."""
        return bool(self.geoms(link)) and not self.incomplete & set(link.bodies)

    def box(self, geom: int) -> tuple[np.ndarray, np.ndarray]:
        """The centre of a geom's bounding box, and its three half edges as rows."""
        frame, (centre, half) = self.data.geom_xmat[geom].reshape(3, 3), self.model.geom_aabb[geom].reshape(2, 3)
        return self.placed(self.data.geom_xpos[geom] + frame @ centre), (frame * half).T @ self.rotation

    def foot(self, leg: int) -> tuple[np.ndarray, float | None, str]:
        """The foot's centre, its radius if the file gives one, and what marks it."""
        calf, (_, hip, knee), model = self.links[leg][2], self.anchors[leg], self.model
        spheres, ends = list[Any](), list[Any]()
        for geom in self.geoms(calf):
            centre, edges = self.box(geom)
            radius, longest = model.geom_aabb[geom, 3:].min(), max(edges, key=np.linalg.norm)
            if model.geom_type[geom] == _SHAPES.mjGEOM_SPHERE.value:
                spheres.append((centre, radius))
            else:
                ends += [(centre + way * longest * (1 - radius / np.linalg.norm(longest)), None) for way in (-1, 1)]
        sites = np.flatnonzero(np.isin(model.site_bodyid, calf.bodies))
        marks = [
            (point, None) for point in self.placed(np.vstack([self.data.xpos[calf.bodies], self.data.site_xpos[sites]]))
        ]
        thigh = np.linalg.norm(knee - hip)
        for evidence, candidates in (("a sphere", spheres), ("a link or site", marks), ("the calf's end", ends)):
            distances = [np.linalg.norm(point - knee) for point, _ in candidates]
            if max(distances, default=0) > 0.6 * thigh:
                point, radius = candidates[int(np.argmax(distances))]
                return point, radius, evidence
        along, heavy = (knee - hip) / thigh, calf.centre - knee
        bent = along @ heavy < 0.9 * np.linalg.norm(heavy) and np.linalg.norm(heavy) > 0.1 * thigh
        return knee + thigh * (heavy / np.linalg.norm(heavy) if bent else along), None, ""


def _chains(model: mujoco.MjModel) -> np.ndarray:
    """(4, 3): the runs of three hinges that lead from a free body to a tip."""
    chains = []
    for dof in np.setdiff1d(np.arange(model.nv), model.dof_parentid):
        chain: list[int] = []
        while dof >= 0 and model.jnt_type[model.dof_jntid[dof]] != mujoco.mjtJoint.mjJNT_FREE.value:
            chain.insert(0, model.dof_jntid[dof])
            dof = model.dof_parentid[dof]
        chains.append(chain)
    legs = [c for c in chains if len(c) == 3 and (model.jnt_type[c] == mujoco.mjtJoint.mjJNT_HINGE.value).all()]
    if len(legs) != 4 or len(np.unique(legs)) != 12:
        found = ", ".join(str(len(chain)) for chain in chains if chain) or "no"
        raise UserError(
            f"It needs four legs of three hinges each, and its limbs have {found} joints. "
            "If it is a quadruped, name its 12 leg joints in config.robot.joints."
        )
    return np.array(legs)


def _named_chains(model: mujoco.MjModel, names: tuple[str, ...]) -> np.ndarray:
    hinges = {model.joint(j).name: j for j in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value)}
    if len(set(names)) != 12 or len(names) != 12 or not set(names) <= set(hinges):
        raise UserError(f"config.robot.joints must be 12 of its hinges, leg by leg: {', '.join(hinges)}.")
    return np.sort(np.reshape([hinges[name] for name in names], (4, 3)))
