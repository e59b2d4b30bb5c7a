import runpy

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import KINDS, ROOT, make_config

from mjx_loco.interface import Tally
from mjx_loco.sim import scene
from mjx_loco.task import speeds
from mjx_loco.task.curriculum import TerrainCurriculum
from mjx_loco.task.env import Env

COUNT, FLAT = 256, 0
STILL = np.zeros((COUNT, 14), np.float32)


class Fleet:
    def __init__(self, robot, **overrides):
        self.env = Env(make_config(**overrides), robot)
        self.params = self.env.params()
        self.reset = jax.jit(jax.vmap(self.env.reset, (None, 0)))
        self.first, self.observation = self.reset(self.params, jax.random.split(jax.random.PRNGKey(0), COUNT))

    def step(self, state, action=STILL):
        return self.env.step_all(self.params, state, action[:, : len(self.env.layout.action)])


@pytest.fixture(scope="module")
def fleet(robot):
    """Noise-free robots on every level, told to stand."""
    quiet = {f"noise.{name}": 0 for name in ("gyro", "gravity", "joint_pos", "joint_vel")}
    return Fleet(
        robot,
        **quiet,
        **{
            "terrain.start_level": 9,
            "terrain.share.fractal": 0.1,
            "control.prior": 0,
            "commands.stand_share": 1,
            "randomization.push": 0,
        },
    )


@pytest.fixture(scope="module")
def walking(robot):
    return Fleet(robot, **{"terrain.start_level": 9, "terrain.demotion": 0.5, "terrain.gait_demotion": 1})


def with_episode(state, **changes):
    return state.replace(episode=state.episode.replace(**changes))


def test_every_spawn_is_clear_of_the_ground_and_stands(fleet, robot):
    state = fleet.first
    assert set(state.level.kind.tolist()) == set(range(len(KINDS)))
    place = jax.jit(jax.vmap(lambda tile, qpos: scene.place_contacts(robot, fleet.env.terrain, tile, qpos)))
    _, bumps = place(state.episode.route.tile, state.episode.physics.qpos)
    assert not bumps.legs.any() and bumps.trunk_gap.min() > 0
    assert state.feet.z[state.level.kind != fleet.env.terrain.names.index("fractal")].min() > robot.foot_radius
    for _ in range(50):
        state, _, outcome, _ = fleet.step(state)
        assert not outcome.terminated.any()
    assert state.episode.physics.qpos[:, 2].min() > 0.17


def test_observations_have_the_layouts_sizes(fleet):
    for name in ("actor", "critic", "estimator_target"):
        chex.assert_shape(getattr(fleet.observation, name), (COUNT, len(getattr(fleet.env.layout, name))))


def test_the_pure_step_equals_the_host_loop(walking):
    action = np.random.default_rng(0).normal(size=(COUNT, len(walking.env.layout.action))).astype(np.float32)
    pure = jax.jit(jax.vmap(walking.env.step, (None, 0, 0)))(walking.params, walking.first, action)
    chex.assert_trees_all_close(pure[1:3], walking.step(walking.first, action)[1:3], atol=1e-3)


