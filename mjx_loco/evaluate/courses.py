"""The reference scene: the robot with all its collision shapes, on real boxes and ramps, at 2 ms."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from mjx_loco.evaluate.grounds import Ground
from mjx_loco.sim.robot import LEGS, Robot

TIMESTEP = 0.002
STEPS = 8
RAMP = 2.4  # m along the slope
COURSES = ("flat", "stairs", "stairs_up", "stairs_down", "slope", "slope_up", "slope_down", "rough")
STAIRS = ("closed", "open", "nosing", "uneven")
_PLANK, _NOSING, _UNEVEN = 0.04, 0.03, 0.2  # m thick, m of overhang, and the ± share of each rise and tread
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
    seed: int = 0  # of the bumps, and of uneven steps
    half_width: float = 2.5  # m
    stairs: str = "closed"  # one of `STAIRS`; open ones have no risers
    ground: Ground | None = None  # the user's own, in place of all the rest

    @property
    def layout(self) -> tuple[object, ...]:
        """Courses with the same one differ only in sizes, and can be simulated together."""
        return self.kind, self.stairs, self.ground

    def profile(self) -> list[Stretch]:
        """The obstacle, between a long approach and a long landing."""
        shape, _, direction = self.kind.partition("_")
        if shape == "stairs":
            count = STEPS if direction else 5
            factors = 1 + (self.stairs == "uneven") * np.random.default_rng(self.seed).uniform(
                -_UNEVEN, _UNEVEN, (2, count)
            )
            *heights, top = np.cumsum(self.size * factors[0]).tolist()
            up = [
                Stretch(tread, height, height) for tread, height in zip(self.tread * factors[1], heights, strict=False)
            ]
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
        if self.ground:
            return self.ground.length
        return 3.0 if self.kind == "rough" else sum(stretch.length for stretch in self.profile()[1:-1])

    @property
    def start_height(self) -> float:
        return self.ground.start_height if self.ground else self.profile()[0].start_height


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
    for end in "FR":  # a file's hips may overlap, and they cannot move into each other
        spec.add_exclude(bodyname1=f"{end}R_hip", bodyname2=f"{end}L_hip")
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
    if not (course.ground and course.ground.has_floor):
        spec.worldbody.add_geom(name="floor", type=shapes.mjGEOM_PLANE, size=(0, 0, 1), **ground)
    if course.ground:
        return course.ground.add_to(spec, **ground)
    if course.kind == "rough":
        bumps = np.pad(np.random.default_rng(course.seed).uniform(size=(49, 29)), 1)
        size = (course.length / 2, course.half_width, course.size, 0.1)
        spec.add_hfield(name="bumps", size=size, nrow=51, ncol=31, userdata=bumps.ravel())
        spec.worldbody.add_geom(type=shapes.mjGEOM_HFIELD, hfieldname="bumps", pos=(size[0], 0, 0), **ground)
    profile = course.profile()
    x = -profile[0].length

    def slab(centre: float, length: float, start: float, end: float, depth: float) -> None:
        pitch = np.arctan2(start - end, length)
        spec.worldbody.add_geom(
            type=shapes.mjGEOM_BOX,
            size=(np.hypot(length, end - start) / 2, course.half_width, depth / 2),
            pos=np.array([centre, 0, (start + end) / 2]) - depth / 2 * np.array([np.sin(pitch), 0, np.cos(pitch)]),
            quat=(np.cos(pitch / 2), 0, np.sin(pitch / 2), 0),
            **ground,
        )

    stairs = course.stairs if course.kind.startswith("stairs") else "closed"
    for length, start, end in profile:
        if (start or end) and stairs != "open":
            slab(x + length / 2, length, start, end, start if start == end else 0.2)  # a level one reaches the floor
        if start and stairs in ("open", "nosing"):
            slab(x + length / 2, length + 2 * _NOSING * (stairs == "nosing"), start, end, min(_PLANK, course.size))
        x += length
