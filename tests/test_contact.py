import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from conftest import KINDS
from hypothesis import assume, given
from hypothesis import strategies as st

from mjx_loco.sim import contact
from mjx_loco.sim.patterns import LENGTH
from mjx_loco.sim.spatial import Vec
from mjx_loco.sim.terrain import APRON, Terrain, Tile

TERRAIN = Terrain(KINDS, 64)
CELL, RISE, RADIUS = 0.3, 0.2, 0.023
RISER = APRON * CELL


def tile(kind):
    return Tile(list(KINDS).index(kind), CELL, RISE, 0.0)


@jax.jit
def sphere(tile, x, y, z):
    return contact.sphere(TERRAIN.patch(tile, x, y), Vec(x, y, z), RADIUS)


@jax.jit
def shaft(tile, middle, half):
    return contact.shaft(TERRAIN.patch(tile, middle[0], middle[1]), Vec.of(middle), Vec.of(half), 0.01)


@pytest.mark.parametrize(
    ("kind", "x", "height"),
    [
        ("stairs_up", RISER - 1e-4, 0),
        ("stairs_up", RISER + 1e-4, RISE),
        ("stairs_down", RISER + 1.5 * CELL, -2 * RISE),
        ("stairs_up", 50, LENGTH * RISE),
        ("stairs_up", -50, 0),
        ("slope_up", RISER + 0.45, 0.3),
        ("slope_down", RISER + 0.7, -0.7 * RISE / CELL),
        ("slope_up", 50, LENGTH * RISE),
        ("flat", RISER + 1, 0),
    ],
)
def test_risers_are_vertical_and_slopes_exact(kind, x, height):
    assert TERRAIN.height(tile(kind), jnp.array(x), jnp.array(-33.3)) == pytest.approx(height, abs=1e-5)


@given(st.floats(0.7, 3.2), st.floats(-1, 1), st.floats(0.002, 0.05))
def test_sphere_distance_is_that_to_the_nearest_block(x, y, clearance):
    blocks = tile("blocks")
    corners = (np.floor(np.array([x, y]) / CELL) + np.mgrid[-1:2, -1:2].reshape(2, -1).T) * CELL
    tops = np.asarray(TERRAIN.height(blocks, *(corners + CELL / 2).T))
    z = tops[4] + clearance
    gaps = np.column_stack([(x, y) - np.clip((x, y), corners, corners + CELL), np.maximum(z - tops, 0)])
    assert sphere(blocks, x, y, z)[0].distance == pytest.approx(np.linalg.norm(gaps, axis=1).min() - RADIUS, abs=1e-5)


