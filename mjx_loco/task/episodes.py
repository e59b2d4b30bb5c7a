"""How an episode starts, is disturbed and ends."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.sim.engines import Physics
from mjx_loco.sim.patterns import OPEN_GROUND
from mjx_loco.sim.simulator import Simulator
from mjx_loco.sim.spatial import Quat, Vec
from mjx_loco.sim.terrain import APRON, Tile, pick
from mjx_loco.task import draw, randomization, rewards, sampling
from mjx_loco.task.curriculum import Route, TerrainCurriculum, TerrainLevel
from mjx_loco.task.state import Episode, Progress, TaskParams


class Ending(NamedTuple):
    fell: jax.Array
    timed_out: jax.Array  # the episode is over without a fall
    passed: jax.Array  # it earned the next level


class Episodes:
    def __init__(self, config: ConfigDict, simulator: Simulator, curriculum: TerrainCurriculum) -> None:
        self.config, self.curriculum, self.robot = config, curriculum, simulator.robot
        self._motors_at_rest = simulator.drive.at_rest
        self._nose = float(np.abs(self.robot.standing.feet[:, 0]).max()) + 0.155 * self.robot.size.length

    def draw_command(
        self, params: TaskParams, key: jax.Array, level: TerrainLevel, route: Route
    ) -> sampling.CommandSample:
        roaming = self.curriculum.roaming(level)
        return sampling.draw_command(self.config.commands, key, params.frontier, roaming, route.bearing, level.gait)

    def start(self, params: TaskParams, key: jax.Array, level: TerrainLevel) -> Episode:
        route_key, robot_key, command_key, pose_key = jax.random.split(key, 4)
        route = self.curriculum.draw_route(route_key, level)
        grip = self.curriculum.grade(route.tile) + randomization.SLOPE_GRIP
        material, motors = randomization.draw_robot(self.config.randomization, robot_key, grip)
        return Episode(
            route=route,
            material=material,
            motors=motors,
            physics=Physics(self._pose(pose_key, route), jnp.zeros(18), jnp.zeros(18)),
            motor_past=jnp.asarray(self._motors_at_rest),
            sample=self.draw_command(params, command_key, level, route),
            progress=Progress(*jnp.zeros(len(Progress._fields))),
            targets=jnp.tile(self.robot.default_pose, (3, 1)),
            torque=jnp.zeros(12),
            foot_force=jnp.zeros(4),
            push=jnp.zeros(3),
            mean_error=jnp.zeros(3),
        )

    def _pose(self, key: jax.Array, route: Route) -> jax.Array:
        robot, tile, terrain = self.robot, route.tile, self.curriculum.terrain
        u = draw.uniform(
            key, x=draw.UNIT, z=self.config.randomization.drop, yaw=draw.within(0.2), joints=draw.within(0.08, 12)
        )
        runway = APRON * tile.cell - self._nose
        anywhere = u["x"] * pick(terrain.lengths, tile.kind) * tile.cell
        x = jnp.where(terrain.of(tile.kind, "open"), anywhere, runway - u["x"] * jnp.maximum(runway, 0))
        z, half_yaw = self._ground(tile, x) + robot.spawn_height() + u["z"], (route.heading + u["yaw"]) / 2
        return jnp.concatenate(
            [jnp.array([x, 0, z, jnp.cos(half_yaw), 0, 0, jnp.sin(half_yaw)]), robot.default_pose + u["joints"]]
        )

    def _ground(self, tile: Tile, x: jax.Array) -> jax.Array:
        """The highest ground under a robot that starts at x. Only open terrain has any."""
        terrain = self.curriculum.terrain
        if all(kind is OPEN_GROUND or not kind.open for kind in terrain.kinds):
            return jnp.zeros(())
        around = 0.85 * self._nose * np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).astype(np.float32)
        return terrain.height(tile, x + around[0], jnp.asarray(around[1])).max() * terrain.of(tile.kind, "open")

    def pushed(self, episode: Episode, level: TerrainLevel, key: jax.Array) -> Episode:
        config = self.config.randomization
        u = draw.uniform(key, chance=draw.UNIT, angle=draw.within(np.pi), size=draw.UNIT)
        # At least a second apart, or two would add up to one that nothing survives.
        now = (episode.progress.push_age > 1) & (u["chance"] < CONTROL_DT / config.push_interval)
        earned = jnp.minimum((level.level + 1) / self.config.terrain.levels, 1) ** 2
        hardest = jnp.where(self.curriculum.roaming(level), earned, 0.1)
        kick = Vec(now * config.push * hardest * jnp.sqrt(u["size"]), 0.0, 0.0).turned(u["angle"])
        yaw = Quat.of(episode.physics.qpos[3:]).yaw()
        return episode.replace(
            physics=episode.physics._replace(qvel=episode.physics.qvel + jnp.pad(kick.turned(yaw).array(), (0, 15))),
            progress=episode.progress._replace(push_age=episode.progress.push_age * ~now),
            push=0.9 * episode.push + kick.array(),
        )

    def progressed(self, progress: Progress, step: rewards.Step, reward: jax.Array) -> Progress:
        wanted = step.command.velocity
        behind = wanted.unit().dot(wanted - step.motion.velocity)
        match = jnp.where(step.command.binds("gait"), step.gait_match, 1.0)
        rates = Progress(*map(jnp.asarray, (1.0, 1.0, 1.0, behind, match, reward / CONTROL_DT, 0.0)))
        return jax.tree.map(lambda total, rate: total + rate * CONTROL_DT, progress, rates)

    def _fell(self, step: rewards.Step) -> jax.Array:
        limits, gravity = self.config.termination, step.motion.gravity
        tilted = (abs(gravity.x) > np.sin(limits.pitch)) | (abs(gravity.y) > np.sin(limits.roll)) | (gravity.z > -0.3)
        touched = step.readings.trunk_contact + limits.collision * rewards.collision(step) > 0
        return tilted | touched | (step.motion.height < limits.height)

    def ending(self, level: TerrainLevel, episode: Episode, progress: Progress, step: rewards.Step) -> Ending:
        config, roaming = self.config.terrain, self.curriculum.roaming(level)
        fell = self._fell(step)
        crossed = ~roaming & (episode.physics.qpos[0] > self.curriculum.finish(episode.route.tile))
        stuck = ~roaming & (progress.lag > config.max_lag)
        timed_out = ~fell & (crossed | stuck | (progress.time > self.config.episode_seconds))
        in_gait = progress.gait_match >= config.min_gait_match * progress.time
        return Ending(fell, timed_out, timed_out & (roaming | (crossed & in_gait)))
