"""What a researcher adds from a file of their own, and the environment as outside learners use it."""

import re

import numpy as np
import pytest
from conftest import ROOT, digests, refused, train
from PIL import Image

from mjx_loco import api, cli, extend
from mjx_loco.errors import UserError
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.trials import Conditions
from mjx_loco.gym import VectorEnv
from mjx_loco.run.metrics import read_metrics
from mjx_loco.sim.height_map import HeightMap
from mjx_loco.sim.terrain import Terrain, Tile

OWN = ROOT / "examples/own_parts.py"


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("own") / "run", 2, source=OWN, **{"terrain.share.ridges": 0.9})


def test_own_parts_train_resume_and_fine_tune(own_run, tmp_path):
    row = read_metrics(own_run.metrics)[-1]
    assert row["reward/splay"] < 0 and "level/ridges" in row and row["ppo/estimator_loss"] > 0
    train(tmp_path / "run", 1, source=OWN, **{"terrain.share.ridges": 0.9})
    assert digests(train(tmp_path / "run", 2, source=OWN, **{"terrain.share.ridges": 0.9})) == digests(own_run)
    assert train(tmp_path / "tuned", 1, own_run.path, OWN, **{"terrain.share.ridges": 0.9}).document()["init_from"]


def test_their_export_opens_without_the_code_and_scores_with_it(own_run, tmp_path, capsys):
    file, crossing = (
        tmp_path / "own.onnx",
        ["--scorecard", "--terrain=flat", "--gait=trot", "--trials=1", f"--out={tmp_path}"],
    )
    assert cli.evaluate([f"--workdir={own_run.path}", f"--config={OWN}", f"--export={file}"]) == 0
    assert api.load_policy(file).input_sizes["joint_torque"] == 12
    assert "observation 'joint_torque', which 'own_parts.py' defined" in refused(
        capsys, [f"--policy={file}", *crossing], cli.evaluate
    )
    assert cli.evaluate([f"--policy={file}", f"--config={OWN}", *crossing]) == 0
    assert "which 'own_parts.py' defined" in refused(capsys, [f"--workdir={own_run.path}"])


def test_a_run_needs_no_code_that_only_its_training_used(tmp_path, capsys):
    marker = tmp_path / "ran"
    lines = [
        line
        for line in OWN.read_text().splitlines()
        if not ("config = extend" in line and ("Squashed" in line or "joint_torque" in line))
    ]
    (tmp_path / "mine.py").write_text("\n".join([*lines, f"open({str(marker)!r}, 'w').close()"]))
    run = train(tmp_path / "run", 1, source=tmp_path / "mine.py")
    marker.unlink()
    assert api.trial(api.load_policy(api.export(api.load_policy(run.path), tmp_path / "p.onnx")), "flat", "trot", 1)
    assert "which 'mine.py' defined" in refused(capsys, [f"--workdir={run.path}"]) and not marker.exists()
    assert "splay" not in api.load_config().registry.rewards


def test_a_walk_trains_and_leaves_shipped_policies_alone(tmp_path):
    policy = api.load_policy(train(tmp_path / "run", 1, source="examples/walk.py").path)
    assert policy.description["duties"]["walk"] == 0.75 and "walk" in policy.patterns
    assert "walk" not in api.load_policy(robot="go1").gaits


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda config: extend.reward(config, lambda s: 0, -1), "name of its own"),
        (lambda config: extend.gait(config, "amble", (0.1, 0.6, 0.6, 0.1)), "same offsets"),
        (lambda config: extend.gait(config, "limp", (0, 0.5, 0.2)), "four offsets"),
        (lambda config: extend.observation(config, np.sum, None, "lidar"), "no source 'lidar'"),
        (lambda config: config.ppo.trace, "is now config.ppo.gae_lambda"),
    ],
)
def test_a_bad_addition_is_refused(add, cause):
    with pytest.raises(UserError, match=cause):
        add(api.load_config())


def ledge():
    """128 × 128 samples, as seen from above: level, then 10 cm up from column 40, with a ramp along the top rows."""
    heights = np.zeros((128, 128))
    heights[:, 40:] = 0.1
    heights[:8] = np.linspace(0, 0.2, 128)
    return heights


def test_a_height_map_keeps_its_steps_sharp_and_its_ramps_smooth(tmp_path):
    np.save(tmp_path / "map.npy", ledge() + 7)
    Image.fromarray(np.uint16(ledge() / 0.2 * 65535)).save(tmp_path / "deep.png")
    Image.fromarray(np.uint8(ledge() / 0.2 * 255 + 0.5)).convert("RGB").save(tmp_path / "colour.png")
    heights = HeightMap.load(tmp_path / "map.npy", 0.05, 1)
    for name in ("deep.png", "colour.png"):
        np.testing.assert_allclose(HeightMap.load(tmp_path / name, 0.05, 0.2).heights, heights.heights, atol=5e-4)
    terrain, tile, x = Terrain({"map": heights.kind(1)}, 64), Tile(0, 0.05, 1.0, 0.0), np.linspace(1, 3, 401)
    np.testing.assert_allclose(
        terrain.height(tile, np.array([1.999, 2.001, -2.001]), np.ones(3)), [0, 0.1, 0.1], atol=1e-6
    )
    np.testing.assert_allclose(np.diff(terrain.height(tile, x, 0 * x + 6.3)), 0.2 / 127 / 10, atol=1e-5)


