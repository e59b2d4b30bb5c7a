"""Robot files as users have them. Each is written here from one set of figures."""

import re
import shutil

import mujoco
import numpy as np
import pytest
import trimesh
from conftest import ITERATION, ROOT, logged_steps, make_config, refused, train
from hypothesis import given, settings
from hypothesis import strategies as st

from mjx_loco import api, cli
from mjx_loco.errors import UserError
from mjx_loco.evaluate.courses import Course, reference_scene
from mjx_loco.importer.reader import read_robot
from mjx_loco.sim.spatial import Quat, Vec

CORNERS = [(1, -1), (1, 1), (-1, -1), (-1, 1)]
NET = ROOT / "robots/go1/simulated_motor.npz"


def inertial(mass, z=0.0, moments=(0.004, 0.004, 0.001)):
    inertia = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*moments)
    return f'<inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/><inertia {inertia}/></inertial>' if mass else ""


def urdf(legs=range(4), signs=(1,) * 12, knee=(-2.7, -0.6), effort=30, calf=0.2, foot=True, turn=0.0, roll=0.0):
    """Thighs of 0.2 m and calves of 0.25 m, with meshes that are missing and an impossible trunk inertia."""
    mesh = '<geometry><mesh filename="package://dog/meshes/part.{}"/></geometry>'
    looks = f"<visual>{mesh.format('dae')}</visual><collision>{mesh.format('stl')}</collision>"
    text = f"""<?xml version="1.0"?><robot name="../my &lt;dog&gt;"><link name="base"/>
        <joint name="weld" type="fixed"><parent link="base"/><child link="body"/>
        <origin rpy="{roll} 0 {turn}" xyz="0 0 0.1"/></joint>
        <link name="body">{inertial(6, 0, (0.01, 0.3, 0.04))}{looks}</link>
        <joint name="mount" type="fixed"><parent link="body"/><child link="shell"/></joint>
        <link name="shell"><collision><geometry><box size="0.3 0.2 0.1"/></geometry></collision></link>"""
    for leg in legs:
        (x, y), parent = CORNERS[leg], "body"
        places, ranges = (f"{0.2 * x} {0.05 * y} 0", f"0 {0.08 * y} 0", "0 0 -0.2"), ((-0.8, 0.8), (-2, 2), knee)
        for link, (mass, z) in enumerate(((0.5, 0), (1, -0.04), (calf, -0.1))):
            sign, name = signs[3 * leg + link], f"part{3 - leg}{2 - link}"
            low, high = sorted(sign * np.array(ranges[link]))
            text += f"""<joint name="j{leg}{link}" type="revolute"><parent link="{parent}"/><child link="{name}"/>
                <origin xyz="{places[link]}"/><axis xyz="{sign * (link == 0)} {sign * (link > 0)} 0"/>
                <limit lower="{low}" upper="{high}" effort="{effort}" velocity="21"/></joint>
                <link name="{name}">{inertial(mass, z)}{looks}</link>"""
            parent = name
        if foot:
            text += f"""<joint name="f{leg}" type="fixed"><parent link="{parent}"/><child link="toe{leg}"/>
                <origin xyz="0 0 -0.25"/></joint>
                <link name="toe{leg}"><collision><geometry><sphere radius="0.03"/></geometry></collision></link>"""
    return text + "</robot>"


