"""The environment: pure `reset` and `step` functions for one robot, to be used under `jit` and `vmap`."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.errors import check_names
from mjx_loco.interface import Layout, Metrics, Observation, Outcome, Transition
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.engines import MujocoEngine, Physics
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.simulator import Readings, Setting, Simulator, Stepped
from mjx_loco.sim.spatial import select
from mjx_loco.task import barriers, commands, draw, observations, rewards
from mjx_loco.task.controller import Controller, ControllerState
from mjx_loco.task.curriculum import TerrainCurriculum, TerrainLevel
from mjx_loco.task.episodes import Ending, Episodes
from mjx_loco.task.gait import foot_phases
from mjx_loco.task.metrics import Reporter
from mjx_loco.task.motion import Motion, measure
from mjx_loco.task.sampling import CommandSample
from mjx_loco.task.speeds import CURRICULA
from mjx_loco.task.state import Episode, State, TaskParams

_ERROR_MEMORY = 0.5  # s; a stride's own swings of speed average out over it


class PreStep(NamedTuple):
    """A step before its physics."""

    episode: Episode  # pushed, and with the new targets
    controller: ControllerState  # without its history, which acting leaves alone
    clock_rate: jax.Array

    @property
    def inputs(self) -> tuple[Setting, Physics, jax.Array]:
        """The simulator's."""
        episode = self.episode
        setting = Setting(episode.route.tile, episode.material, episode.motors, episode.targets)
        return setting, episode.physics, episode.motor_past


class Measured(NamedTuple):
    motion: Motion
    safety: jax.Array  # () the barriers' h