def test_a_run_on_a_height_map_outlives_the_file(tmp_path):
    np.save(tmp_path / "map.npy", ledge())
    options = {"terrain.map.file": tmp_path / "map.npy", "terrain.map.share": 1}
    whole = train(tmp_path / "whole", 2, **options)
    train(tmp_path / "run", 1, **options)
    (tmp_path / "map.npy").unlink()
    assert digests(train(tmp_path / "run", 2)) == digests(whole) and "level/map" in read_metrics(whole.metrics)[0]


SCENE = """<mujoco><asset><mesh name="ramp" vertex="0 -2 0 0 2 0 1 -2 0 1 2 0 1 -2 0.1 1 2 0.1"/></asset><worldbody>
    <geom type="plane" size="0 0 1"/><body pos="1 0 0"><geom type="mesh" mesh="ramp"/>
    <geom type="box" pos="2.5 0 0.05" size="1.5 2 0.05"/></body></worldbody></mujoco>"""


@pytest.mark.parametrize("name", ["map.npy", "scene.xml"])
def test_own_terrain_is_scored_and_filmed(policy, tmp_path, name):
    np.save(tmp_path / "map.npy", ledge())
    (tmp_path / "scene.xml").write_text(SCENE)
    assert api.trial(policy, tmp_path / name, "trot", trials=2)["gaits"]["trot"]["finished"]["count"] == 2
    assert (
        api.trial(policy, tmp_path / "map.npy", "trot", trials=1, height=6)["gaits"]["trot"]["finished"]["count"] == 0
    )
    assert (
        api.videos(policy, tmp_path, "trot", tmp_path / name, size=(320, 180))[0].name
        == f"trot_{name.split('.')[0]}.mp4"
    )


def test_any_crossing_can_be_asked_by_flag(exported, tmp_path, capsys):
    asked = [
        "--terrain=stairs_down",
        "--height=0.1",
        "--tread=0.35",
        "--direction=backward",
        "--speed=0.4",
        "--payload=2",
    ]
    assert (
        cli.evaluate([f"--policy={exported}", "--scorecard", "--gait=trot", "--trials=2", f"--out={tmp_path}", *asked])
        == 0
    )
    assert (
        capsys.readouterr().out.splitlines()[-1].split()[:2] == ["trot", "2"]
        and len(list(tmp_path.glob("trial_*.json"))) == 1
    )
    assert "takes" in refused(
        capsys, [f"--policy={exported}", "--terrain=flat", "--direction=left", "--speed=2"], cli.evaluate
    )


def test_a_crossing_sets_the_course_the_heading_and_the_load(policy):
    asked = Crossing("stairs_up", 0.18, tread=0.27, direction="left", speed=0.3, payload=2)
    trial = asked.trial(policy, "trot", asked.course(tread=0.3), Conditions())
    assert (trial.course.size, trial.course.tread, trial.conditions.payload) == (0.18, 0.27, 2)
    np.testing.assert_allclose(
        [*trial.commands[0, :2], trial.heading, trial.conditions.start[2]], [0, 0.3, -np.pi / 2, -np.pi / 2]
    )


def test_the_page_about_the_environment_runs():
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/environment.md").read_text()):
        exec(code, names)
    assert (names["states"].episode.sample.command.vx == 0.5).all() and names["reward"].shape == (64,)


def test_the_vector_environment_keeps_gymnasiums_rules():
    env = VectorEnv(api.load_config(overrides={"num_envs": 16, "episode_seconds": 0.19}))
    first, info = env.reset(seed=1)
    assert first in env.observation_space and info["critic"].shape[0] == 16
    np.testing.assert_array_equal(first, env.reset(seed=1)[0])
    env.set_command("pace", vx=np.linspace(0, 0.3, 16))
    steps = [env.step(np.zeros(env.action_space.shape)) for _ in range(20)]
    np.testing.assert_allclose(steps[8][0][:, 0], np.linspace(0, 0.3, 16), atol=1e-6)
    ended = [truncated.all() for _, _, _, truncated, _ in steps].index(True)
    assert ended == 9 and steps[ended][1].all() and not steps[ended + 1][1].any() and not steps[ended + 1][3].any()


def test_seeds_share_a_band_and_equal_names_stay_apart(original, tmp_path):
    other = train(tmp_path / "b/go1", 2, seed=1)
    third = train(tmp_path / "c/go1", 1, **{"rewards.weight.torque": -1e-3})
    axes = api.learning_curves(original.path, other.path, third.path).axes[1]
    assert [text.get_text()[-7:] for text in axes.get_legend().get_texts()] == ["2 seeds", "c/go1"]
