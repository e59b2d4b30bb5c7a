"""A crossing as a user asks for one: which terrain, how high, which way round, how fast and how laden."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mjx_loco.errors import UserError, check_names
from mjx_loco.evaluate.courses import COURSES, STAIRS, Course
from mjx_loco.evaluate.grounds import Ground
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Conditions, Trial, steps

SPEED = 0.5  # m/s
DIRECTIONS = {"forward": 0.0, "left": 90.0, "backward": 180.0, "right": -90.0}
_HEIGHTS = {"flat": 0.0, "stairs": 0.15, "slope": 20.0, "rough": 0.06}


@dataclass(frozen=True)
class Crossing:
    terrain: str | Path = "flat"  # one of `COURSES`, a height map, or an MJCF scene
    height: float | None = None  # m of a step, of the bumps, or of a height map's 1 or white; degrees of a slope
    tread: float | None = None  # m
    direction: str | float = 0.0  # of travel, in degrees to the left of where the robot faces, or one of `DIRECTIONS`
    speed: float = SPEED
    payload: float | None = None  # kg
    stairs: str = "closed"  # one of `STAIRS`
    cell: float = 0.05  # m between a height map's samples

    def __post_init__(self) -> None:
        check_names("kind of stairs", [self.stairs], STAIRS)
        if not Path(self.terrain).suffix:
            check_names("terrain", [str(self.terrain)], COURSES)
        top = 60 if str(self.terrain).startswith("slope") else 1 if self.terrain in COURSES else 1e3
        limits = {
            "height": (1e-3, top),
            "tread": (0.05, 5),
            "speed": (0.05, 10),
            "payload": (-100, 1e3),
            "cell": (1e-3, 10),
        }
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UserError(f"The {name} must be from {low:g} to {high:g}, not {value}.")
        if not np.isfinite(self.bearing):
            raise UserError(
                f"The direction must be in degrees or one of {', '.join(DIRECTIONS)}, not {self.direction!r}."
            )

    @property
    def bearing(self) -> float:
        """The direction in rad."""
        try:
            return float(np.radians(float(DIRECTIONS.get(str(self.direction), self.direction))))
        except ValueError:
            return np.nan

    @property
    def name(self) -> str:
        """For a file, with all that differs from the defaults."""
        changed = {name: x for name, x in vars(Crossing()).items() if name != "terrain" and x != getattr(self, name)}
        return "_".join(
            [Path(self.terrain).stem, *(f"{name}-{getattr(self, name)}" for name in changed if name != "ground")]
        )

    @cached_property
    def ground(self) -> Ground | None:
        return (
            None
            if self.terrain in COURSES
            else Ground.load(Path(self.terrain).expanduser(), self.cell, self.height or 1)
        )

    def course(self, **defaults: float) -> Course:
        """`defaults` are fields of `Course`."""
        if self.ground:
            return Course("file", ground=self.ground)
        size = self.height or _HEIGHTS[str(self.terrain).split("_")[0]]
        course = Course(str(self.terrain), size, stairs=self.stairs, **defaults)  # type: ignore[arg-type]
        return replace(course, tread=self.tread or course.tread)

    def trial(
        self, policy: ExportedPolicy, gait: str | None, course: Course, conditions: Conditions, slant: float = 0.0
    ) -> Trial:
        """It may take twice the nominal time. `slant` is the angle in rad between its path and the course."""
        wanted = {"vx": self.speed * np.cos(self.bearing), "vy": self.speed * np.sin(self.bearing)}
        velocity = {name: value for name, value in wanted.items() if abs(value) > 1e-9}
        for name, value in velocity.items():
            low, high = policy.ranges.get(name, (0, 0))
            if not low - 1e-6 <= value <= high + 1e-6:
                raise UserError(f"That needs a {name} of {value:.2f} m/s, and the policy takes {low:g} to {high:g}.")
        if self.payload is not None and self.payload <= -policy.robot.trunk_mass:
            raise UserError(f"The payload must leave some of the trunk's {policy.robot.trunk_mass:.1f} kg.")
        (x, y, yaw), heading = conditions.start, slant - self.bearing
        nominal = (course.length + np.abs(policy.robot.link_offsets[0, :, 0]).max() - x) / np.cos(slant) / self.speed
        start = (x, y - np.tan(slant) * (course.length / 2 - x), yaw + heading)
        conditions = replace(
            conditions, start=start, payload=conditions.payload if self.payload is None else self.payload
        )
        commands = np.tile(policy.command(gait, **velocity), (steps(2 * nominal), 1))
        return Trial(course, conditions, commands, heading, finish=course.length)
