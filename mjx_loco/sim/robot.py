"""A quadruped's figures, read from a model in the project's layout (docs/physics.md), and its leg kinematics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjx_loco import mirror
from mjx_loco.sim.actuator_net import ActuatorNet
from mjx_loco.sim.spatial import Quat, Vec

LEGS = ("FR", "FL", "RR", "RL")
LINKS = ("hip", "thigh", "calf")
FRONT = np.array([1, 1, -1, -1], np.float32)
LEFT = np.array([-1, 1, -1, 1], np.float32)
GRAVITY = 9.81
AXES = {sign + name: np.eye(3)[i] * float(sign + "1") for i, name in enumerate("xyz") for sign in "+-"}
KNEES = {"backward": -1, "forward": 1}


class Size(NamedTuple):
    """A robot's scale relative to a Go1. Other units follow from equal Froude numbers."""

    length: float
    mass: float
    width: float = 1.0  # of the track
    strength: float = 1.0  # of its motors for its size, at most 1
    tread: float = 1.0  # real stairs do not grow with a robot, so a large one gets the shortest that its shins allow
    drop: float = 0.0  # m from the trunk's origin down to the thighs' joints

    @staticmethod
    def of(leg: float, mass: float) -> "Size":
        """From the length of thigh and calf in m, and kg."""
        return Size(round(float(leg) / 0.426, 3), round(mass / 12.744, 3))

    def scaled(self, unit: str, value: float) -> float:
        """A Go1's value for this robot. `unit` is one of these attributes, or "height" for the trunk's."""
        return round(value * self.length + self.drop if unit == "height" else value * getattr(self, unit), 4)

    @property
    def time(self) -> float:
        return self.length**0.5

    @property
    def speed(self) -> float:
        return self.length / self.time

    @property
    def frequency(self) -> float:
        return 1 / self.time

    @property
    def torque(self) -> float:
        return self.mass * self.length

    @property
    def sprint(self) -> float:
        return self.speed * self.strength**0.5

    @property
    def climb(self) -> float:
        return self.length * self.strength**0.5


class Legs(NamedTuple):
    """Every array is (4,), in the order of `LEGS`."""

    knee: Vec
    foot: Vec
    calf: Quat


class Standing(NamedTuple):
    """The default pose, in the trunk's frame."""

    feet: np.ndarray  # (4, 3)
    jacobians: np.ndarray  # (4, 3, 3) of each foot, by its leg's angles


