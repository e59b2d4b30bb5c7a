"""The robot that the options under `robot` describe."""

from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from mjx_loco.errors import UserError, one_line
from mjx_loco.importer import source, writer
from mjx_loco.importer.figures import decide
from mjx_loco.importer.skeleton import Skeleton
from mjx_loco.sim.actuator_net import ActuatorNet
from mjx_loco.sim.robot import GRAVITY, Robot

MAX_BYTES = 20_000_000
_OURS = b'<numeric name="default_pose"'  # marks a file that is in the project's layout already
_NOT_FIGURES = {"file", "actuator", "score_on", "forward", "up"}


def read_robot(config: ConfigDict, notes: list[str] | None = None) -> Robot:
    """What was inferred or assumed is added to `notes`."""
    if not config.file:
        raise UserError("There is no robot. Give its URDF or MJCF with --config.robot.file=FILE.")
    notes = [] if notes is None else notes
    try:
        robot = Robot.from_xml(_xml(Path(config.file), config, notes))
        _check_strength(robot, notes)
    except (OSError, ValueError, KeyError, UserError) as error:
        raise UserError(f"The robot file {config.file!r} cannot be used: {one_line(error)}") from error
    if notes:
        notes.append(f"robot.mirror_signs: {', '.join(f'{sign:g}' for sign in robot.joint_mirror.sign)}")
    if config.actuator:
        return Robot.from_xml(writer.with_numerics(robot.xml, ActuatorNet.load(Path(config.actuator)).numerics()))
    return robot


def _xml(path: Path, config: ConfigDict, notes: list[str]) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"It is larger than {MAX_BYTES // 10**6} MB.")
    if _OURS in path.read_bytes() and all(config[name] is None for name in set(config) - _NOT_FIGURES):
        return path.read_text(encoding="utf-8-sig")
    loaded = source.load(path, notes)
    skeleton = Skeleton(loaded, config, notes)
    name = path.stem if loaded.name in ("", "MuJoCo Model") else loaded.name
    return writer.written(name, skeleton, decide(loaded, skeleton, config, notes))


def _check_strength(robot: Robot, notes: list[str]) -> None:
    needed = np.abs(robot.standing.jacobians[:, 2]).ravel() * robot.mass * GRAVITY / 4
    worst = (needed / robot.torque_limits).argmax()
    facts = (
        f"{robot.joint_names[worst]} needs {needed[worst]:.3g} N·m to stand and has {robot.torque_limits[worst]:.3g}"
    )
    if needed[worst] > robot.torque_limits[worst]:
        raise UserError(f"Its motors are too weak: {facts}. Check the masses, or set config.robot.torque_limits.")
    if 2 * needed[worst] > robot.torque_limits[worst]:
        notes.append(f"Warning: {facts}. Trotting takes twice as much, so give peak torques in robot.torque_limits.")