def test_a_nan_resets_that_robot_alone_and_is_counted(fleet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    physics = fleet.first.episode.physics
    state, observation, outcome, metrics = fleet.step(
        with_episode(fleet.first, physics=physics._replace(qvel=physics.qvel.at[3, 8].set(jnp.nan)))
    )
    chex.assert_tree_all_finite((state, observation, outcome, metrics))
    assert np.flatnonzero(outcome.terminated).tolist() == np.flatnonzero(observation.first).tolist() == [3]
    assert metrics["step"].total[:, fleet.env.reporter.labels["step"].index("diverged")].sum() == 1
    assert not list(tmp_path.iterdir())


def test_a_time_out_shows_its_last_state_then_resets_everything(walking):
    state = walking.first
    for _ in range(3):
        state, *_ = walking.step(state, STILL + 0.1)
    late = with_episode(state, progress=state.episode.progress._replace(time=jnp.full(COUNT, 1e3)))
    last, observation, outcome, _ = walking.step(late)
    assert outcome.truncated.all() and not outcome.terminated.any() and not observation.first.any()
    np.testing.assert_array_equal(observation.critic, walking.step(state)[1].critic)

    fresh, observation, outcome, _ = walking.step(last)
    assert observation.first.all() and not outcome.valid.any() and not outcome.reward.any()
    controller = fresh.controller
    assert not (controller.clock.any() or controller.last_target.any() or controller.history[:, 1:].any())
    assert (fresh.episode.targets == walking.env.robot.default_pose).all()
    assert (fresh.episode.physics.qpos[:, 0] != walking.first.episode.physics.qpos[:, 0]).all()


def test_a_fall_ends_the_episode_and_the_next_step_resets(fleet):
    physics = fleet.first.episode.physics
    upside_down = physics._replace(qpos=physics.qpos.at[5, 3:7].set([0, 1, 0, 0]))
    state, _, outcome, _ = fleet.step(with_episode(fleet.first, physics=upside_down))
    assert np.flatnonzero(outcome.terminated).tolist() == [5] and outcome.valid.all()
    _, observation, outcome, _ = fleet.step(state)
    assert np.flatnonzero(observation.first).tolist() == np.flatnonzero(~outcome.valid).tolist() == [5]
    assert not outcome.terminated.any()


def test_wild_actions_on_the_hardest_terrain_stay_finite():
    finite, falls, _ = runpy.run_path(str(ROOT / "benchmarks/stress.py"))["stress"]("mujoco", 5e4)
    assert finite and falls > 100


def test_privileged_values_do_not_reach_the_actor(fleet):
    # In free fall, where they cannot change the motion either.
    physics, material = fleet.first.episode.physics, fleet.first.episode.material
    falling = with_episode(fleet.first, physics=physics._replace(qpos=physics.qpos.at[:, 2].add(2)))
    elsewhere = falling.episode.physics._replace(
        qpos=physics.qpos.at[:, 2].add(3), qvel=physics.qvel.at[:, :2].set(0.5)
    )
    changed = with_episode(falling, physics=elsewhere, material=material.replace(friction=material.friction + 0.3))
    a, b = fleet.step(falling)[1], fleet.step(changed)[1]
    np.testing.assert_allclose(a.actor, b.actor, atol=1e-5)
    assert (jnp.abs(a.critic - b.critic).max(axis=1) > 1).all()


@pytest.mark.parametrize("gait", ["trot", "walk"])
def test_the_mirror_maps_match_a_mirrored_world(robot, gait):
    fleet = Fleet(
        robot,
        source="examples/walk.py",
        **{f"noise.{name}": 0 for name in ("gyro", "gravity", "joint_pos", "joint_vel")},
    )
    env, joints, rng = fleet.env, robot.joint_mirror, np.random.default_rng(0)
    index = np.flatnonzero(
        (fleet.first.level.kind == env.terrain.names.index("stairs_up")) & (fleet.first.command.moving == 1)
    )[0]
    state = jax.tree.map(lambda x: x[index], fleet.first)
    episode, controller = state.episode, env.controller.initial_state()._replace(clock=jnp.float32(0.1))
    quat = np.array([0.98, 0.1, -0.1, 0.14]) / np.linalg.norm([0.98, 0.1, -0.1, 0.14])
    physics = episode.physics._replace(
        qpos=episode.physics.qpos.at[:7].set([0.83, 0.03, 0.4, *quat]), qvel=jnp.array(rng.normal(size=18))
    )
    command = env.with_command(state, gait, vx=0.3, vy=0.2).episode.sample.command
    episode = episode.replace(
        physics=physics,
        mean_error=jnp.arange(3.0),
        foot_force=jnp.arange(4.0) * 10,
        sample=episode.sample._replace(command=command),
    )
    qpos, qvel, flip = physics.qpos, physics.qvel, np.array([1, -1, 1])
    mirrored = episode.replace(
        physics=physics._replace(
            qpos=jnp.hstack(
                [
                    qpos[:3] * flip,
                    qpos[3],
                    -qpos[4:7] * flip,
                    robot.default_pose + joints(qpos[7:] - robot.default_pose),
                ]
            ),
            qvel=jnp.hstack([qvel[:3] * flip, -qvel[3:6] * flip, joints(qvel[6:])]),
        ),
        route=episode.route._replace(heading=-episode.route.heading),
        material=episode.material.replace(com_shift=episode.material.com_shift * flip),
        motors=episode.motors.replace(offset=joints(episode.motors.offset)),
        mean_error=episode.mean_error * np.array([1, -1, -1]),
        foot_force=episode.foot_force[np.array([1, 0, 3, 2])],
        sample=episode.sample._replace(command=command._replace(vy=-0.2)),
    )

    @jax.jit
    def observe(episode, controller):
        measured = env._measure(episode)
        return env._observe(fleet.params, (state.key, state.key), state.level, episode, controller, measured)[1]

    seen, other = observe(episode, controller), observe(mirrored, controller._replace(clock=jnp.float32(0.6)))
    for name in ("actor", "critic", "estimator_target"):
        np.testing.assert_allclose(getattr(env.layout, name)(getattr(seen, name)), getattr(other, name), atol=1e-4)


def test_commands_are_redrawn_within_an_episode(walking):
    due = with_episode(
        walking.first, progress=walking.first.episode.progress._replace(command_age=jnp.full(COUNT, 99.0))
    )
    state, observation, *_ = walking.step(due)
    assert not observation.first.any()
    assert np.mean(state.episode.sample.command.vx != walking.first.episode.sample.command.vx) > 0.9
    assert np.mean((state.episode.sample.gait != walking.first.episode.sample.gait)[state.level.kind == FLAT]) > 0.5


def test_slopes_have_friction_that_allows_them(walking):
    episode = walking.first.episode
    grade = walking.env.curriculum.grade(episode.route.tile)
    assert grade.max() > 0.5
    assert (episode.material.friction >= grade + 0.15).all()


def test_levels_follow_crossing_in_gait_and_falling_behind(walking):
    state = walking.first.replace(level=walking.first.level._replace(level=jnp.full(COUNT, 4.0)))
    physics, progress, rough = state.episode.physics, state.episode.progress, state.level.kind != FLAT
    across = physics._replace(qpos=physics.qpos.at[:, 0].set(20).at[:, 2].set(5))

    def levels(physics, **values):
        changed = progress._replace(**{name: jnp.full(COUNT, value) for name, value in values.items()})
        return set(walking.step(with_episode(state, physics=physics, progress=changed))[0].level.level[rough].tolist())

    assert levels(across, time=5.0, gait_match=4.8) == {5}
    assert levels(across, time=5.0, gait_match=2.5) == levels(physics, time=5.0, lag=3.0) == {3.5}
    assert levels(physics, time=5.0) == {4}


def test_speed_limits_widen_only_where_tracked(config):
    limits = jnp.array([[1.0, 1.0], [3.0, 1.0]])
    widened = speeds.Limits(config.commands).widened(
        limits, Tally(jnp.array([[90, 30], [90, 0]]), jnp.array([[100, 100], [100, 0]]))
    )
    np.testing.assert_allclose(widened, [[1.015, 1], [3, 1]])


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_flat_share(share):
    curriculum = TerrainCurriculum(make_config(**{"terrain.flat_share": share}), 1.0)
    levels = jax.vmap(curriculum.initial_level)(jax.random.split(jax.random.PRNGKey(0), 4000))
    assert np.mean(levels.kind == FLAT) == pytest.approx(share, abs=0.03)


def test_those_told_a_gait_lose_less_of_a_level_and_meet_no_overhang():
    config = make_config(**{"terrain.demotion": 0.2, "terrain.gait_demotion": 0.5})
    curriculum, key = TerrainCurriculum(config, 1.0), jax.random.PRNGKey(0)
    start = jax.vmap(curriculum.initial_level)(jax.random.split(key, 2000))._replace(level=jnp.full(2000, 4.0))
    free, flat = start.gait == len(config.commands.gaits), start.kind == FLAT
    nosed = start.kind == curriculum.terrain.names.index("stairs_nosed")
    assert nosed.any() and free[nosed].all()
    fallen, stuck = (curriculum.update_level(key, start, False, fell, not fell).level for fell in (True, False))
    np.testing.assert_allclose(fallen, np.select([flat, free], [2, 3], 3.5))
    np.testing.assert_allclose(stuck[~flat], np.where(free, 3.8, 3.9)[~flat])