class Env:
    """docs/environment.md describes it. `config` is resolved."""

    def __init__(self, config: ConfigDict, robot: Robot) -> None:
        self.config, self.robot = config, robot
        self.curriculum = TerrainCurriculum(config, robot.size.length)
        self.terrain, self.gaits = self.curriculum.terrain, [each.name for each in commands.gaits(config.commands)]
        self.simulator = Simulator(robot, self.terrain, config.engine, config.sim.substeps, config.sim.iterations)
        self.controller = Controller(config, robot)
        self.episodes = Episodes(config, self.simulator, self.curriculum)
        self.speeds = CURRICULA[config.commands.curriculum](config.commands)
        self.reward = rewards.Reward(config)
        self.reporter = Reporter(self.reward, self.curriculum, self.speeds, self.gaits)
        self.on_host = isinstance(self.simulator.engine, MujocoEngine)
        self._stance_x = rewards.stance_places(robot)
        self._before_all = jax.jit(jax.vmap(self._before_physics))
        self._after_all = jax.jit(jax.vmap(self._after_physics, (None, 0, 0, 0)))

    @property
    def layout(self) -> Layout:
        return layout(self.config, self.controller)

    def params(self, speed_limits: Any = None) -> TaskParams:
        """`speed_limits` is (gaits, 2), to start the speed curriculum further on."""
        return TaskParams(self.reward.weights(), self.speeds.initial(speed_limits))

    def adapt(self, params: TaskParams, metrics: Metrics) -> TaskParams:
        """Widens the speed curriculum, given the metrics summed over robots and some steps."""
        return params.replace(frontier=self.speeds.widened(params.frontier, metrics["frontier"]))

    def scheduled(self, params: TaskParams, iterations: jax.Array) -> TaskParams:
        """With the reward's weights for a policy that has trained for so long."""
        return params.replace(weights=self.reward.aged(params.weights, iterations))

    def reset(self, params: TaskParams, key: jax.Array, level: TerrainLevel | None = None) -> tuple[State, Observation]:
        key, level_key, episode_key, noise_key = jax.random.split(key, 4)
        level = level or self.curriculum.initial_level(level_key)
        episode, controller = self.episodes.start(params, episode_key, level), self.controller.initial_state()
        return self._observe(params, (key, noise_key), level, episode, controller, self._measure(episode))

    def step(self, params: TaskParams, state: State, action: jax.Array) -> Transition:
        before = self._before_physics(state, action)
        return self._after_physics(params, state, before, self.simulator.step(*before.inputs))

    def step_all(self, params: TaskParams, states: State, actions: jax.Array) -> Transition:
        """`step` for many robots. If `on_host`, call it outside `jit`."""
        if not self.on_host:
            return jax.vmap(self.step, (None, 0, 0))(params, states, actions)
        before = self._before_all(states, actions)
        return self._after_all(params, states, before, self.simulator.step_on_host(*before.inputs))

    def with_command(self, state: State, gait: str | None = None, **values: Any) -> State:
        """Holds a command until the episode ends, for one robot or many. The next observation shows it."""
        config, old = self.config.commands, state.episode.sample
        check_names("command", values, self.controller.command_names)
        command, index = commands.default_command(config), -1 if "gait" in commands.optional(config) else 0
        if gait:
            check_names("gait", [gait], self.gaits)
            index = self.gaits.index(gait)
            values |= dict(zip(commands.THETA, commands.gait_thetas(config)[index], strict=True))
        sample = CommandSample(command._replace(**values), index % len(self.gaits), jnp.inf, False)  # type: ignore[arg-type]
        sample = jax.tree.map(lambda new, old: jnp.broadcast_to(jnp.asarray(new, old.dtype), old.shape), sample, old)
        return state.replace(episode=state.episode.replace(sample=sample))

    def sensors(self, episode: Episode, controller: Controller) -> dict[str, jax.Array]:
        """The true values of those that a controller reads."""
        body = self._body(episode)
        return {name: observations.value(controller.terms, name, self.robot, body) for name in controller.sensor_sizes}

    def _body(self, episode: Episode) -> observations.Body:
        return observations.Body(self.robot, *episode.physics[:2], episode.torque, episode.foot_force)

    def _before_physics(self, state: State, action: jax.Array) -> PreStep:
        chex.assert_shape(action, (len(self.controller.action_mirror),))
        episode = self.episodes.pushed(state.episode, state.level, jax.random.fold_in(state.key, 5))
        controller, target = self.controller.act(state.controller._replace(history=jnp.zeros(0)), action, state.command)
        episode = episode.replace(targets=jnp.concatenate([target[None], episode.targets[:2]]))
        return PreStep(episode, controller, self.controller.clock_rate(action, state.command))

    def _after_physics(self, params: TaskParams, state: State, before: PreStep, stepped: Stepped) -> Transition:
        key, command_key, level_key, episode_key, noise_key = jax.random.split(state.key, 5)
        level, valid = state.level, state.episode.progress.ended == 0
        diverged = ~(jnp.abs(stepped.physics.qvel) < 1e3).all()  # XLA's max can drop a NaN
        going = valid & ~diverged
        # Resetting before measuring lets the reward and the observation share one measurement.
        fresh = self.episodes.start(params, episode_key, level), self.controller.initial_state()
        episode, controller = select(going, _advanced(state, before, stepped), fresh)
        measured = self._measure(episode)
        step = self._step_for_rewards(state, before, episode, stepped.readings, measured)
        reward, terms = self.reward(step, params.weights, level.kind)

        progress = self.episodes.progressed(episode.progress, step, reward)
        ending = Ending(*(going & flag for flag in self.episodes.ending(level, episode, progress, step)))
        ending = ending._replace(fell=ending.fell | (valid & diverged))
        outcome = Outcome(jnp.where(going, reward, 0), ending.fell, ending.timed_out, valid)
        metrics = self.reporter.tallies(params, state, step, terms, outcome, ending.passed, diverged)

        level = self.curriculum.update_level(
            level_key, level, ending.passed, ending.fell, ending.timed_out & ~ending.passed
        )
        progress = progress._replace(ended=1.0 * (ending.fell | ending.timed_out))
        episode = episode.replace(
            progress=select(going, progress, episode.progress), mean_error=jnp.where(going, step.mean_error, 0)
        )
        episode = self._with_due_command(params, command_key, level, episode)
        return *self._observe(params, (key, noise_key), level, episode, controller, measured), outcome, metrics

    def _with_due_command(self, params: TaskParams, key: jax.Array, level: TerrainLevel, episode: Episode) -> Episode:
        due = episode.progress.command_age > episode.sample.duration
        return episode.replace(
            sample=select(due, self.episodes.draw_command(params, key, level, episode.route), episode.sample),
            progress=episode.progress._replace(command_age=episode.progress.command_age * ~due),
        )

    def _measure(self, episode: Episode) -> Measured:
        physics, tile, command = episode.physics, episode.route.tile, episode.sample.command
        motion = measure(self.robot, self.terrain, tile, physics, command, self.config.rewards.look_ahead)
        joints = physics.qpos[7:], physics.qvel[6:], episode.torque
        return Measured(motion, barriers.safety(self.config.barriers, self.robot, *joints, motion.ground_normal))

    def _step_for_rewards(
        self, state: State, before: PreStep, episode: Episode, readings: Readings, measured: Measured
    ) -> rewards.Step:
        command, physics, motion, size = state.command, episode.physics, measured.motion, self.robot.size
        miss = (motion.velocity - command.velocity) * (1 / size.speed)
        error = jnp.stack([miss.x, miss.y, (physics.qvel[5] - command.yaw_rate) * size.time])
        return rewards.Step(
            robot=self.robot,
            command=command,
            motion=motion,
            readings=readings,
            phase=foot_phases(before.controller.clock, command.theta, command.duty),
            foot_velocity=(motion.feet - state.feet) * (1 / CONTROL_DT),
            gyro=physics.qvel[3:6],
            joint_pos=physics.qpos[7:],
            joint_vel=physics.qvel[6:],
            joint_acc=(physics.qvel - before.episode.physics.qvel)[6:] / CONTROL_DT,
            targets=episode.targets,
            clock_rate=before.clock_rate,
            stance_x=self._stance_x,
            barrier=barriers.shaping(self.config.barriers, state.safety, measured.safety),
            mean_error=episode.mean_error + (error - episode.mean_error) * (CONTROL_DT / _ERROR_MEMORY),
        )

    def _observe(
        self,
        params: TaskParams,
        keys: tuple[jax.Array, jax.Array],
        level: TerrainLevel,
        episode: Episode,
        controller: ControllerState,
        measured: Measured,
    ) -> tuple[State, Observation]:
        (key, noise_key), (motion, safety), net, terms = keys, measured, self.config.network, self.controller.terms
        body, true, sizes = self._body(episode), self.sensors(episode, self.controller), self.controller.sensor_sizes
        noise = draw.uniform(noise_key, **{name: draw.within(self.config.noise[name], n) for name, n in sizes.items()})
        sensed = {name: true[name] + noise[name] for name in sizes}
        sensed["joint_pos"] += episode.motors.offset

        wanted = episode.sample.command
        if "yaw_rate" in self.controller.command_names:
            steering = commands.steer(motion.heading, episode.route.heading) * wanted.moving
            wanted = wanted._replace(yaw_rate=jnp.where(episode.sample.steered, steering, wanted.yaw_rate))
        controller, command = self.controller.follow(controller, sensed, wanted, self.speeds.limits(params.frontier))
        present = [self.controller.command_observation(command), self.controller.frame(controller, true, command)]
        controller, actor = self.controller.observe(controller, sensed, command)
        masked = self.reward.masked(self.robot, motion, level.kind)
        world = observations.World(
            body, motion, episode.material, episode.motors, episode.push, episode.mean_error, masked, safety
        )
        observation = Observation(
            actor=actor,
            critic=jnp.concatenate([*present, observations.privileged(terms, net.privileged, world)]),
            estimator_target=observations.privileged(terms, (*net.estimates, *self.controller.guides), world),
            first=episode.progress.time == 0,
        )
        command = jax.tree.map(jnp.float32, command)
        return State(key, level, episode, controller, command, motion.feet, safety), observation


def _advanced(state: State, before: PreStep, stepped: Stepped) -> tuple[Episode, ControllerState]:
    physics, readings, motor_past = stepped
    episode = before.episode.replace(
        physics=physics, motor_past=motor_past, torque=readings.torque, foot_force=readings.foot_force
    )
    return episode, before.controller._replace(history=state.controller.history)


def layout(config: ConfigDict, controller: Controller, critic: bool = True) -> Layout:
    """Without the critic's input, it needs none of the terms that only the critic reads."""
    terms, robot, net = controller.terms, controller.robot, config.network
    privileged = observations.joined_mirror(terms, net.privileged if critic else (), robot)
    return Layout(
        actor=controller.input_mirror,
        critic=mirror.join([controller.command_mirror, controller.frame_mirror, privileged]),
        estimator_target=observations.joined_mirror(terms, (*net.estimates, *controller.guides), robot),
        action=controller.action_mirror,
        frame=controller.frame_mirror,
        frames=len(controller.bins),
        guided=len(controller.guides),
    )
