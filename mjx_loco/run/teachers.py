"""Finds the teachers of a cloning run, and keeps a copy of each in its folder."""

import shutil
from typing import Any, NamedTuple

import numpy as np

from mjx_loco.errors import UserError
from mjx_loco.run.folder import RunFolder, Stored, named
from mjx_loco.task import commands
from mjx_loco.task.controller import Controller
from mjx_loco.task.teaching import Teacher


class Found(NamedTuple):
    teacher: Teacher
    source: RunFolder
    record: dict[str, Any]  # for the student's config.json


def _copy_in(run: RunFolder, index: int) -> RunFolder:
    return RunFolder(run.teachers / str(index))


def found(student: Stored, resumed: RunFolder | None = None) -> list[Found]:
    """Empty for an algorithm that has no teachers."""
    names = student.config.diffusion.teachers if student.config.algorithm == "diffusion" else ()
    return [_read(student, _copy_in(resumed, i) if resumed else named(name), name) for i, name in enumerate(names)]


def _read(student: Stored, source: RunFolder, name: str) -> Found:
    if source.path.is_file():
        raise UserError(f"The teacher {name} is a file. Give the run folder that it was exported from.")
    config, robot, _ = stored = source.read(student.config.registry)
    own = student.robot
    theirs, ours = (np.r_[x.default_pose, x.kp, x.kd] for x in (robot, own))
    if robot.name != own.name or not np.allclose(theirs, ours):
        raise UserError(
            f"The teacher {name} was made for {robot.name!r}, and the student's robot {own.name!r} is another or has "
            "another pose or other gains. Train two for it, and give --config.diffusion.teachers=RUN,RUN."
        )
    parts, facts = source.networks(stored)
    if not facts["ready"]:
        raise UserError(f"The teacher {name} stopped before its estimator had learned. Resume it.")
    controller = Controller(config, own)
    teacher = Teacher(controller, parts["policy"], commands.speed_limits(config.commands, facts["speed_limits"]))
    record = {"steps": facts["steps"], "digest": facts["digests"]["policy"], "commands": controller.command_names}
    return Found(teacher, source, record)


def keep(run: RunFolder, teachers: list[Found]) -> None:
    """So that the run resumes whatever becomes of the originals."""
    for index, (_, source, record) in enumerate(teachers):
        if (copy := _copy_in(run, index)) != source:
            shutil.rmtree(copy.path, ignore_errors=True)  # of a start that saved no checkpoint
            shutil.copytree(source.checkpoints / str(record["steps"]), copy.checkpoints / str(record["steps"]))
            for file in ("config.json", "robot.xml"):
                shutil.copyfile(source.path / file, copy.path / file)
