"""One control step of one robot on its terrain: motors, contact query and engine, substep by substep."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco.sim import actuator, scene
from mjx_loco.sim.actuator import CONTROL_DT, Motors
from mjx_loco.sim.engines import ENGINES, MujocoEngine, Physics, Reply, Request
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.terrain import Terrain, Tile


class Readings(NamedTuple):
    """Means over a control step."""

    torque: jax.Array  # (12,) N·m
    power: jax.Array  # (12,) W
    foot_force: jax.Array  # (4,) N
    leg_contact: jax.Array  # (4,) the share of the step in which a knee or shin touched
    trunk_contact: jax.Array  # () the same for the trunk
    trunk_gap: jax.Array  # () m


class Setting(NamedTuple):
    """What holds for a whole control step."""

    tile: Tile
    material: scene.Material
    motors: Motors
    targets: jax.Array  # (3, 12) the joint targets of this control step and of the two before it


class Simulator:
    def __init__(self, robot: Robot, terrain: Terrain, engine: str, substeps: int, iterations: int) -> None:
        self.robot, self.terrain = robot, terrain
        self.timestep = CONTROL_DT / substeps
        self.model = scene.training_model(robot, self.timestep, iterations)
        self.engine = ENGINES[engine](self.model)
        self._starts = np.arange(substeps, dtype=np.float32) * np.float32(self.timestep)
        self._request_all = jax.jit(jax.vmap(self._request, (0, 0, None)))
        self._read_all = jax.jit(
            jax.vmap(lambda parts: _mean(jax.tree.map(lambda *x: jnp.stack(x), *map(_read, parts))))
        )

    def step(self, setting: Setting, physics: Physics) -> tuple[Physics, Readings]:
        def substep(physics: Physics, start: jax.Array) -> tuple[Physics, Readings]:
            request, torque, bumps = self._request(setting, physics, start)
            reply = self.engine(request)
            return reply[0], _read((physics, torque, bumps, reply))

        physics, readings = jax.lax.scan(substep, physics, jnp.asarray(self._starts))
        return physics, _mean(readings)

    def step_on_host(self, setting: Setting, physics: Physics) -> tuple[Physics, Readings]:
        """`vmap(step)` for the C engine, driven from Python, since JAX cannot cache a program that calls back."""
        assert isinstance(self.engine, MujocoEngine)
        parts, sharding = [], physics.qpos.sharding
        for start in self._starts:
            request, torque, bumps = self._request_all(setting, physics, start)
            reply = jax.device_put(self.engine.on_host(request), sharding)
            parts.append((physics, torque, bumps, reply))
            physics = reply[0]
        return physics, self._read_all(parts)

    def _request(self, setting: Setting, physics: Physics, start: jax.Array) -> tuple[Request, jax.Array, scene.Bumps]:
        tile, material, motors, targets = setting
        angle, speed = physics.qpos[7:], physics.qvel[6:]
        target = actuator.delayed_target(targets, motors.latency, start, self.timestep)
        torque = actuator.motor_torque(self.robot, motors, target, angle, speed)
        force = jnp.pad(torque + actuator.friction_torque(self.robot, motors, speed, self.timestep), (6, 0))
        geom_pos, bumps = scene.place_contacts(self.robot, self.terrain, tile, physics.qpos)
        return (
            Request(scene.material_fields(self.model, material) | {"geom_pos": geom_pos}, physics, force),
            torque,
            bumps,
        )


def _read(substep: tuple[Physics, jax.Array, scene.Bumps, Reply]) -> Readings:
    before, torque, bumps, (after, foot_force) = substep
    power = torque * (before.qvel + after.qvel)[6:] / 2
    return Readings(torque, power, foot_force, 1.0 * bumps.legs, 1.0 * (bumps.trunk_gap < 0), bumps.trunk_gap)


def _mean(readings: Readings) -> Readings:
    return jax.tree.map(lambda x: sum(x) / len(x), readings)
