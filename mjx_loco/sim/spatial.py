"""Vectors and rotations with one array per component.

XLA vectorises these over robots. It does not vectorise arrays whose last axis has length 3.
"""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct


class Vec(struct.PyTreeNode):
    x: Any
    y: Any
    z: Any

    @staticmethod
    def of(array: Any) -> "Vec":
        return Vec(array[..., 0], array[..., 1], array[..., 2])

    def array(self) -> jax.Array:
        return jnp.stack(jnp.broadcast_arrays(self.x, self.y, self.z), axis=-1)

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, scale: Any) -> "Vec":
        return Vec(self.x * scale, self.y * scale, self.z * scale)

    def dot(self, other: "Vec") -> jax.Array:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, b: "Vec") -> "Vec":
        return Vec(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)

    def norm(self) -> jax.Array:
        """Never zero, so that it can divide."""
        return jnp.sqrt(self.dot(self) + 1e-14)

    def unit(self) -> "Vec":
        return self * (1 / self.norm())

    def turned(self, yaw: Any) -> "Vec":
        """Rotated about the vertical."""
        cos, sin = jnp.cos(yaw), jnp.sin(yaw)
        return Vec(cos * self.x - sin * self.y, sin * self.x + cos * self.y, self.z)


class Quat(struct.PyTreeNode):
    """A unit quaternion."""

    w: Any
    v: Vec

    @staticmethod
    def of(array: Any) -> "Quat":
        return Quat(array[..., 0], Vec.of(array[..., 1:]))

    @staticmethod
    def about(axis: Vec, angle: Any) -> "Quat":
        return Quat(jnp.cos(angle / 2), axis * jnp.sin(angle / 2))

    def __matmul__(self, b: "Quat") -> "Quat":
        return Quat(self.w * b.w - self.v.dot(b.v), b.v * self.w + self.v * b.w + self.v.cross(b.v))

    def rotate(self, point: Vec) -> Vec:
        twice = self.v.cross(point) * 2
        return point + twice * self.w + self.v.cross(twice)

    def unrotate(self, point: Vec) -> Vec:
        return Quat(-self.w, self.v).rotate(point)

    def yaw(self) -> jax.Array:
        """The heading of the rotated x axis."""
        w, v = self.w, self.v
        return jnp.arctan2(2 * (w * v.z + v.x * v.y), 1 - 2 * (v.y**2 + v.z**2))


def select[T](condition: Any, if_true: T, if_false: T) -> T:
    """`jnp.where` over pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)
