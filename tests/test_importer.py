"""Robot files as users have them. Each is written here from one set of figures."""

import shutil

import numpy as np
import pytest
from conftest import ITERATION, ROOT, logged_steps, make_config, refused, train
from hypothesis import given, settings
from hypothesis import strategies as st

from mjx_loco import api
from mjx_loco.errors import UserError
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
    (folder / name).write_text(text, encoding="utf-8")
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
    [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n"), lambda t: "\n" + t, lambda t: t.replace('"', "'")],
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


@pytest.mark.parametrize("name", ["stoch3", "mule"])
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
    robot = read(tmp_path, saved.xml, "robot.xml", kp=25)[0]
    assert robot.kp == 25 and robot.mirror_signs == saved.mirror_signs
    np.testing.assert_allclose(robot.net.w2, saved.net.w2, atol=1e-6)
