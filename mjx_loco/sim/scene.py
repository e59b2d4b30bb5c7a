"""The training scene: the robot, with nine contacts that a terrain query places before every physics step.

Each contact is an explicit pair of spheres, a probe on the robot and a large one for the ground. Moving the two gives
MuJoCo any point, normal and depth. A leg has two pairs: the foot's deepest contact, and the deepest of its second
one, the knee's and the shin's. The trunk and its bumpers share one.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from flax import struct

from mjx_loco.sim import contact
from mjx_loco.sim.contact import Contact
from mjx_loco.sim.robot import FRONT, LEFT, LEGS, Robot
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.sim.terrain import Terrain, Tile

_GROUND_RADIUS = 1.0
_TRUNK = 1  # body index


class Material(struct.PyTreeNode):
    """The randomised part of the model."""

    friction: jax.Array  # ()
    softness: jax.Array  # () s, the contact's time constant
    payload: jax.Array  # () kg
    com_shift: jax.Array  # (3,) m


class Bumps(NamedTuple):
    """How the robot meets the ground other than with its feet."""

    legs: jax.Array  # (4,) a knee or a shin touches
    head: jax.Array  # () a bumper touches
    trunk_gap: jax.Array  # () m between the trunk and the ground; negative when it touches


def training_model(robot: Robot, timestep: float, iterations: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(robot.xml)
    for element in [*spec.geoms, *spec.sites, *spec.meshes, *filter(None, [spec.body("head")])]:
        spec.delete(element)
    for joint in spec.joints:
        joint.frictionloss = 0  # the actuator model applies it, without 12 more constraint rows
    option, off = spec.option, mujoco.mjtDisableBit
    option.timestep, option.iterations, option.tolerance = timestep, iterations, 1e-6
    option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    option.disableflags = (
        off.mjDSBL_AUTORESET.value | off.mjDSBL_EULERDAMP.value | off.mjDSBL_ISLAND.value | off.mjDSBL_ACTUATION.value
    )
    owners = [f"{leg}_calf" for leg in LEGS for _ in range(2)] + ["trunk"]
    # Off the body's origin, or the compiler would tie the sphere to the body's frame.
    movable = {"pos": (0.1, 0.2, 0.3), "contype": 0, "conaffinity": 0}
    for i, owner in enumerate(owners):
        spec.worldbody.add_geom(name=f"ground{i}", size=(_GROUND_RADIUS, 0, 0), **movable)
        spec.body(owner).add_geom(name=f"probe{i}", size=(robot.foot_radius, 0, 0), **movable)
        spec.add_pair(geomname1=f"ground{i}", geomname2=f"probe{i}", condim=3)
    for leg, offset in zip(LEGS, robot.foot_offsets, strict=True):
        spec.body(f"{leg}_calf").add_site(name=leg, pos=offset, size=(1.2 * robot.foot_radius, 0, 0))
        spec.add_sensor(type=mujoco.mjtSensor.mjSENS_TOUCH, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=leg)
    return spec.compile()


def material_fields(model: mujoco.MjModel, material: Material) -> dict[str, jax.Array]:
    """The model arrays that a material changes."""
    is_trunk = np.arange(model.nbody) == _TRUNK
    return {
        "body_mass": model.body_mass + is_trunk * material.payload,
        "body_ipos": model.body_ipos + is_trunk[:, None] * material.com_shift,
        "pair_friction": jnp.where(np.arange(5) < 2, material.friction, model.pair_friction),
        "pair_solref": jnp.where(np.arange(2) < 1, material.softness, model.pair_solref),
    }


def _each[T](query: Callable[..., T], *calls: tuple[Any, ...]) -> list[T]:
    """`[query(*call) for call in calls]`. On a CPU it is a loop, which XLA does not fuse across: fused, it is 100
    times slower there."""
    results = jax.lax.platform_dependent(
        jax.tree.map(lambda *leaves: jnp.array(leaves), *calls),
        cpu=lambda stacked: jax.lax.map(lambda call: query(*call), stacked),
        default=lambda stacked: jax.vmap(query)(*stacked),
    )
    return [jax.tree.map(itemgetter(i), results) for i in range(len(calls))]


def place_contacts(robot: Robot, terrain: Terrain, tile: Tile, qpos: jax.Array) -> tuple[jax.Array, Bumps]:
    """The training model's `geom_pos` for a pose."""
    position, orientation = Vec.of(qpos), Quat.of(qpos[3:])
    knee, foot, calf = robot.legs(position, orientation, qpos[7:])
    # Four capsules, from the waist to each corner, enclose the trunk's underside and the hips.
    length, width, height = robot.trunk_half_size.tolist()
    side = Vec.of(robot.trunk_centre) + Vec(0.0, LEFT * max(width - height / 3, 0.0), 0.0)
    waist, corner = (position + orientation.rotate(end) for end in (side, side + Vec(FRONT * length, 0.0, 0.0)))

    def sphere(centre: Vec, radius: jax.Array) -> tuple[Contact, Contact]:
        return contact.sphere(terrain.patch(tile, centre.x, centre.y), centre, radius)

    def shaft(start: Vec, tip: Vec, radius: jax.Array) -> Contact:
        middle = (start + tip) * 0.5
        return contact.shaft(terrain.patch(tile, middle.x, middle.y), middle, tip - middle, radius)

    balls = [(foot, robot.foot_radius), (knee, robot.knee_radius), (corner, height)]
    if len(robot.bumpers):
        bumpers = np.resize(robot.bumpers, (4, 4))
        balls.append((position + orientation.rotate(Vec.of(bumpers)), bumpers[:, 3]))
    (sole, toe), (kneecap, _), (shoulder, _), *heads = _each(
        sphere, *((at, r * np.ones(4, np.float32)) for at, r in balls)
    )
    shin, flank = _each(shaft, (foot, knee, robot.shin_radius), (waist, corner, height))
    shin, quarters = contact.deepest(shin, kneecap), contact.deepest(flank, shoulder)
    hull = contact.deepest(quarters, *(first for first, _ in heads))
    belly = jax.tree.map(lambda x: x[jnp.argmin(hull.distance)], hull)
    head = heads[0][0].distance.min() < 0 if heads else jnp.zeros((), bool)

    def spheres(touch: Contact, origin: Vec, frame: Quat) -> tuple[jax.Array, jax.Array]:
        ground = touch.point - touch.normal * (touch.distance + _GROUND_RADIUS)
        return ground.array(), frame.unrotate(touch.point + touch.normal * robot.foot_radius - origin).array()

    sole_ground, _ = spheres(sole, knee, calf)
    leg_ground, leg_probe = spheres(contact.deepest(toe, shin), knee, calf)
    trunk_ground, trunk_probe = spheres(belly, position, orientation)
    in_body_order = [
        jnp.concatenate([sole_ground, leg_ground], axis=1).reshape(8, 3),
        trunk_ground[None],
        trunk_probe[None],
        jnp.concatenate([robot.foot_offsets, leg_probe], axis=1).reshape(8, 3),
    ]
    return jnp.concatenate(in_body_order), Bumps(shin.distance < 0, head, quarters.distance.min())
