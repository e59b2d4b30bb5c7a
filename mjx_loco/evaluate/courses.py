"""The reference scene: the robot with all its collision shapes, on real boxes and ramps, at 2 ms."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from mjx_loco.sim.robot import LEGS, Robot

TIMESTEP = 0.002
STEPS = 8
RAMP = 2.4  # m along the slope
COURSES = ("flat", "stairs", "stairs_up", "stairs_down", "slope", "slope_up", "slope_down", "rough")
_GROUND_BIT = 1


class Stretch(NamedTuple):
    """A piece of a course's profile, along x."""

    length: float
    start_height: float
    end_height: float


@dataclass(frozen=True)
class Course:
    """Level until x = 0, where the obstacle begins. `stairs` and `slope` go up and then down again."""

    kind: str = "flat"
    size: float = 0.0  # m of a step or of the bumps, or degrees of a slope
    tread: float = 0.29
    seed: int = 0  # of the bumps
    half_width: float = 2.5  # m

    def profile(self) -> list[Stretch]:
        """The obstacle, between a long approach and a long landing."""
        shape, _, direction = self.kind.partition("_")
        if shape == "stairs":
            count = STEPS if direction else 5
            top = count * self.size
            up = [Stretch(self.tread, i * self.size, i * self.size) for i in range(1, count)]
        elif shape == "slope":
            angle, length = np.radians(self.size), RAMP if direction else RAMP / 2
            top = length * np.sin(angle)
            up = [Stretch(length * np.cos(angle), 0, top)]
        else:
            top, up = 0.0, [Stretch(3.0, 0, 0)]
        down = [Stretch(length, end, start) for length, start, end in reversed(up)]
        low, high = Stretch(4, 0, 0), Stretch(4, top, top)
        return {"up": [low, *up, high], "down": [high, *down, low], "": [low, *up, Stretch(0.8, top, top), *down, low]}[
            direction
        ]

    @property
    def length(self) -> float:
        return 3.0 if self.kind == "rough" else sum(stretch.length for stretch in self.profile()[1:-1])

    @property
    def start_height(self) -> float:
        return self.profile()[0].start_height


def reference_scene(robot: Robot, course: Course, friction: float) -> mujoco.MjSpec:
    """Its sensors are, each foot's contact count and force, the trunk's and the robot's count, and the feet."""
    spec = mujoco.MjSpec.from_string(robot.xml)
    spec.option.timestep = TIMESTEP
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_AUTORESET.value
    # Legs meet the ground and each other. The trunk's box is wider than a real trunk, so it meets only the ground.
    for geom in spec.geoms:
        if geom.contype:
            leg = geom.parent.name[:2]
            geom.contype = 2 << LEGS.index(leg) if leg in LEGS else 0
            geom.conaffinity = 0b11111 ^ geom.contype if leg in LEGS else _GROUND_BIT
    _add_ground(spec, course, friction)

    kinds = mujoco.mjtObj
    found, force, net = 1, 2, 3  # a contact sensor's data bits, and its `netforce` reduction

    def sense(kind: mujoco.mjtObj, name: str, data: int, reduction: int) -> None:
        target = {"objtype": kind, "objname": name, "reftype": kinds.mjOBJ_BODY, "refname": "world"}
        spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=(data, reduction, 1), **target)

    for leg in LEGS:
        sense(kinds.mjOBJ_GEOM, f"{leg}_foot", found | force, net)
    sense(kinds.mjOBJ_BODY, "trunk", found, 0)
    sense(kinds.mjOBJ_XBODY, "trunk", found, 0)
    for leg in LEGS:
        spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FRAMEPOS, objtype=kinds.mjOBJ_GEOM, objname=f"{leg}_foot")
    return spec


def _add_ground(spec: mujoco.MjSpec, course: Course, friction: float) -> None:
    shapes = mujoco.mjtGeom
    ground = {"friction": (friction, 0.005, 0.0001), "priority": 1, "contype": _GROUND_BIT, "conaffinity": 0}
    spec.worldbody.add_geom(name="floor", type=shapes.mjGEOM_PLANE, size=(0, 0, 1), **ground)
    if course.kind == "rough":
        bumps = np.pad(np.random.default_rng(course.seed).uniform(size=(49, 29)), 1)
        size = (course.length / 2, course.half_width, course.size, 0.1)
        spec.add_hfield(name="bumps", size=size, nrow=51, ncol=31, userdata=bumps.ravel())
        spec.worldbody.add_geom(type=shapes.mjGEOM_HFIELD, hfieldname="bumps", pos=(size[0], 0, 0), **ground)
    profile = course.profile()
    x = -profile[0].length
    for length, start, end in profile:
        if start or end:
            # A slab whose top is the stretch. A level one reaches the floor.
            pitch, half_depth = np.arctan2(start - end, length), start / 2 if start == end else 0.1
            up = np.array([np.sin(pitch), 0, np.cos(pitch)])
            spec.worldbody.add_geom(
                type=shapes.mjGEOM_BOX,
                size=(np.hypot(length, end - start) / 2, course.half_width, half_depth),
                pos=np.array([x + length / 2, 0, (start + end) / 2]) - half_depth * up,
                quat=(np.cos(pitch / 2), 0, np.sin(pitch / 2), 0),
                **ground,
            )
        x += length
