"""Cloning two teachers into one policy with a skill command."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import TINY, digests, make_config, refused, train, train_flags

from mjx_loco import api, cli
from mjx_loco.evaluate import scorecard
from mjx_loco.importer.reader import read_robot
from mjx_loco.policy.actor import Policy
from mjx_loco.run import teachers
from mjx_loco.run.backup import Backup
from mjx_loco.run.folder import RunFolder, Stored, shipped
from mjx_loco.run.metrics import read_metrics
from mjx_loco.task.controller import Controller
from mjx_loco.task.env import layout
from mjx_loco.task.teaching import TaughtEnv

SOURCE = "configs/go1.py:diffusion"


@pytest.fixture(scope="module")
def cloned(tmp_path_factory):
    return train(tmp_path_factory.mktemp("cloned") / "run", 12, source=SOURCE, checkpoint_seconds=1e6)


@pytest.fixture(scope="module")
def student():
    return api.load_policy(robot="go1:diffusion")


def test_the_loss_falls(cloned):
    losses = [row["diffusion/loss"] for row in read_metrics(cloned.metrics)]
    assert np.isfinite(losses).all() and np.mean(losses[-3:]) < 0.8 * max(losses)


def test_it_resumes_exactly_from_a_backup_without_its_teachers(cloned, tmp_path):
    names = ("walk_these_ways", "dreamwaq")
    copies = [str(shutil.copytree(shipped(f"go1:{name}").path, tmp_path / name)) for name in names]
    config = api.load_config(SOURCE, TINY | {"total_steps": 12 * 128, "diffusion.teachers": copies})

    def stop(row):
        if row["steps"] == 2 * 128:
            raise KeyboardInterrupt

    config.checkpoint_seconds = 0
    with pytest.raises(KeyboardInterrupt):
        api.train(config, tmp_path / "lost", on_metrics=stop)
    Backup(tmp_path / "backup").save(RunFolder(tmp_path / "lost"))
    for path in (*copies, tmp_path / "lost"):
        shutil.rmtree(path)
    config.checkpoint_seconds = 1e6
    api.train(config, tmp_path / "run", backup=tmp_path / "backup")
    assert digests(RunFolder(tmp_path / "run")) == digests(cloned)


def test_the_label_is_the_teachers_own_export_mixed_by_the_skill():
    config = make_config(SOURCE, **TINY, **{"randomization.joint_offset": 0.0})
    robot = read_robot(config.robot)
    env = TaughtEnv(config, robot, [each.teacher for each in teachers.found(Stored(config, robot, {}))])
    params, keys = env.params(), jax.random.split(jax.random.PRNGKey(0), 64)

    def lagging(key):
        state, seen = env.reset(params, key)
        state = state.replace(episode=state.episode.replace(mean_error=jnp.array([-0.15, 0, 0])))
        return env._labelled(params, state, seen, env._initial_states())

    state, seen = jax.jit(jax.vmap(lagging))(keys)
    sensors = jax.vmap(lambda episode: env.sensors(episode, env.controller))(state.episode)
    advice = []
    for name in config.diffusion.teachers:
        policy = api.load_policy(robot=name)
        told = {name: getattr(state.command, name) for name in policy.names if name in env.controller.command_names}
        advice.append(policy(**sensors, command=policy.command(**told), state=np.zeros((64, policy.state_size)))[0])
    skill = np.asarray(state.command.skill)[:, None]
    assert (skill == 0).any() and (skill == 1).any() and (skill % 1 > 0).any()
    skill = np.minimum(skill + 2 * skill**2 * (0.15 / 0.25) ** 2, 1)
    label = robot.default_pose + config.control.action_scale * seen.estimator_target
    np.testing.assert_allclose(label, (1 - skill) * advice[0] + skill * advice[1], atol=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_the_sampler_ends_on_the_prediction(robot, steps):
    config = make_config(SOURCE, **{"diffusion.steps": steps})
    sizes = layout(config, Controller(config, robot))
    policy = jax.jit(lambda key: Policy.create(config, sizes, key))(jax.random.PRNGKey(0))
    actor = jax.tree.map(jnp.zeros_like, policy.actor)
    actor.head.bias[...] += np.arange(12.0)
    x = jnp.ones((1, len(sizes.actor)))
    np.testing.assert_allclose(actor(jnp.zeros(0), x, None)[0][0], np.arange(12), atol=1e-5)
    assert actor.loss(x, jnp.arange(12.0)[None] + 2, jax.random.PRNGKey(0)).item() == pytest.approx(4)


def test_each_end_is_judged_on_what_its_teacher_obeys(student):
    first, second = student.ends()
    assert first.gaits == ["trot", "pace", "bound", "hop"] and second.gaits == [None]
    assert {key[2] for key, _ in scorecard.cells(second) if key[1] == "tracking"} == {"vx", "vy", "yaw_rate"}
    assert second.command(vx=0.5)[student.names.index("skill")] == 1 and second.suffix == "_skill-1"


def test_the_shipped_student_paces_at_one_end_and_climbs_at_the_other(student):
    first, second = student.ends()
    assert api.trial(first, "flat", "pace", trials=2)["gaits"]["pace"]["in_gait"]["count"] == 2
    climbed = [api.trial(end, "stairs_up", end.gaits[0], trials=2)["gaits"].popitem()[1] for end in (first, second)]
    assert [cell["finished"]["count"] for cell in climbed] == [0, 2]


def test_it_fine_tunes_only_from_its_own_kind(cloned, tmp_path, capsys):
    assert train(tmp_path / "more", 1, cloned.path, SOURCE).document()["init_from"]["steps"] == 12 * 128
    assert "config.algorithm" in refused(capsys, [*train_flags(tmp_path / "ppo"), f"--init_from={cloned.path}"])


@pytest.mark.parametrize(
    ("names", "cause"),
    [("go1,go2", "was made for"), ("go1", "2 names"), ("go1,nothing", "No policy is shipped"), ("go1,FILE", "a file")],
)
def test_bad_teachers_are_refused(tmp_path, capsys, exported, names, cause):
    flags = train_flags(tmp_path / "run", **{"diffusion.teachers": names.replace("FILE", str(exported))})
    assert cause in refused(capsys, [f"--config={SOURCE}", *flags])
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--robot=go1", "--skill=1"], "takes no skill"),
        (["--robot=go1:diffusion", "--skill=nan"], "from 0 to 1"),
        (["--robot=go1:diffusion", "--skill=1", "--export=x.onnx"], "--skill goes with"),
    ],
)
def test_a_bad_skill_is_refused(capsys, flags, cause):
    assert cause in refused(capsys, flags, cli.evaluate)
