"""Decides each figure of a robot: from the config, else from its file, else assumed from its size."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError
from mjx_loco.importer.skeleton import Skeleton
from mjx_loco.importer.source import Source
from mjx_loco.importer.stance import KNEES, Leg
from mjx_loco.sim.actuator_net import ActuatorNet
from mjx_loco.sim.robot import LEGS, Size


class Figures(NamedTuple):
    """Joint arrays are (4, 3). Positions are as in `Skeleton`."""

    names: np.ndarray
    feet: np.ndarray  # (4, 3)
    radii: tuple[float, float, float]  # foot, shin, thigh
    trunk_box: tuple[np.ndarray, np.ndarray]  # centre and half size
    limits: np.ndarray  # (4, 3, 2)
    torques: np.ndarray
    armature: np.ndarray
    friction: np.ndarray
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


def decide(source: Source, skeleton: Skeleton, config: ConfigDict, notes: list[str]) -> Figures:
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
    shin, thigh_radius = (skeleton.thickness(link) for link in skeleton.links[0][:0:-1])
    shin = pick("shin_radius", "m", shin and min(shin, foot / 2), 0.01 * size.length)  # thicker, it would hide the foot
    thigh_radius = pick("thigh_radius", "m", thigh_radius, 0.015 * size.length)
    centre, half = _trunk_box(skeleton, size)
    half = np.array(pick("trunk_size", "m, half sizes", half if skeleton.geoms(skeleton.trunk) else None, half))

    limits = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], (-np.pi, np.pi))
    if not model.jnt_limited[joints].all():
        notes.append("Joint ranges: ±π where the file gives none (assumed)")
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
        pose = _standing(legs, config.knees, keyframe, 0.32 * size.length - foot, size)
    if (pose < limits[..., 0]).any() or (pose > limits[..., 1]).any():
        raise UserError("config.robot.default_pose lies outside the joints' ranges.")
    notes.append(f"robot.knees: {legs[0].knee_side(pose[0])}, {legs[2].knee_side(pose[2])}")
    notes.append(f"robot.default_pose: {', '.join(f'{angle:.2f}' for angle in pose.ravel())} rad")
    numerics = {
        "kp": pick("kp", "N·m/rad", stated.get("kp"), 20 * size.torque),
        "kd": pick("kd", "N·m·s/rad", stated.get("kd"), 0.5 * size.torque * size.time),
        "speed_limits": pick.joints("speed_limits", "rad/s", speeds, 30 * size.frequency),
        "default_pose": pose,
    }
    if (signs := config.mirror_signs or stated.get("mirror_signs")) is not None:
        numerics["mirror_signs"] = np.resize(signs, 12)
    if net := ActuatorNet.of(model):
        numerics |= net.numerics()
    return Figures(
        names=names,
        feet=feet,
        radii=(foot, shin, thigh_radius),
        trunk_box=(centre, half),
        limits=limits,
        torques=pick.joints("torque_limits", "N·m", _torque_limits(model)[joints], 23.7 * size.torque),
        armature=pick.joints("armature", "kg·m²", model.dof_armature[dofs], 0.005 * size.mass * size.length**2),
        friction=pick.joints("joint_friction", "N·m", model.dof_frictionloss[dofs], 0.0),
        numerics=numerics,
        size=size,
    )


def _standing(
    legs: list[Leg], knees: tuple[str, ...] | None, keyframe: np.ndarray | None, depth: float, size: Size
) -> np.ndarray:
    poses = []
    for index, leg in enumerate(legs):
        shown = [] if keyframe is None else [leg.knee_side(keyframe[index])]
        sides = [knees[index // 2 % len(knees)]] if knees else [*shown, *KNEES]
        pose = next((angles for side in sides if (angles := leg.standing(side, depth, size.length)) is not None), None)
        if pose is None:
            raise UserError(
                f"The {LEGS[index]} leg cannot stand with its knee {' or '.join(dict.fromkeys(sides))} within its "
                "joints' ranges. Check them, or set config.robot.knees or config.robot.default_pose."
            )
        poses.append(pose)
    return np.round(poses, 4)


def _trunk_box(skeleton: Skeleton, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """From hip to hip, wide enough to hold the hips' motors, and as high as the trunk's largest collision shape."""
    length, width, _ = np.abs(skeleton.anchors[:, 0]).max(0) + (0, 0.045 * size.length, 0)
    boxes = [(centre, np.abs(edges).sum(0)) for centre, edges in map(skeleton.box, skeleton.geoms(skeleton.trunk))]
    centre, half = max(boxes, key=lambda box: box[1].prod(), default=(np.zeros(3), np.full(3, 0.057 * size.length)))
    return centre * (0, 0, 1), np.array([length, max(width, half[1]), half[2]])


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