@given(st.floats(-0.06, 0.14), st.floats(0.002, 0.26), st.integers(0, 63))
def test_sphere_under_a_tread_is_as_far_from_it_as_from_mujocos_boxes(x, z, shift):
    stairs = tile("stairs_nosed").replace(shift=float(shift))
    patch = TERRAIN.patch(stairs, jnp.array(RISER), jnp.array(0.0))
    overhang, plank = float(patch.overhang), float(patch.plank)
    assert overhang == pytest.approx(0.45 * CELL * ((shift + 1) / 64) ** 2)
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><worldbody>
        <geom size="{RADIUS}" pos="{RISER + x} 0 {z}"/><geom type="plane" size="9 9 1"/>
        <geom type="box" pos="{RISER + 1} 0 {RISE - plank / 2}" size="1 1 {plank / 2}"/>
        <geom type="box" pos="{RISER + 1 + overhang} 0 0" size="1 1 {RISE}"/></worldbody></mujoco>""")
    data, ends = mujoco.MjData(model), np.zeros((3, 6))
    mujoco.mj_kinematics(model, data)
    distances = np.array([mujoco.mj_geomDistance(model, data, 0, other, 1, ends[other - 1]) for other in (1, 2, 3)])
    first, second = np.sort(distances)[:2]
    assume(-RADIUS + 1e-3 < first < 0.01 and abs(first) > 1e-4 and second > first + 1e-3)
    touch, (on_sphere, on_ground) = sphere(stairs, RISER + x, 0.0, z)[0], ends[distances.argmin()].reshape(2, 3)
    assert touch.distance == pytest.approx(first, abs=1e-5)
    np.testing.assert_allclose(touch.normal.array(), (on_sphere - on_ground) / first, atol=1e-3)


def test_a_foot_driven_into_a_tread_from_below_is_sent_back_down():
    touch, _ = sphere(tile("stairs_nosed").replace(shift=63.0), RISER + 0.04, 0.1, RISE - 0.03)
    assert touch.distance < -RADIUS
    assert touch.normal.z == -1


def test_centre_inside_a_riser_leaves_sideways_and_keeps_its_floor():
    wall, floor = sphere(tile("stairs_up"), RISER + 0.01, 0.1, 0.02)
    assert (wall.distance, *wall.normal.array()) == pytest.approx([-0.033, -1, 0, 0], abs=1e-5)
    assert (floor.distance, *floor.normal.array()) == pytest.approx([-0.003, 0, 0, 1], abs=1e-5)


@given(st.floats(RISER - 0.3, RISER + 2.5), st.floats(-1, 1), st.sampled_from(["slope_up", "slope_down", "flat"]))
def test_seams_make_no_second_contact(x, y, kind):
    first, second = sphere(tile(kind), x, y, TERRAIN.height(tile(kind), x, y) + 0.015)
    assert first.distance < 0
    assert second.distance > 0.5


@given(st.floats(0.2, 1.3), st.floats(-0.05, 0.05), st.floats(0.002, 0.03), st.floats(-0.3, 0.3))
def test_shin_on_an_edge_agrees_with_mujocos_capsule(lean, along, gap, sideways):
    axis, out = np.array([np.cos(lean), sideways, np.sin(lean)]), np.array([-np.sin(lean), 0, np.cos(lean)])
    middle, half = np.array([RISER, 0.1, RISE]) + gap * out + along * axis, 0.1 * axis
    assume((middle + half)[0] < RISER + CELL)
    ends = " ".join(map(str, [*(middle - half), *(middle + half)]))
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><worldbody>
        <geom type="box" pos="{RISER + 1} 0 0" size="1 1 {RISE}"/><geom type="capsule" size="0.01" fromto="{ends}"/>
        </worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    touch = shaft(tile("stairs_up"), middle, half)
    assert touch.distance == pytest.approx(mujoco.mj_geomDistance(model, data, 0, 1, 1, None), abs=1e-4)
    np.testing.assert_allclose(touch.normal.array(), out, atol=1e-4)


@given(st.floats(0.5, 1.4), st.floats(-0.03, 0.03), st.floats(0.002, 0.03))
def test_shin_under_a_tread_agrees_with_mujocos_capsule(lean, along, gap):
    stairs = tile("stairs_nosed").replace(shift=63.0)
    plank = float(TERRAIN.patch(stairs, jnp.array(RISER), jnp.array(0.0)).plank)
    axis, out = np.array([-np.cos(lean), 0, np.sin(lean)]), np.array([-np.sin(lean), 0, -np.cos(lean)])
    middle, half = np.array([RISER, 0.1, RISE - plank]) + gap * out + along * axis, 0.1 * axis
    ends = " ".join(map(str, [*(middle - half), *(middle + half)]))
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><worldbody>
        <geom type="box" pos="{RISER + 1} 0 {RISE - plank / 2}" size="1 1 {plank / 2}"/>
        <geom type="capsule" size="0.01" fromto="{ends}"/></worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    touch = shaft(stairs, middle, half)
    assert touch.distance == pytest.approx(mujoco.mj_geomDistance(model, data, 0, 1, 1, None), abs=1e-4)
    np.testing.assert_allclose(touch.normal.array(), out, atol=1e-4)
    assert shaft(stairs, middle + (0.1, 0, 0.2), half).distance > 0.5  # the same shin on top of the tread
