"""One control step of one robot on its terrain: motors, contact query and engine, substep by substep."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjx_loco.sim import actuator, scene
from mjx_loco.sim.actuator import CONTROL_DT, Motors
from mjx_loco.sim.engines import ENGINES, Physics
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.terrain import Terrain, Tile


class Readings(NamedTuple):
    """Means over a control step."""

    torque: jax.Array  # (12,) N·m
    power: jax.Array  # (12,) W
    foot_force: jax.Array  # (4,) N
    leg_contact: jax.Array  # (4,) the share of the step in which a knee or shin touched
    trunk_contact: jax.Array  # ()


class Simulator:
    def __init__(self, robot: Robot, terrain: Terrain, engine: str, substeps: int, iterations: int) -> None:
        self.robot, self.terrain, self.substeps = robot, terrain, substeps
        self.timestep = CONTROL_DT / substeps
        self.model = scene.training_model(robot, self.timestep, iterations)
        self._advance = ENGINES[engine](self.model)

    def step(
        self, tile: Tile, material: scene.Material, motors: Motors, physics: Physics, targets: jax.Array
    ) -> tuple[Physics, Readings]:
        """`targets` is (3, 12): the joint targets of this control step and of the two before it."""
        fields = scene.material_fields(self.model, material)

        def substep(physics: Physics, start: jax.Array) -> tuple[Physics, Readings]:
            angle, speed = physics.qpos[7:], physics.qvel[6:]
            target = actuator.delayed_target(targets, motors.latency, start, self.timestep)
            torque = actuator.motor_torque(self.robot, motors, target, angle, speed)
            force = jnp.pad(torque + actuator.friction_torque(self.robot, motors, speed, self.timestep), (6, 0))
            geom_pos, bumps = scene.place_contacts(self.robot, self.terrain, tile, physics.qpos)
            physics, foot_force = self._advance(fields | {"geom_pos": geom_pos}, physics, force)
            power = torque * (speed + physics.qvel[6:]) / 2
            return physics, Readings(torque, power, foot_force, 1.0 * bumps.legs, 1.0 * bumps.trunk)

        physics, readings = jax.lax.scan(substep, physics, jnp.arange(self.substeps) * self.timestep)
        return physics, jax.tree.map(lambda x: sum(x) / self.substeps, readings)
