"""The environment: pure `reset` and `step` functions for one robot, to be used under `jit` and `vmap`."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco import mirror
from mjx_loco.interface import Layout, Metrics, Observation, Outcome, Transition
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.engines import MujocoEngine, Physics
from mjx_loco.sim.robot import Robot
from mjx_loco.sim.simulator import Setting, Simulator, Stepped
from mjx_loco.sim.spatial import Quat, Vec, select
from mjx_loco.sim.terrain import APRON, Terrain
from mjx_loco.task import barriers, commands, curriculum, draw, metrics, privileged, randomization, rewards
from mjx_loco.task.commands import Order
from mjx_loco.task.controller import Controller, ControllerState, Sensors
from mjx_loco.task.curriculum import Route, Student
from mjx_loco.task.gait import foot_phases
from mjx_loco.task.motion import Motion, measure
from mjx_loco.task.speeds import CURRICULA
from mjx_loco.task.state import Episode, Progress, Shared, State


class Begun(NamedTuple):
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


class Env:
    def __init__(self, config: ConfigDict, robot: Robot) -> None:
        self.config, self.robot = config, robot
        self.terrain = Terrain(config.terrain.width)
        self.simulator = Simulator(robot, self.terrain, config.engine, config.sim.substeps, config.sim.iterations)
        self.controller = Controller(config, robot)
        self.speeds = CURRICULA[config.commands.curriculum](config.commands)
        self._spawn_height = robot.spawn_height() + 0.03 * robot.size.length
        self._nose = float(np.abs(robot.standing.feet[:, 0]).max()) + 0.155 * robot.size.length
        self._stance_x = rewards.stance_places(robot)
        self.on_host = isinstance(self.simulator.engine, MujocoEngine)
        self._begin_all = jax.jit(jax.vmap(self._begin))
        self._finish_all = jax.jit(jax.vmap(self._finish, (None, 0, 0, 0)))

    @property
    def layout(self) -> Layout:
        return layout(self.config, self.controller)

    def shared(self) -> Shared:
        config = self.config
        return Shared(
            weights=jnp.array([config.rewards.weight[name] for name in rewards.TERMS], jnp.float32),
            mask=jnp.asarray(rewards.reward_mask(config.rewards)),
            reach=self.speeds.initial(),
        )

    def adapt(self, shared: Shared, tallies: Metrics) -> Shared:
        return shared.replace(reach=self.speeds.widened(shared.reach, tallies["frontier"]))

    def reset(self, shared: Shared, key: jax.Array) -> tuple[State, Observation]:
        key, enrol_key, episode_key, noise_key = jax.random.split(key, 4)
        student = curriculum.enrol(self.config.terrain, enrol_key)
        episode = self._new_episode(shared, episode_key, student)
        measured = self._measure(episode, jnp.zeros(12))
        return self._observe(shared, (key, noise_key), student, episode, self.controller.initial_state(), *measured)

    def step(self, shared: Shared, state: State, action: jax.Array) -> Transition:
        begun = self._begin(state, action)
        return self._finish(shared, state, begun, self.simulator.step(*begun.inputs))

    def step_all(self, shared: Shared, states: State, actions: jax.Array) -> Transition:
        """`step` for many robots. If `on_host`, call it outside `jit`."""
        if not self.on_host:
            return jax.vmap(self.step, (None, 0, 0))(shared, states, actions)
        begun = self._begin_all(states, actions)
        return self._finish_all(shared, states, begun, self.simulator.step_on_host(*begun.inputs))

    def _begin(self, state: State, action: jax.Array) -> Begun:
        chex.assert_shape(action, (len(self.controller.action_mirror),))
        episode = self._pushed(state.episode, state.student, jax.random.fold_in(state.key, 5))
        controller, target = self.controller.act(state.controller._replace(history=jnp.zeros(0)), action, state.command)
        episode = episode.replace(targets=jnp.concatenate([target[None], episode.targets[:2]]))
        return Begun(episode, controller, self.controller.clock_rate(action))

    def _finish(self, shared: Shared, state: State, begun: Begun, physics_step: Stepped) -> Transition:
        physics, readings, motor_past = physics_step
        key, order_key, level_key, episode_key, noise_key = jax.random.split(state.key, 5)
        student, valid = state.student, state.episode.progress.ended == 0
        diverged = ~(jnp.abs(physics.qvel) < 1e3).all()  # XLA's max can drop a NaN
        # Resetting before measuring lets the reward and the observation share one measurement.
        stepped = (
            begun.episode.replace(physics=physics, motor_past=motor_past, foot_force=readings.foot_force),
            begun.controller._replace(history=state.controller.history),
            readings.torque,
        )
        fresh = self._new_episode(shared, episode_key, student), self.controller.initial_state(), jnp.zeros(12)
        going = valid & ~diverged
        episode, controller, torque = select(going, stepped, fresh)
        motion, safety = self._measure(episode, torque)
        step = rewards.Step(
            robot=self.robot,
            command=state.command,
            motion=motion,
            readings=readings,
            phase=foot_phases(controller.clock, state.command.theta),
            foot_velocity=(motion.feet - state.feet) * (1 / CONTROL_DT),
            gyro=physics.qvel[3:6],
            joint_pos=physics.qpos[7:],
            joint_vel=physics.qvel[6:],
            joint_acc=(physics.qvel - begun.episode.physics.qvel)[6:] / CONTROL_DT,
            targets=episode.targets,
            clock_rate=begun.clock_rate,
            stance_x=self._stance_x,
            barrier=barriers.shaping(self.config.barriers, state.safety, safety),
        )
        reward, terms = rewards.total_reward(step, shared.weights * shared.mask[student.kind], self.config.rewards.form)

        fell = valid & (diverged | (readings.trunk_contact > 0) | (motion.gravity.z > -0.3))
        progress = _progressed(episode.progress, step)
        over, passed = self._verdict(student.roaming, episode.route, physics, progress)
        timed_out = going & ~fell & over
        outcome = Outcome(jnp.where(going, reward, 0), fell, timed_out, valid)
        passed &= timed_out
        ending = metrics.Ending(state.episode.progress.time, passed, diverged)
        settled = episode.progress.order_age > 1
        tallies = metrics.tallies(
            step, terms, outcome, ending, student, episode.order.gait, settled, self.speeds, shared.reach
        )
        student = curriculum.graded(self.config.terrain, level_key, student, passed, fell, timed_out & ~passed)

        due = going & (progress.order_age > episode.order.duration)
        progress = progress._replace(order_age=progress.order_age * ~due, ended=1.0 * (fell | timed_out))
        episode = episode.replace(
            order=select(due, self._draw_order(shared, order_key, student, episode.route), episode.order),
            progress=select(going, progress, episode.progress),
        )
        return *self._observe(shared, (key, noise_key), student, episode, controller, motion, safety), outcome, tallies

    def _draw_order(self, shared: Shared, key: jax.Array, student: Student, route: Route) -> Order:
        return commands.draw_order(
            self.config.commands, key, shared.reach, student.roaming, route.bearing, student.gait
        )

    def _new_episode(self, shared: Shared, key: jax.Array, student: Student) -> Episode:
        route_key, robot_key, order_key, pose_key = jax.random.split(key, 4)
        route = curriculum.draw_route(self.config.terrain, route_key, student)
        grip = route.grade + randomization.SLOPE_GRIP
        material, motors = randomization.draw_robot(self.config.randomization, robot_key, grip)
        runway = APRON * route.tile.cell - self._nose
        u = draw.uniform(
            pose_key, x=(jnp.minimum(runway, 0), runway), yaw=draw.within(0.2), joints=draw.within(0.08, 12)
        )
        half_yaw = (route.heading + u["yaw"]) / 2
        base = jnp.array([u["x"], 0, self._spawn_height, jnp.cos(half_yaw), 0, 0, jnp.sin(half_yaw)])
        return Episode(
            route=route,
            material=material,
            motors=motors,
            physics=Physics(
                jnp.concatenate([base, self.robot.default_pose + u["joints"]]), jnp.zeros(18), jnp.zeros(18)
            ),
            motor_past=jnp.asarray(self.simulator.drive.at_rest),
            order=self._draw_order(shared, order_key, student, route),
            progress=Progress(*jnp.zeros(len(Progress._fields))),
            targets=jnp.tile(self.robot.default_pose, (3, 1)),
            foot_force=jnp.zeros(4),
            push=jnp.zeros(3),
        )

    def _pushed(self, episode: Episode, student: Student, key: jax.Array) -> Episode:
        config = self.config.randomization
        u = draw.uniform(key, chance=draw.UNIT, angle=draw.within(np.pi), size=draw.UNIT)
        # At least a second apart, or two would add up to one that nothing survives.
        now = (episode.progress.push_age > 1) & (u["chance"] < CONTROL_DT / config.push_interval)
        hardest = jnp.where(student.roaming, jnp.minimum((student.level + 1) / self.config.terrain.levels, 1) ** 2, 0.1)
        kick = Vec(now * config.push * hardest * jnp.sqrt(u["size"]), 0.0, 0.0).turned(u["angle"])
        yaw = Quat.of(episode.physics.qpos[3:]).yaw()
        return episode.replace(
            physics=episode.physics._replace(qvel=episode.physics.qvel + jnp.pad(kick.turned(yaw).array(), (0, 15))),
            progress=episode.progress._replace(push_age=episode.progress.push_age * ~now),
            push=0.9 * episode.push + kick.array(),
        )

    def _verdict(
        self, roaming: jax.Array, route: Route, physics: Physics, progress: Progress
    ) -> tuple[jax.Array, jax.Array]:
        """Whether an episode is over without a fall, and whether it earns the next level."""
        config = self.config.terrain
        crossed = ~roaming & (physics.qpos[0] > route.finish)
        stuck = ~roaming & (progress.lag > config.max_lag)
        in_gait = progress.gait_match >= config.min_gait_match * progress.time
        return crossed | stuck | (progress.time > self.config.episode_seconds), roaming | (crossed & in_gait)

    def _measure(self, episode: Episode, torque: jax.Array) -> tuple[Motion, jax.Array]:
        """The motion, and the barriers' h."""
        physics, tile, command = episode.physics, episode.route.tile, episode.order.command
        motion = measure(self.robot, self.terrain, tile, physics, command, self.config.rewards.look_ahead)
        joints = physics.qpos[7:], physics.qvel[6:]
        return motion, barriers.safety(self.config.barriers, self.robot, *joints, torque, motion.ground_normal)

    def _observe(
        self,
        shared: Shared,
        keys: tuple[jax.Array, jax.Array],
        student: Student,
        episode: Episode,
        controller: ControllerState,
        motion: Motion,
        safety: jax.Array,
    ) -> tuple[State, Observation]:
        key, noise_key = keys
        physics, route, command = episode.physics, episode.route, episode.order.command
        steering = commands.steer(motion.heading, route.heading) * command.moving
        command = command._replace(yaw_rate=jnp.where(student.roaming, command.yaw_rate, steering))

        contact = 1.0 * (episode.foot_force > self.robot.footfall_force)
        true = Sensors(physics.qvel[3:6], motion.gravity.array(), physics.qpos[7:], physics.qvel[6:], contact)
        sensed = true._replace(joint_pos=true.joint_pos + episode.motors.offset).noisy(self.config.noise, noise_key)
        clean_frame = self.controller.frame(controller, true, command)
        controller, actor = self.controller.observe(controller, sensed, command)
        known = privileged.privileged(
            self.robot.size,
            motion,
            episode.material,
            episode.motors,
            episode.foot_force,
            episode.push,
            shared.mask[student.kind],
            safety,
            true.gyro,
        )
        critic = [
            self.controller.heard(command),
            clean_frame,
            *(known[name] for name in self.config.network.privileged),
        ]
        observation = Observation(
            actor=actor,
            critic=jnp.concatenate(critic),
            hidden=jnp.concatenate([known[name] for name in self.config.network.estimates]),
            first=episode.progress.time == 0,
        )
        return State(key, student, episode, controller, command, motion.feet, safety), observation


def layout(config: ConfigDict, controller: Controller) -> Layout:
    present = [controller.command_mirror, controller.frame_mirror]
    return Layout(
        actor=controller.input_mirror,
        critic=mirror.join([*present, *(privileged.MIRRORS[name] for name in config.network.privileged)]),
        hidden=mirror.join(privileged.MIRRORS[name] for name in config.network.estimates),
        action=controller.action_mirror,
        frame=controller.frame_mirror,
        frames=len(controller.bins),
    )


def _progressed(progress: Progress, step: rewards.Step) -> Progress:
    wanted = step.command.velocity
    behind = wanted.unit().dot(wanted - step.motion.velocity)
    rates = Progress(*map(jnp.asarray, (1.0, 1.0, 1.0, behind, step.gait_match, 0.0)))
    return jax.tree.map(lambda total, rate: total + rate * CONTROL_DT, progress, rates)
