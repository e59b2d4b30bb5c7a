"""The robot that the options under `robot` describe."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml import etree
from ml_collections import ConfigDict

from mjx_loco.errors import UserError, one_line
from mjx_loco.importer import document
from mjx_loco.importer.elements import with_numerics
from mjx_loco.sim.actuator_net import ActuatorNet
from mjx_loco.sim.robot import GRAVITY, Robot

MAX_BYTES = 20_000_000
_UNSET = {"forward": "+x", "up": "+z"}


def read_robot(config: ConfigDict, notes: list[str] | None = None) -> Robot:
    """What was inferred or assumed is added to `notes`."""
    if not config.file:
        raise UserError("There is no robot. Give its URDF or MJCF with --config.robot.file=FILE.")
    notes = [] if notes is None else notes
    try:
        robot = _imported(Path(config.file), config, notes)
        _check_strength(robot, notes)
    except (OSError, ValueError, KeyError, UserError) as error:
        raise UserError(f"The robot file {config.file!r} cannot be used: {one_line(error)}") from error
    if notes:
        notes.append(f"robot.mirror_signs: {', '.join(f'{sign:g}' for sign in robot.joint_mirror.sign)}")
    if config.actuator:
        net = read_net(Path(config.actuator), robot)
        notes.append("robot.kp and robot.kd: {:g} and {:g} (the actuator net's)".format(*net.gains))
        return replace(Robot.from_xml(with_numerics(robot.xml, net.numerics())), meshes=robot.meshes)
    return robot


def read_net(path: Path, robot: Robot) -> ActuatorNet:
    """Refuses one that cannot be of this robot's motors."""
    net = ActuatorNet.load(path)
    kp, kd = net.gains
    facts = f"The net in {path} acts with kp {kp:g} and kd {kd:g}"
    if not robot.kp / 8 < kp < 8 * robot.kp:
        raise UserError(f"{facts}, and the robot's kp is {robot.kp:g}. Was its log's torque in N·m, at the joint?")
    if not 0.002 < kd / kp < 0.5:
        raise UserError(f"{facts}, which damps no joint as a motor does. Was its log's velocity in rad/s?")
    return net


def _imported(path: Path, config: ConfigDict, notes: list[str]) -> Robot:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"It is larger than {MAX_BYTES // 10**6} MB.")
    root = document.parsed(path)
    changed = {name for name in set(config) - {"file", "actuator", "score_on"} if config[name] != _UNSET.get(name)}
    if root.find("custom/numeric[@name='default_pose']") is not None and changed <= {"kp", "kd"}:  # in our layout
        xml = etree.tostring(root, encoding="unicode")
        return Robot.from_xml(with_numerics(xml, {name: config[name] for name in sorted(changed)}))
    return _converted(root, path, config, notes)


def _converted(root: etree._Element, path: Path, config: ConfigDict, notes: list[str]) -> Robot:
    # These take a second to import, which a bundled robot does not need.
    from mjx_loco.importer import parameters, shapes, skeleton, source, writer

    loaded = source.load(document.mended(root), path.parent, notes)
    found = skeleton.Skeleton(loaded, config, notes)
    params = parameters.decide(loaded, found, config, notes)
    name = path.stem if loaded.name in ("", "MuJoCo Model") else loaded.name
    robot = Robot.from_xml(writer.written(name, found, params))
    return replace(robot, meshes=shapes.visual_meshes(found, params.size))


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
