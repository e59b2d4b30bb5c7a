"""Where spheres and capsules meet the terrain. Every function works element by element."""

from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mjx_loco.sim.spatial import Vec, select
from mjx_loco.sim.terrain import Patch, Plane

FAR = 1.0  # m; the distance of a contact that does not exist
_FLUSH = 1e-3  # m; a smaller step between cells is a seam, not a wall


class Contact(NamedTuple):
    distance: jax.Array  # between the surfaces; negative when they overlap
    normal: Vec  # out of the ground
    centre: Vec  # of the sphere that touches; on a shaft, of the one inside it
    radius: Any

    @property
    def point(self) -> Vec:
        """On the robot's surface. As a field, XLA would work out the whole contact again for each coordinate."""
        return self.centre - self.normal * self.radius


def deepest(*contacts: Contact) -> Contact:
    return reduce(lambda a, b: select(a.distance <= b.distance, a, b), contacts)


def _ordered(a: Contact, b: Contact) -> tuple[Contact, Contact]:
    return select(a.distance <= b.distance, (a, b), (b, a))


def _cell(patch: Patch, ahead: jax.Array, left: jax.Array) -> Plane:
    cells = patch.cells
    return select(ahead, select(left, cells[3], cells[2]), select(left, cells[1], cells[0]))


def _open_side(patch: Patch, z: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The cell above which a point has its nearest free space.

    A centre that has entered a riser belongs to the lower tread, or the robot would be thrown up the step.
    """
    ways, into_plank = [], jnp.maximum(z - reduce(jnp.maximum, (cell.height for cell in patch.cells)) + patch.plank, 0)
    for index, cell in enumerate(patch.cells):
        x = jnp.maximum(patch.x, 0) if index >= 2 else jnp.minimum(patch.x, 0)
        y = jnp.maximum(patch.y, 0) if index % 2 else jnp.minimum(patch.y, 0)
        across = jnp.abs(x - patch.x)
        across = jnp.minimum(across, jnp.maximum(across - patch.overhang, 0) + into_plank)
        ways.append(across**2 + (y - patch.y) ** 2 + jnp.maximum(cell.at(x, y) - z, 0) ** 2)
    ahead = jnp.minimum(ways[2], ways[3]) <= jnp.minimum(ways[0], ways[1])
    return ahead, jnp.where(ahead, ways[3] <= ways[2], ways[1] <= ways[0])


def _under_tread(gap: jax.Array, below: jax.Array, out: Vec, overhang: jax.Array) -> tuple[jax.Array, Vec]:
    """The distance and the normal of the nearer of a tread and the riser under it, from a point that is `gap` before
    the tread's nose and `below` its underside."""
    away, down = Vec(out.x * jnp.maximum(gap, 0), out.y, -jnp.maximum(below, 0)), Vec(out.y, out.y, out.y - 1)
    inside = select(gap > below, (gap, out), (below, down))
    distance, normal = select(inside[0] > 0, (away.norm(), away.unit()), inside)
    return select(distance < gap + overhang, (distance, normal), (gap + overhang, out))


def sphere(patch: Patch, centre: Vec, radius: Any) -> tuple[Contact, Contact]:
    """The two deepest of a sphere's contacts with the floor and with the walls, edges and corners around it."""
    x, y, z = patch.x, patch.y, centre.z
    ahead, left = _open_side(patch, z)
    floor, across_x, across_y = _cell(patch, ahead, left), _cell(patch, ~ahead, left), _cell(patch, ahead, ~left)
    diagonal = _cell(patch, ~ahead, ~left)
    out_x, out_y, zero = jnp.where(ahead, 1.0, -1.0), jnp.where(left, 1.0, -1.0), jnp.zeros_like(z)

    def touch(distance: jax.Array, normal: Vec) -> Contact:
        return Contact(distance - radius, normal, centre, radius)

    def wall(exists: jax.Array, top: jax.Array, out: Vec, gap: jax.Array, overhung: bool = False) -> Contact:
        to_edge = Vec(out.x * gap, out.y * gap, z - top)
        side = _under_tread(gap, top - patch.plank - z, out, patch.overhang) if overhung else (gap, out)
        distance, normal = select(z > top, (to_edge.norm(), to_edge.unit()), side)
        return touch(jnp.where(exists, distance, FAR), normal)

    up = Vec(-floor.slope_x, -floor.slope_y, zero + 1).unit()
    tread = across_x.at(0, y)
    wall_x = wall(tread > floor.at(0, y) + _FLUSH, tread, Vec(out_x, zero, zero), out_x * x, overhung=True)
    wall_y = wall(across_y.at(x, 0) > floor.at(x, 0) + _FLUSH, across_y.at(x, 0), Vec(zero, out_y, zero), out_y * y)
    juts = diagonal.height > jnp.maximum(floor.height, jnp.maximum(across_x.height, across_y.height)) + _FLUSH
    away = Vec(x, y, zero)
    corner = wall(juts & (out_x * x > 0) & (out_y * y > 0), diagonal.height, away.unit(), away.norm())

    near_wall, far_wall = _ordered(wall_x, deepest(wall_y, corner))
    first, second = _ordered(touch((z - floor.at(x, y)) * up.z, up), near_wall)
    return first, deepest(second, far_wall)


def shaft(patch: Patch, middle: Vec, half: Vec, radius: Any) -> Contact:
    """Where the side of a capsule, from `middle - half` to `middle + half`, meets the edge of a step."""
    ahead, left, zero = patch.x >= 0, patch.y >= 0, jnp.zeros_like(patch.x)

    def edge(before: jax.Array, after: jax.Array, across: Vec, offset: jax.Array, overhung: Any) -> Contact:
        out = jnp.where(after > before, -1.0, 1.0)  # along `across`, towards the lower side
        # In the vertical plane across the edge, with the edge at the origin.
        u, z = out * offset, middle.z - jnp.maximum(before, after)
        du, dz = out * half.dot(across), half.z
        # A shaft that points into the step touches it with an end first, unless that end goes under the tread.
        under = (du * dz > 0) & overhung & (z - jnp.abs(dz) < -patch.plank)
        z, length = z + under * patch.plank, jnp.sqrt(du**2 + dz**2 + 1e-12)
        along = -(u * du + z * dz) / length**2
        normal_u, normal_z = jnp.abs(dz) / length, jnp.where(under, -1, 1) * jnp.abs(du) / length
        crosses = (jnp.abs(along) < 1) & (length > _FLUSH)
        exists = (jnp.abs(after - before) > _FLUSH) & crosses & ((du * dz <= 0) | under)
        normal = across * (out * normal_u) + Vec(zero, zero, normal_z)
        distance = jnp.where(exists, u * normal_u + z * normal_z - radius, FAR)
        return Contact(distance, normal, middle + half * jnp.clip(along, -1, 1), radius)

    cells = patch.cells
    behind_x, ahead_x = select(left, (cells[1], cells[3]), (cells[0], cells[2]))
    right_y, left_y = select(ahead, (cells[2], cells[3]), (cells[0], cells[1]))
    return deepest(
        edge(behind_x.at(0, patch.y), ahead_x.at(0, patch.y), Vec(1.0, 0.0, 0.0), patch.x, patch.overhang > 0),
        edge(right_y.at(patch.x, 0), left_y.at(patch.x, 0), Vec(0.0, 1.0, 0.0), patch.y, False),
    )
