"""One control step of one robot on its terrain: motors, contact query and engine, substep by substep."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.sim import actuator, scene
from mjx_loco.sim.actuator import CONTROL_DT, Drive, Motors
from mjx_loco.sim.engines import ENGINES, MujocoEngine, Physics, Reply, Request
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.terrain import Terrain, Tile


class Readings(NamedTuple):
    """Means over a control step."""

    torque: jax.Array  # (12,) N·m
    power: jax.Array  # (12,) W
    foot_force: jax.Array  # (4,) N
    leg_contact: jax.Array  # (4,) the share of the step in which a knee or shin touched
    head_contact: jax.Array  # () the same for what sticks out of the trunk
    trunk_contact: jax.Array  # () the same for the trunk
    trunk_gap: jax.Array  # () m


class Setting(NamedTuple):
    """What holds for a whole control step."""

    tile: Tile
    material: scene.Material
    motors: Motors
    targets: jax.Array  # (3, 12) the joint targets of this control step and of the two before it


class Stepped(NamedTuple):
    physics: Physics
    readings: Readings
    motor_past: jax.Array  # see `Drive`


class Simulator:
    def __init__(self, robot: Robot, terrain: Terrain, engine: str, substeps: int, iterations: int) -> None:
        self.robot, self.terrain = robot, terrain
        self.timestep = CONTROL_DT / substeps
        self.model = scene.training_model(robot, self.timestep, iterations)
        self.drive = Drive(robot, self.timestep)
        self.engine = ENGINES[engine](self.model)
        self._starts = np.arange(substeps, dtype=np.float32) * np.float32(self.timestep)
        self._request_all = jax.jit(jax.vmap(self._request, (0, 0, 0, None)))
        self._read_all = jax.jit(
            jax.vmap(lambda parts: _mean(jax.tree.map(lambda *x: jnp.stack(x), *map(_read, parts))))
        )

    def step(self, setting: Setting, physics: Physics, motor_past: jax.Array) -> Stepped:
        def substep(carried: tuple[Physics, jax.Array], start: jax.Array) -> tuple[tuple[Physics, jax.Array], Readings]:
            request, torque, bumps, past = self._request(setting, *carried, start)
            reply = self.engine(request)
            return (reply[0], past), _read((carried[0], torque, bumps, reply))

        (physics, motor_past), readings = jax.lax.scan(substep, (physics, motor_past), jnp.asarray(self._starts))
        return Stepped(physics, _mean(readings), motor_past)

    def step_on_host(self, setting: Setting, physics: Physics, motor_past: jax.Array) -> Stepped:
        """`vmap(step)` for the C engine, driven from Python, since JAX cannot cache a program that calls back."""
        assert isinstance(self.engine, MujocoEngine)
        parts, physics = [], Physics._make(map(np.asarray, physics))  # as the engine's replies are: one program serves
        for start in self._starts:
            request, torque, bumps, motor_past = self._request_all(setting, physics, motor_past, start)
            reply = self.engine.on_host(request)
            parts.append((physics, torque, bumps, reply))
            physics = reply[0]
        return Stepped(physics, self._read_all(parts), motor_past)

    def _request(
        self, setting: Setting, physics: Physics, past: jax.Array, start: jax.Array
    ) -> tuple[Request, jax.Array, scene.Bumps, jax.Array]:
        tile, material, motors, targets = setting
        angle, speed = physics.qpos[7:], physics.qvel[6:]
        target = actuator.delayed_target(targets, motors.latency, start, self.timestep)
        with jax.default_matmul_precision("highest"):
            torque, past = self.drive(motors, target, angle, speed, past)
        force = jnp.pad(torque + actuator.friction_torque(self.robot, motors, speed, self.timestep), (6, 0))
        geom_pos, bumps = scene.place_contacts(self.robot, self.terrain, tile, physics.qpos)
        fields = scene.material_fields(self.model, material) | {"geom_pos": geom_pos}
        return Request(fields, physics, force), torque, bumps, past


def _read(substep: tuple[Physics, jax.Array, scene.Bumps, Reply]) -> Readings:
    before, torque, bumps, (after, foot_force) = substep
    power = torque * (before.qvel + after.qvel)[6:] / 2
    touches = (1.0 * touch for touch in (bumps.legs, bumps.head, bumps.trunk_gap < 0))
    return Readings._make([torque, power, foot_force, *touches, bumps.trunk_gap])


def _mean(readings: Readings) -> Readings:
    return jax.tree.map(lambda x: sum(x) / len(x), readings)