def mjcf(actuator):
    """In degrees, in a scene, with turned frames, a tail, masses from shapes, and a keyframe with knees inwards."""
    legs = "".join(
        f"""<body pos="{0.2 * x} {0.05 * y} 0" euler="0 90 0"><joint name="a{i}" axis="0 0 1" range="-45 45"/>
        <geom size="0.04" mass="0.5"/><body pos="0 {0.08 * y} 0"><joint name="b{i}" axis="0 1 0"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0.2 0 0" mass="1"/><body pos="0.2 0 0">
        <joint name="c{i}" axis="0 1 0" range="-150 150"/><site pos="0.25 0 0"/>
        <geom type="capsule" size="0.01" fromto="0 0 0 0.22 0 0" mass="0.2"/></body></body></body>"""
        for i, (x, y) in enumerate(CORNERS)
    )
    drives = "".join(actuator.format(f"{link}{i}") for link in "cba" for i in range(4))
    return f"""<mujoco><asset><texture name="t" type="2d" file="gone.png"/><material name="m" texture="t"/>
        <mesh name="skin" file="gone.stl"/></asset><worldbody><geom type="plane" size="5 5 1" material="m"/>
        <body pos="1 2 0.5" euler="0 0 180"><freejoint/><geom type="box" size="0.2 0.1 0.05" mass="5.9"/>
        <geom type="mesh" mesh="skin" contype="0" conaffinity="0" mass="0"/>{legs}
        <body pos="-0.3 0 0"><joint name="tail"/><geom size="0.02" mass="0.1"/></body></body></worldbody>
        <actuator>{drives}</actuator>
        <keyframe><key qpos="0 0 0.3 1 0 0 0 {"0 0.7 -1.4 " * 2}{"0 -0.7 1.4 " * 2} 0"/></keyframe></mujoco>"""


