"""The true state of a robot relative to the ground, which rewards and the critic read."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjx_loco import mirror
from mjx_loco.sim.engines import Physics
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.sim.terrain import Terrain, Tile
from mjx_loco.task.commands import Command

_X, _Y = (axis.astype(np.float32).ravel() for axis in np.meshgrid(np.arange(-4, 7) * 0.1, [-0.15, 0, 0.15]))
SCAN_MIRROR = mirror.Mirror(tuple(np.arange(_X.size).reshape(3, -1)[::-1].ravel().tolist()), (1.0,) * _X.size)
_UNDER = np.abs(_X) < 0.35
_SPINE = np.flatnonzero(_UNDER & (_Y == 0))[::3]
_PATH = np.flatnonzero((_X > -0.35) & (_X < 0.45) & (_Y == 0))
# Least squares from the scan under the body to a plane: height, slope along x, slope along y.
_PLANE_FIT = np.linalg.pinv(np.stack([_UNDER, _X * _UNDER, _Y * _UNDER], axis=1)).astype(np.float32)


class Motion(NamedTuple):
    """In m, s and rad. Per-foot arrays are (4,)."""

    heading: jax.Array
    velocity: Vec  # body frame
    gravity: Vec  # body frame, unit
    ground_normal: Vec  # body frame, unit, of the plane that fits the ground under the body
    height: jax.Array  # of the trunk above that plane
    scan: jax.Array  # (33,) ground heights around the body and along the way, above that plane's centre
    feet: Vec  # world frame
    foot_offset: Vec  # from the trunk, in the heading frame
    foot_height: jax.Array  # of each sole above the ground under it
    rise_ahead: jax.Array  # how much higher the ground is a look-ahead along the way
    riser: jax.Array  # the highest step along the way, from under the body to a little beyond it; negative if down
    relief: jax.Array  # from the lowest to the highest ground under the body, under the feet and a look-ahead on


def measure(
    robot: Robot, terrain: Terrain, tile: Tile, physics: Physics, command: Command, look_ahead: float
) -> Motion:
    position, orientation = Vec.of(physics.qpos), Quat.of(physics.qpos[3:])
    heading, scale = orientation.yaw(), robot.size.length
    feet = robot.legs(position, orientation, physics.qpos[7:]).foot
    ahead = feet + command.velocity.unit().turned(heading) * look_ahead
    way = (command.velocity + Vec(1e-4, 0.0, 0.0)).unit().turned(heading)  # straight ahead for one that stands
    across = Vec(-way.y, way.x, 0.0)
    around = position + way * (_X * scale) + across * (_Y * scale)
    x, y = (jnp.concatenate(parts) for parts in ((feet.x, ahead.x, around.x), (feet.y, ahead.y, around.y)))
    under_feet, under_ahead, scan = jnp.split(terrain.height(tile, x, y), [4, 8])
    ground, slope_x, slope_y = jnp.matmul(_PLANE_FIT, scan, precision="highest")
    up, down = (jnp.maximum(sign * jnp.diff(scan[_PATH]), 0).max() for sign in (1, -1))
    near = jnp.concatenate([under_feet, under_ahead, scan[_SPINE]])
    return Motion(
        heading=heading,
        velocity=orientation.unrotate(Vec.of(physics.qvel)),
        gravity=orientation.unrotate(Vec(0.0, 0.0, -1.0)),
        ground_normal=orientation.unrotate((Vec(0.0, 0.0, scale) - way * slope_x - across * slope_y).unit()),
        height=position.z - ground,
        scan=scan - ground,
        feet=feet,
        foot_offset=(feet - position).turned(-heading),
        foot_height=feet.z - robot.foot_radius - under_feet,
        rise_ahead=under_ahead - under_feet,
        riser=jnp.where(2 * up >= down, up, -down),
        relief=near.max() - near.min(),
    )