@dataclass(frozen=True, eq=False)
class Robot:
    """Joint arrays are (12,), leg by leg in the order of `LEGS`. Units are m, kg, rad and N·m."""

    xml: str
    name: str
    joint_names: tuple[str, ...]
    default_pose: np.ndarray
    joint_limits: np.ndarray  # (12, 2)
    torque_limits: np.ndarray
    speed_limits: np.ndarray
    dry_friction: np.ndarray
    joint_inertia: np.ndarray  # what each joint alone accelerates, in the default pose
    standing: Standing
    kp: float  # an actuator net's own, if there is one
    kd: float
    mass: float
    trunk_mass: float
    link_offsets: np.ndarray  # (3, 4, 3) each link's origin in its parent
    axes: np.ndarray  # (3, 4, 3)
    foot_offsets: np.ndarray  # (4, 3) in the calf
    foot_radius: float
    shin_radius: float
    knee_radius: float
    trunk_centre: np.ndarray  # (3,)
    trunk_half_size: np.ndarray  # (3,)
    bumpers: np.ndarray  # (up to 4, 4) centres and radii of spheres that cover what sticks out of the trunk's box
    driving_torques: np.ndarray  # the most with which a motor speeds its joint up; it brakes with `torque_limits`
    corner_speeds: np.ndarray  # above them that torque fades, to nothing at the speed limit
    mirror_signs: tuple[float, ...]  # empty, unless the model overrides those that its axes imply
    net: ActuatorNet | None
    meshes: bytes = b""  # an .npz of what the robot looks like, if its file had visual meshes

    @staticmethod
    def from_xml(xml: str) -> "Robot":
        model = mujoco.MjModel.from_xml_string(xml)
        data = mujoco.MjData(model)
        data.qpos[7:] = model.numeric("default_pose").data
        mujoco.mj_forward(model, data)
        inverse_inertia = np.zeros((model.nv, model.nv))
        mujoco.mj_solveM(model, data, inverse_inertia, np.eye(model.nv))
        links = np.array([[model.body(f"{leg}_{link}").id for leg in LEGS] for link in LINKS])
        single, numerics = np.float32, [model.numeric(i).name for i in range(model.nnumeric)]
        feet = np.array([data.geom(f"{leg}_foot").xpos for leg in LEGS])
        jacobians = np.cross(data.xaxis[1:].reshape(4, 3, 3), feet[:, None] - data.xanchor[1:].reshape(4, 3, 3))
        torques, speeds = model.jnt_actfrcrange[1:, 1], model.numeric("speed_limits").data
        sites = [site for site in map(model.site, range(model.nsite)) if site.name.startswith("bumper")]
        net = ActuatorNet.of(model)
        kp, kd = net.gains if net else (model.numeric(name).data.item() for name in ("kp", "kd"))

        def stated(name: str, otherwise: Any) -> np.ndarray:
            return np.array(model.numeric(name).data if name in numerics else otherwise, single)

        return Robot(
            xml=xml,
            name=mujoco.MjSpec.from_string(xml).modelname,
            joint_names=tuple(model.joint(i).name for i in range(1, 13)),
            default_pose=data.qpos[7:].astype(single),
            joint_limits=model.jnt_range[1:].astype(single),
            torque_limits=torques.astype(single),
            speed_limits=speeds.astype(single),
            dry_friction=model.dof_frictionloss[6:].astype(single),
            joint_inertia=(1 / np.diag(inverse_inertia)[6:]).astype(single),
            standing=Standing(feet.astype(single), jacobians.transpose(0, 2, 1).astype(single)),
            kp=kp,
            kd=kd,
            mass=model.body_mass.sum().item(),
            trunk_mass=model.body("trunk").mass.item(),
            link_offsets=model.body_pos[links].astype(single),
            axes=model.jnt_axis[model.body_jntadr[links]].astype(single),
            foot_offsets=np.array([model.geom(f"{leg}_foot").pos for leg in LEGS], single),
            foot_radius=model.geom("FR_foot").size[0].item(),
            shin_radius=model.geom("FR_shin").size[0].item(),
            knee_radius=model.geom("FR_thigh").size[0].item(),
            trunk_centre=model.geom("trunk").pos.astype(single),
            trunk_half_size=model.geom("trunk").size.astype(single),
            bumpers=np.array([(*site.pos, site.size[0]) for site in sites], single).reshape(-1, 4),
            driving_torques=np.minimum(stated("driving_torques", torques), torques, dtype=single),
            corner_speeds=stated("corner_speeds", speeds / 2),
            mirror_signs=tuple(stated("mirror_signs", ()).tolist()),
            net=net,
        )

    @cached_property
    def size(self) -> Size:
        leg = np.linalg.norm(self.link_offsets[2, 0]) + np.linalg.norm(self.foot_offsets[0])
        size, half_track = (
            Size.of(float(leg), self.mass),
            abs(self.link_offsets[:, 0, 1].sum() + self.foot_offsets[0, 1]),
        )
        strength = float(self.torque_limits.mean()) / (27.65 * size.torque)
        tread = max(min(size.length, 1.0), round(3.6 * float(np.linalg.norm(self.foot_offsets[0])), 3))
        return size._replace(
            drop=round(-float(self.link_offsets[:2, :, 2].sum(0).mean()), 3) + 0,
            tread=tread,
            width=round(float(half_track) / 0.12675, 3),
            strength=min(round(strength, 3), 1.0),
        )

    @property
    def footfall_force(self) -> float:
        """N. A foot that bears less is only brushing the ground."""
        return 0.04 * self.mass * GRAVITY

    @property
    def joint_mirror(self) -> mirror.Mirror:
        """For offsets from the default pose, speeds and torques."""
        legs = mirror.swap_pairs(2, 3)
        axes = self.axes.transpose(1, 0, 2).reshape(12, 3)
        agreement = (axes * mirror.ROTATION.sign * axes[list(legs.index)]).sum(-1)
        return mirror.Mirror(legs.index, self.mirror_signs or tuple(np.sign(agreement).tolist()))

    def legs(self, position: Vec, orientation: Quat, angles: Any) -> Legs:
        """Where the legs are, in the frame that the trunk's pose is given in."""
        for link in range(3):
            position = position + orientation.rotate(Vec.of(self.link_offsets[link]))
            orientation = orientation @ Quat.about(Vec.of(self.axes[link]), angles.reshape(4, 3)[:, link])
        return Legs(position, position + orientation.rotate(Vec.of(self.foot_offsets)), orientation)

    def turns_as(self, other: "Robot") -> bool:
        """Whether the same action moves each joint of both the same way."""
        return bool(np.abs(self.axes - other.axes).max() <= 0.1)

    def spawn_height(self) -> float:
        """The trunk's height when the default pose just touches level ground."""
        return float(self.foot_radius - self.standing.feet[:, 2].min())
