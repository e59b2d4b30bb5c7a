"""Decides each figure of a robot: from the config, else from its file, else assumed from its size."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.importer import shapes
from mjx_loco.importer.shapes import Shape
from mjx_loco.importer.skeleton import Skeleton
from mjx_loco.importer.source import Source
from mjx_loco.importer.stance import Leg
from mjx_loco.sim.actuator_net import ActuatorNet
from mjx_loco.sim.robot import KNEES, LEGS, LINKS, Size


class RobotParams(NamedTuple):
    """Joint arrays are (4, 3). Positions are as in `Skeleton`."""

    names: np.ndarray
    feet: np.ndarray  # (4, 3)
    radii: tuple[float, float, float]  # foot, shin, thigh
    trunk_box: tuple[np.ndarray, np.ndarray]  # centre and half size
    limits: np.ndarray  # (4, 3, 2)
    torques: np.ndarray
    armature: np.ndarray
    friction: np.ndarray
    damping: np.ndarray
    own_shapes: dict[str, list[Shape]]  # the file's, by our body
    sketched: set[str]  # the bodies for which the file's are missing or incomplete
    numerics: dict[str, Any]
    size: Size


class _Decisions:
    def __init__(self, config: ConfigDict, notes: list[str]) -> None:
        self.config, self.notes = config, notes

    def __call__(self, option: str, unit: str, read: Any, assumed: Any) -> Any:
        """`read` is None, or not above zero, where the file is silent."""
        value, origin = assumed, "assumed"
        if self.config[option] is not None:
            value, origin = self.config[option], "from the config"
        elif read is not None and np.all(np.asarray(read) > 0):
            value, origin = read, "from the file"
        elif read is not None and np.any(np.asarray(read) > 0):
            value, origin = np.where(read > 0, read, assumed), "partly assumed"
        shown = np.ravel(value)
        shown = shown[:3] if shown.size == 12 and np.allclose(shown, np.tile(shown[:3], 4)) else shown
        self.notes.append(f"robot.{option}: {', '.join(f'{x:.3g}' for x in shown)} {unit} ({origin})")
        return value

    def joints(self, option: str, unit: str, read: Any, assumed: Any) -> np.ndarray:
        return np.resize(np.asarray(self(option, unit, read, assumed), float), (4, 3))


def decide(source: Source, skeleton: Skeleton, config: ConfigDict, notes: list[str]) -> RobotParams:
    model, joints, pick = source.model, skeleton.joints, _Decisions(config, notes)
    names = np.array(
        [[model.joint(j).name or f"{leg}_joint{j}" for j in row] for leg, row in zip(LEGS, joints, strict=True)]
    )
    notes.extend(f"{leg} leg: {', '.join(row)}" for leg, row in zip(LEGS, names, strict=True))

    marked, radii, evidence = zip(*map(skeleton.foot, range(4)), strict=True)
    knees = skeleton.anchors[:, 2]
    calves = np.linalg.norm(np.array(marked) - knees, axis=1, keepdims=True)
    calf = pick(
        "calf_length", f"m, to {evidence[0] or 'an unmarked foot'}", calves.mean() * all(evidence), calves.mean()
    )
    feet = knees + (np.array(marked) - knees) * calf / calves.mean()
    thigh = np.linalg.norm(knees[0] - skeleton.anchors[0, 1])
    mass = skeleton.trunk.mass + sum(link.mass for leg in skeleton.links for link in leg)
    size = Size.of(thigh + calf, mass)
    notes.append(f"Mass {mass:.2f} kg, thigh {thigh:.3f} m")

    foot = pick("foot_radius", "m", radii[0], 0.023 * size.length)
    links = {"trunk": skeleton.trunk} | {
        f"{leg}_{name}": link
        for leg, row in zip(LEGS, skeleton.links, strict=True)
        for name, link in zip(LINKS, row, strict=True)
    }
    own = {name: shapes.collision_shapes(skeleton, link) for name, link in links.items()}
    for leg, knee, sole in zip(LEGS, knees, feet, strict=True):
        own[f"{leg}_calf"] = shapes.above_foot(own[f"{leg}_calf"], knee, sole, foot)
    sketched = {name for name, link in links.items() if not (own[name] and skeleton.whole(link))}
    whole = own | dict.fromkeys(sketched, list[Shape]())
    shin = shapes.half_width(whole["FR_calf"], knees[0], feet[0])
    shin = pick(
        "shin_radius", "m", shin and min(shin, foot / 2), min(0.01 * size.length, foot / 2)
    )  # or it hides the foot
    thigh_radius = shapes.half_width(whole["FR_thigh"], skeleton.anchors[0, 1], knees[0])
    thigh_radius = pick("thigh_radius", "m, at the knee", thigh_radius, 0.015 * size.length)
    centre, half = shapes.trunk_box(skeleton, whole["trunk"], size)
    half = np.array(pick("trunk_size", "m, half sizes", None if "trunk" in sketched else half, half))

    limits = _limits(model, joints, names, notes)
    dofs, stated = (
        model.jnt_dofadr[joints],
        {model.numeric(i).name: model.numeric(i).data for i in range(model.nnumeric)},
    )
    speeds = stated.get("speed_limits", np.array([source.speed_limits.get(name, 0) for name in names.ravel()]))
    legs = [Leg(*parts) for parts in zip(skeleton.anchors, skeleton.axes, feet, limits, strict=True)]
    keyframe = None if source.keyframe is None else source.keyframe[model.jnt_qposadr[joints]]
    if config.default_pose is not None and config.knees:
        raise UserError("Set config.robot.default_pose or config.robot.knees, not both.")
    if config.default_pose is not None:
        pose = np.resize(config.default_pose, (4, 3))
    elif "default_pose" in stated and not config.knees:
        pose = np.resize(stated["default_pose"], (4, 3))
    else:
        pose = _standing(
            legs, config.knees, keyframe, 0.32 * size.length - foot - skeleton.anchors[:, 1, 2].mean(), size
        )
    if (pose < limits[..., 0]).any() or (pose > limits[..., 1]).any():
        raise UserError("config.robot.default_pose lies outside the joints' ranges.")
    notes.append(f"robot.knees: {legs[0].knee_side(pose[0])}, {legs[2].knee_side(pose[2])}")
    notes.append(f"robot.default_pose: {', '.join(f'{angle:.2f}' for angle in pose.ravel())} rad")
    armature = pick.joints("armature", "kg·m²", model.dof_armature[dofs], 0.005 * size.mass * size.length**2)
    shank = skeleton.links[0][2]
    inertia = armature.min() + shank.mass * np.sum((shank.centre - knees[0]) ** 2) / 2
    torques = pick.joints("torque_limits", "N·m", _torque_limits(model)[joints], 23.7 * size.torque)
    numerics = {  # assumed gains are ones that the reference scene's timestep can integrate
        "kp": pick("kp", "N·m/rad", stated.get("kp"), min(20 * size.torque, 1.5e5 * inertia)),
        "kd": pick("kd", "N·m·s/rad", stated.get("kd"), min(0.5 * size.torque * size.time, 700 * inertia)),
        "speed_limits": pick.joints("speed_limits", "rad/s", speeds, 30 * size.frequency),
        "default_pose": pose,
    }
    _doubt("torque_limits", torques, 23.7 * size.torque, notes)
    _doubt("speed_limits", numerics["speed_limits"], 30 * size.frequency, notes)
    if config.torque_limits is None and config.speed_limits is None:
        numerics |= {name: stated[name] for name in ("driving_torques", "corner_speeds") if name in stated}
    if (signs := config.mirror_signs or stated.get("mirror_signs")) is not None:
        numerics["mirror_signs"] = np.resize(signs, 12)
    if net := ActuatorNet.of(model):
        numerics |= net.numerics()
    return RobotParams(
        names=names,
        feet=feet,
        radii=(foot, shin, thigh_radius),
        trunk_box=(centre, half),
        limits=limits,
        torques=torques,
        armature=armature,
        friction=pick.joints("joint_friction", "N·m", model.dof_frictionloss[dofs], 0.0),
        damping=model.dof_damping[dofs] * ("default_pose" in stated),  # in other files it stands in for kd
        own_shapes=own,
        sketched=sketched,
        numerics=numerics,
        size=size,
    )


def _standing(
    legs: list[Leg], knees: tuple[str, ...] | None, keyframe: np.ndarray | None, depth: float, size: Size
) -> np.ndarray:
    poses = []
    for index, leg in enumerate(legs):
        shown = [leg.knee_side(angles) for angles in [*([] if keyframe is None else [keyframe[index]]), np.zeros(3)]]
        sides = [knees[index // 2 % len(knees)]] if knees else [*filter(None, shown), *KNEES]
        pose = next((angles for side in sides if (angles := leg.standing(side, depth, size.length)) is not None), None)
        if pose is None:
            raise UserError(
                f"The {LEGS[index]} leg cannot stand with its knee {' or '.join(dict.fromkeys(sides))} within its "
                "joints' ranges. Check them, or set config.robot.knees or config.robot.default_pose."
            )
        poses.append(pose)
    return np.round(poses, 4)


def _limits(model: mujoco.MjModel, joints: np.ndarray, names: np.ndarray, notes: list[str]) -> np.ndarray:
    limits = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], (-np.pi, np.pi))
    if not model.jnt_limited[joints].all():
        notes.append("Joint ranges: ±π where the file gives none (assumed)")
    sizes = np.abs(limits).max(-1)
    # One large number for all joints stands for no limit.
    if (degrees := (sizes > 4 * np.pi + 0.1) & (sizes <= 360)).any() and np.ptp(np.abs(limits)) > 0:
        (low, high), name = limits[degrees][0], names[degrees][0]
        raise UserError(f"The range of {name}, {low:g} to {high:g}, seems to be in degrees. It must be in rad.")
    return limits


def _doubt(option: str, values: np.ndarray, usual: float, notes: list[str]) -> None:
    if values.max() > 10 * usual or values.min() < usual / 10:
        notes.append(
            f"Warning: robot.{option} looks like a placeholder; about {usual:.2g} is usual at this size. Set it."
        )


def _torque_limits(model: mujoco.MjModel) -> np.ndarray:
    """For each joint, the least limit that it or its actuator states, or zero."""
    limits = np.where(model.jnt_actfrclimited, np.abs(model.jnt_actfrcrange).min(1), np.inf)
    for index in np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value):
        motor = model.actuator(index)
        forces = [np.abs(motor.forcerange).min()] if motor.forcelimited else []
        if motor.ctrllimited and motor.biastype == mujoco.mjtBias.mjBIAS_NONE.value:  # a servo's range is an angle
            forces.append(np.abs(motor.ctrlrange * motor.gainprm[0]).min())
        limits[motor.trnid[0]] = min(limits[motor.trnid[0]], min(forces, default=np.inf) * abs(motor.gear[0]))
    return np.where(np.isfinite(limits), limits, 0)