def read(folder, text, name="dog.urdf", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    config, notes = make_config(**{f"robot.{k}": v for k, v in (options | {"file": folder / name}).items()}), []
    return read_robot(config.robot, notes), "\n".join(notes)


def standing(robot, offset=0.0):
    legs = robot.legs(Vec(0, 0, 0), Quat(1.0, Vec(0, 0, 0)), robot.default_pose + offset)
    return np.asarray(legs.knee.array()), np.asarray(legs.foot.array())


def test_a_urdf_gives_its_figures(tmp_path):
    robot, notes = read(tmp_path, urdf())
    assert robot.mass == pytest.approx(12.8) and robot.name == "../my <dog>"
    np.testing.assert_allclose(robot.foot_offsets, [[0, 0, -0.25]] * 4, atol=1e-6)
    assert (robot.foot_radius, *robot.torque_limits[:1], *robot.speed_limits[:1]) == (0.03, 30, 21)
    assert robot.spawn_height() == pytest.approx(0.32 * 0.45 / 0.426, abs=1e-3)
    assert all(words in notes for words in ("FR leg: j00, j01, j02", "Meshes", "Inertia", "N·m/rad (assumed)"))


@settings(max_examples=6)
@given(st.permutations(range(4)), st.tuples(*[st.sampled_from([1, -1])] * 12))
def test_order_and_axis_signs_make_no_difference(tmp_path_factory, order, signs):
    folder = tmp_path_factory.mktemp("dog")
    plain, robot = read(folder, urdf())[0], read(folder, urdf(order, signs))[0]
    assert robot.joint_names == plain.joint_names
    np.testing.assert_allclose(robot.default_pose, plain.default_pose * signs, atol=1e-3)
    offset = np.linspace(-0.3, 0.4, 12)
    mirrored = standing(robot, robot.joint_mirror(offset))[1]
    np.testing.assert_allclose(mirrored, standing(robot, offset)[1][[1, 0, 3, 2]] * (1, -1, 1), atol=1e-3)


@pytest.mark.parametrize(
    ("knee", "options", "forward"),
    [((0.6, 2.7), {}, [1] * 4), ((-2.7, 2.7), {}, [0] * 4), ((-2.7, 2.7), {"knees": "backward,forward"}, [0, 0, 1, 1])],
)
def test_knees_bend_either_way(tmp_path, knee, options, forward):
    knees, feet = standing(read(tmp_path, urdf(knee=knee), **options)[0])
    assert (knees[:, 0] > feet[:, 0]).tolist() == forward


def test_an_unmarked_foot_is_assumed_and_can_be_set(tmp_path):
    robot, notes = read(tmp_path, urdf(foot=False))
    assert robot.foot_offsets[0, 2] == pytest.approx(-0.2) and "0.2 m, to an unmarked foot (assumed)" in notes
    assert read(tmp_path, urdf(foot=False), calf_length=0.3)[0].foot_offsets[0, 2] == pytest.approx(-0.3)


def test_the_config_overrides_what_was_inferred(tmp_path):
    options = {"kp": 33, "kd": 0.7, "foot_radius": 0.04, "shin_radius": 0.015, "mirror_signs": (1, 1, 1)}
    robot, _ = read(
        tmp_path, urdf(), **options, default_pose=(0, 0.5, -1), torque_limits=40, trunk_size=(0.3, 0.2, 0.1)
    )
    assert (robot.kp, robot.kd, robot.foot_radius, robot.shin_radius) == (33, 0.7, 0.04, 0.015)
    assert robot.default_pose.tolist() == [0, 0.5, -1] * 4 and set(robot.torque_limits) == {40}
    assert set(robot.joint_mirror.sign) == {1} and robot.trunk_half_size[0] == pytest.approx(0.3)


def test_other_axes_can_be_named(tmp_path):
    turned = read(tmp_path, urdf(roll=np.pi / 2, turn=np.pi / 2), forward="+y", up="+x")[0]
    np.testing.assert_allclose(standing(turned), standing(read(tmp_path, urdf())[0]), atol=1e-3)


@pytest.mark.parametrize(
    "actuator",
    [
        '<motor joint="{}" gear="10" ctrlrange="-2.5 2.5"/>',
        '<position joint="{}" ctrlrange="-1 1" forcerange="-25 25"/>',
    ],
)
def test_an_mjcf_scene_gives_its_robot(tmp_path, actuator):
    robot, notes = read(tmp_path, mjcf(actuator), "scene.xml")
    assert robot.mass == pytest.approx(12.8) and set(robot.torque_limits) == {25} and "held at zero: tail" in notes
    assert robot.joint_names[:3] == ("a0", "b0", "c0") and robot.joint_limits[0, 1] == pytest.approx(np.pi / 4)
    np.testing.assert_allclose(robot.foot_offsets[0], (0, 0, -0.25), atol=1e-6)
    assert np.sign(robot.default_pose[2::3]).tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize(
    "save",
    [
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: "\n" + t,
        lambda t: t.replace('"', "'"),
        lambda t: t.encode("utf-16"),
        lambda t: t.replace("?>", ' encoding="GB2312"?><!-- 机器狗 -->').encode("gb2312"),
        lambda t: t.replace("</robot>", "<gazebo><sensor:camera/>R & D</gazebo></robot>"),
        lambda t: t.replace("<limit", '<axis xyz="0 0 1"/><limit'),
        lambda t: t.replace("</visual>", '<material name="a"/><material name="b"/></visual>'),
        lambda t: t.replace('"weld" type="fixed"', '"weld" type="floating"'),
    ],
)
def test_a_file_saved_another_way_gives_the_same_robot(tmp_path, save):
    assert read(tmp_path, save(urdf()))[0].xml == read(tmp_path, urdf(), "DOG.URDF")[0].xml


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (urdf(legs=(0, 1)), "four legs of three hinges each, and its limbs have 3, 3 joints"),
        (urdf()[:900], "XML"),
        (urdf(calf=0), "The FR leg's calf ('part30') has no mass. Give it an <inertial>"),
        (urdf(effort=2), "too weak: j"),
        (urdf(turn=np.pi / 2), "Set config.robot.forward"),
        (urdf(knee=(-0.2, 0)), "cannot stand"),
        (urdf(knee=(-155, -35)), "j02, -155 to -35, seems to be in degrees"),
        (urdf().replace("<limit", '<mimic joint="j00"/><limit'), "j00 has a <mimic>"),
        ("<robot><xacro:leg/></robot>", "Expand them first"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_robot_gets_one_line(tmp_path, capsys, text, cause):
    (tmp_path / "dog.urdf").write_text(text)
    assert cause in refused(capsys, [f"--workdir={tmp_path / 'run'}", f"--config.robot.file={tmp_path / 'dog.urdf'}"])
    assert not (tmp_path / "run").exists()


def test_a_run_outlives_its_robot_file(tmp_path, capsys):
    (tmp_path / "dog").mkdir()
    (tmp_path / "dog/dog.urdf").write_text(urdf(signs=(1, -1, -1) * 4))
    options = {"source": "configs/custom.py", "robot.file": tmp_path / "dog/dog.urdf"}
    train(tmp_path / "run", 1, **options)
    assert "robot.default_pose" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "dog")
    assert logged_steps(train(tmp_path / "run", 2, **options))[-1] == 2 * ITERATION
    assert api.load_policy(tmp_path / "run").description["joint_names"][:2] == ["j00", "j01"]


def test_a_policy_is_tried_on_another_model_only_if_its_joints_turn_alike(tmp_path, policy):
    (tmp_path / "same.urdf").write_text(urdf())
    (tmp_path / "flipped.urdf").write_text(urdf(signs=(-1, 1, 1) * 4))
    tried = policy.on(tmp_path / "same.urdf").robot
    assert tried.mass == pytest.approx(12.8) and tried.kp == policy.robot.kp
    with pytest.raises(UserError, match="other axes"):
        policy.on(tmp_path / "flipped.urdf")


def test_defaults_follow_the_robot():
    stoch, mule = make_config("configs/stoch3.py"), make_config("configs/mule.py")
    assert read_robot(stoch.robot).mass == pytest.approx(25.24, abs=0.01)
    assert (read_robot(mule.robot).kp, read_robot(mule.robot).kd) == (220, 3)
    assert stoch.commands.default.body_height == pytest.approx(0.3 * 0.597 / 0.426, abs=1e-3)
    assert stoch.commands.default.stance_width == pytest.approx(0.46, abs=0.01)
    assert make_config("configs/stoch3.py", **{"robot.torque_limits": 40}).terrain.max_step < stoch.terrain.max_step


def test_a_policy_keeps_its_motors_on_another_model(tmp_path, policy):
    (tmp_path / "dog.urdf").write_text(urdf())
    trained = policy.on(actuator=NET)
    assert trained.on(tmp_path / "dog.urdf").robot.net is trained.robot.net
    assert trained.on(tmp_path / "dog.urdf", "pd").robot.net is None


def test_fine_tuning_a_robot_whose_joints_turn_otherwise_is_refused(tmp_path, capsys):
    (tmp_path / "dog.urdf").write_text(urdf(signs=(1, -1, -1) * 4))
    flags = [f"--workdir={tmp_path / 'run'}", f"--config.robot.file={tmp_path / 'dog.urdf'}", "--init_from=go1"]
    assert "other axes" in refused(capsys, flags)


@pytest.mark.parametrize("name", ["go2", "stoch3", "mule"])
def test_the_bundled_robots_turn_as_a_go1_does(robot, name):
    assert read_robot(make_config(f"configs/{name}.py").robot).turns_as(robot)


def test_knees_override_the_pose_that_a_file_states(tmp_path):
    written = read(tmp_path, urdf(knee=(-2.7, 2.7)))[0].xml
    knees, feet = standing(read(tmp_path, written, "robot.xml", knees="forward")[0])
    assert (knees[:, 0] > feet[:, 0]).all()
    with pytest.raises(UserError, match="not both"):
        read(tmp_path, written, "robot.xml", knees="forward", default_pose=(0, 0.7, -1.4))


def test_overriding_a_figure_keeps_what_else_a_runs_robot_states(tmp_path):
    saved = read(tmp_path, urdf(), actuator=NET, mirror_signs=(1, 1, 1))[0]
    robot = read(tmp_path, saved.xml, "robot.xml", foot_radius=0.025)[0]
    assert robot.foot_radius == 0.025 and robot.mirror_signs == saved.mirror_signs
    np.testing.assert_allclose(robot.net.w2, saved.net.w2, atol=1e-6)


def test_the_pose_is_the_turn_nearest_zero(tmp_path):
    wide = re.sub(r'lower="\S+" upper="\S+"', 'lower="-10" upper="10"', urdf())
    np.testing.assert_allclose(read(tmp_path, wide)[0].default_pose, read(tmp_path, urdf())[0].default_pose, atol=1e-3)


def test_hips_may_be_wider_than_long(tmp_path):
    robot, _ = read(tmp_path, re.sub(r'xyz="(-?)0.2 (-?)0.05 0"', r'xyz="\g<1>0.08 \g<2>0.1 0"', urdf()))
    assert robot.joint_names[0] == "j00" and robot.link_offsets[0, 0, 1] == pytest.approx(-0.1)


def test_limits_that_a_urdf_half_states(tmp_path):
    robot, notes = read(tmp_path, urdf(effort=-1).replace(' upper="-0.6"', ""))
    assert robot.joint_limits[2].tolist() == pytest.approx([-2.7, 0]) and robot.torque_limits.min() > 20
    assert "N·m (assumed)" in notes and "Warning" not in notes
    assert "torque_limits looks like a placeholder" in read(tmp_path, urdf(effort=1000))[1]


def test_light_calves_get_substeps_and_gains_that_work(tmp_path):
    heavy = urdf(calf=0.01, effort=900).replace('value="6"', 'value="150"')
    robot, _ = read(tmp_path, heavy, armature=1e-3)
    assert 2 < make_config(**{"robot.file": tmp_path / "dog.urdf", "robot.armature": 1e-3}).sim.substeps <= 10
    assert robot.kp > 0


@pytest.mark.parametrize(
    ("angles", "signs"), [("0 0 0 " * 4, [-1] * 4), ("0 0.8 -1.5 " * 2 + "0 -1.5 -1.3 " * 2, [-1] * 4)]
)
def test_a_keyframe_shows_the_knees_by_their_bend(tmp_path, angles, signs):
    text = re.sub(r'qpos="[^"]*"', f'qpos="0 0 0.3 1 0 0 0 {angles} 0"', mjcf('<motor joint="{}"/>'))
    assert np.sign(read(tmp_path, text, "dog.xml")[0].default_pose[2::3]).tolist() == signs


def test_a_root_that_is_upside_down_is_righted(tmp_path):
    plain = mjcf('<motor joint="{}"/>')
    turned = plain.replace('euler="0 0 180"><freejoint/>', 'euler="180 0 0"><freejoint/><frame euler="180 0 0">')
    robot, notes = read(tmp_path, turned.replace("</body></worldbody>", "</frame></body></worldbody>"), "dog.xml")
    np.testing.assert_allclose(robot.default_pose, read(tmp_path, plain, "dog.xml")[0].default_pose, atol=1e-3)
    assert robot.joint_names[0] == "a0" and "upside down" in notes


def test_a_thigh_joint_below_the_hip_raises_the_body(tmp_path):
    low, _ = read(tmp_path, re.sub(r'xyz="0 (-?0.08) 0"', r'xyz="0 \1 -0.14"', urdf()))
    height = make_config(**{"robot.file": tmp_path / "dog.urdf"}).commands.default.body_height
    assert low.spawn_height() == pytest.approx(read(tmp_path, urdf())[0].spawn_height() + 0.14, abs=2e-3)
    assert height == pytest.approx(0.3 * 0.45 / 0.426 + 0.14, abs=1e-3)


def test_a_trunk_that_lost_its_mesh_is_assumed(tmp_path):
    robot, notes = read(tmp_path, urdf().replace("0.3 0.2 0.1", "0.3 0.2 0.01"))
    assert robot.trunk_half_size[2] == pytest.approx(0.06, abs=1e-3) and "half sizes (assumed)" in notes


def test_forward_is_heeded_in_our_own_layout(tmp_path):
    assert (
        read(tmp_path, read(tmp_path, urdf(knee=(-2.7, 2.7)))[0].xml, "robot.xml", forward="-x", knees="forward")[
            0
        ].joint_names[0]
        == "j30"
    )
    with pytest.raises(UserError, match="sideways"):
        read(tmp_path, (ROOT / "robots/go1/robot.xml").read_text(), "robot.xml", forward="+y")


def with_meshes(folder, suffix):
    """In a package. Its thighs taper from 5 cm to 12 mm, its calves end in the foot, and its trunk has a head."""
    (folder / "dog/meshes").mkdir(parents=True)
    (folder / "dog/urdf").mkdir()
    corners = np.mgrid[-1:2:2, -1:2:2].reshape(2, -1).T

    def taper(*rings):
        return trimesh.convex.convex_hull(np.vstack([np.column_stack([r * corners, [z] * 4]) for r, z in rings]))

    solids = {
        "1": taper((0.05, 0.03), (0.012, -0.2)),
        "0": taper((0.01, 0), (0.025, -0.28)),
        "2": taper((0.02, -0.02), (0.02, 0.02)),
    }
    solids["body"] = trimesh.creation.box(bounds=[(-0.2, -0.07, -0.05), (0.36, 0.07, 0.05)])
    for name, solid in solids.items():
        solid.export(folder / f"dog/meshes/{name}.{suffix[:3]}", **{"file_type": suffix})
        solid.export(folder / f"dog/meshes/{name}_look.dae")
    links = re.split(r'(?=<link name=")', urdf())
    names = [re.match(r'<link name="(?:part\d)?(\w+)|', link)[1] for link in links]
    return "".join(
        x.replace("part.stl", f"{n}.{suffix[:3]}").replace("part.dae", f"{n}_look.dae")
        for n, x in zip(names, links, strict=True)
    )


@pytest.mark.parametrize("suffix", ["stl", "stl_ascii", "obj", "dae"])
def test_the_files_shapes_are_scored_and_its_meshes_shown(tmp_path, suffix):
    robot, notes = read(tmp_path / "dog/urdf", with_meshes(tmp_path, suffix))
    assert "Meshes" not in notes and robot.knee_radius == pytest.approx(0.012, abs=1e-3) and robot.meshes
    assert max(x + radius for x, _, _, radius in robot.bumpers) == pytest.approx(0.36, abs=1e-3)
    model = reference_scene(robot, Course(), 1).compile()
    data = mujoco.MjData(model)
    data.qpos[2], data.qpos[7:] = robot.spawn_height() - 0.002, robot.default_pose
    mujoco.mj_forward(model, data)
    assert {model.geom(pair[1]).name[3:] for pair in data.contact.geom} == {"foot"}
    assert mujoco.mj_ray(model, data, [1, 0, data.qpos[2]], [-1, 0, 0], None, 1, -1, None) == pytest.approx(
        0.64, abs=1e-3
    )


def test_a_flat_mesh_is_left_out(tmp_path):
    text = with_meshes(tmp_path, "stl")
    trimesh.Trimesh([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], [(0, 1, 2), (1, 3, 2)]).export(
        tmp_path / "dog/meshes/body.stl"
    )
    assert "Meshes: 1 that" in read(tmp_path / "dog/urdf", text)[1]


def test_a_run_is_filmed_with_its_meshes_after_they_have_moved(tmp_path):
    (tmp_path / "dog.urdf").write_text(with_meshes(tmp_path, "stl"))
    train(tmp_path / "run", 1, **{"robot.file": tmp_path / "dog.urdf"})
    shutil.rmtree(tmp_path / "dog")
    policy = api.load_policy(tmp_path / "run")
    assert (
        policy.robot.meshes and api.videos(policy, tmp_path, "trot", "flat", size=(320, 180))[0].stat().st_size > 2000
    )


def test_looking_prints_the_figures_even_before_a_refusal(tmp_path, capsys):
    flags = [f"--config.robot.file={tmp_path / 'dog.urdf'}", f"--look={tmp_path / 'dog.png'}"]
    for effort, status in ((2, 2), (30, 0)):
        (tmp_path / "dog.urdf").write_text(urdf(effort=effort))
        assert cli.train(flags) == status and (tmp_path / "dog.png").exists() == (status == 0)
        assert f"robot.torque_limits: {effort}" in capsys.readouterr().err
