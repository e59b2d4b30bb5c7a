"""Every option, with its default, its range and its meaning. docs/options.md is generated from this table."""

from typing import Any, NamedTuple

from mjx_loco.policy.layers import ACTIVATIONS
from mjx_loco.run.registry import Registry
from mjx_loco.sim.actuator import MAX_LATENCY
from mjx_loco.sim.engines import ENGINES
from mjx_loco.sim.robot import AXES, KNEES
from mjx_loco.task import barriers, commands, gait, speeds, stepping


class Option(NamedTuple):
    default: Any
    allowed: Any  # (low, high) for each number, a list of choices, or None
    doc: str
    scale: str = ""  # how `Size.scaled` grows the default, which is a Go1's
    shape: str = ""  # "path"; or for tuples "range", "fixed", "widths", "joints" (1, 3 or 12), "gaits" or "set" (any)
    inferred: bool = False  # None until set, since the robot's file decides; `default` only gives the type

    @property
    def automatic(self) -> bool:
        """Whether the value stays None until the robot and the device are known."""
        return bool(self.scale) or self.inferred or isinstance(self.default, ByDevice)


class ByDevice(NamedTuple):
    cpu: Any
    accelerator: Any


def _range(default: tuple[float, float], allowed: tuple[float, float], doc: str, scale: str = "") -> Option:
    return Option(default, allowed, doc, scale, "range")


def _widths(default: Any, doc: str) -> Option:
    return Option(default, (2, 4096), doc, shape="widths")


def _inferred(example: Any, allowed: Any, doc: str, shape: str = "") -> Option:
    return Option(example, allowed, doc, shape=shape, inferred=True)


_SHARE, _POSITIVE = (0, 1), (0, 1e3)

_FIXED: dict[str, Option] = {
    "total_steps": Option(ByDevice(20_000_000, 300_000_000), (1, 1e13), "Control steps to train for, over all robots"),
    "max_minutes": Option(0.0, (0, 1e6), "Stop this command after so many minutes; 0 for no limit"),
    "num_envs": Option(ByDevice(512, 4096), (1, 2**22), "Robots, over all devices"),
    "seed": Option(0, (0, 2**31 - 1), "Seed of the weights and of every random draw"),
    "engine": Option("auto", ["auto", *ENGINES], "`auto` is `mujoco` on a CPU and `mjx` elsewhere"),
    "algorithm": Option("ppo", ["ppo", "diffusion"], "`diffusion` clones two policies; docs/baselines.md has it"),
    "actor": Option("history", ["history", "gru"], "How the actor remembers"),
    "checkpoint_seconds": Option(120.0, (0, 1e6), "Time between checkpoints"),
    "final_scorecard": Option(True, None, "End with the quick scorecard"),
    "episode_seconds": Option(15.0, (0.1, 600), "The longest episode"),
    "termination.pitch": Option(
        1.57, (0.01, 1.57), "rad, ±, at which a robot counts as fallen before its trunk touches"
    ),
    "termination.roll": Option(1.57, (0.01, 1.57), "rad, ±, likewise"),
    "termination.height": Option(0.0, (0, 5), "m of the trunk above the ground, likewise", "length"),
    "termination.collision": Option(False, None, "Whether a knee, shin or head on the ground counts as a fall"),
    "robot.file": Option("", None, "The robot's URDF or MJCF", shape="path"),
    "robot.actuator": Option("", None, "An actuator net's .npz, to use in place of PD", shape="path"),
    "robot.score_on": Option("trained", ["trained", "pd"], "The motors of scores and videos"),
    "robot.forward": Option("+x", list(AXES), "The axis of the file's root link that points forward"),
    "robot.up": Option("+z", list(AXES), "The one that points up"),
    "robot.joints": _inferred(("",), None, "The 12 leg joints' names, leg by leg"),
    "robot.knees": _inferred(("",), list(KNEES), "Where the front and the rear knees point"),
    "robot.default_pose": _inferred((0.0,), (-7, 7), "rad, standing", "joints"),
    "robot.mirror_signs": _inferred(
        (0.0,), (-1, 1), "1 where a joint turns as its mirror image does, else -1", "joints"
    ),
    "robot.kp": _inferred(0.0, (1e-3, 1e5), "N·m/rad"),
    "robot.kd": _inferred(0.0, (0, 1e4), "N·m·s/rad"),
    "robot.torque_limits": _inferred((0.0,), (1e-3, 1e5), "N·m, peak", "joints"),
    "robot.speed_limits": _inferred((0.0,), (0.1, 1e3), "rad/s", "joints"),
    "robot.armature": _inferred((0.0,), (0, 100), "kg·m², the rotor's inertia at the joint", "joints"),
    "robot.joint_friction": _inferred((0.0,), _POSITIVE, "N·m, dry", "joints"),
    "robot.calf_length": _inferred(0.0, (0.01, 5), "m from the knee to the foot's centre"),
    "robot.foot_radius": _inferred(0.0, (1e-3, 1), "m"),
    "robot.shin_radius": _inferred(0.0, (1e-3, 1), "m"),
    "robot.thigh_radius": _inferred(0.0, (1e-3, 1), "m; also the knee's"),
    "robot.trunk_size": _inferred((0.0,) * 3, (1e-3, 5), "m, the half sizes of the trunk's box", "fixed"),
    "sim.substeps": _inferred(2, (1, 20), "Physics steps in each 20 ms control step: 2, or as many as the gains need"),
    "sim.iterations": Option(4, (1, 100), "Newton iterations of the constraint solver"),
    "control.action_scale": Option(0.5, (0.01, 2), "rad per unit of action"),
    "control.prior": Option(1.0, (0, 2), "Weight of the open-loop stepping motion to which actions are added"),
    "control.swing": Option("arc", list(stepping.SWINGS), "The path of a swinging foot in that motion"),
    "control.pitch_prior": Option(False, None, "Whether that motion also tilts the body by a commanded pitch"),
    "control.reflex": Option(0.24, (0, 2), "A Go1's m, the highest that it steps for a riser it has felt; 0 for never"),
    "control.clock_range": Option(0.4, (0, 0.9), "The share by which the policy may speed or slow its clock"),
    "control.max_acceleration": Option(4.0, _POSITIVE, "m/s², at which a new velocity is ramped in; 0 for at once"),
    "control.heading_gain": Option(1.0, (0, 10), "Per s: yaw rate added for each rad that the gyro has fallen behind"),
    "control.limit_margin": Option(0.05, (0, 0.5), "rad by which targets stay within the joints' limits"),
    "control.history_bins": Option((1, 1, 2, 4, 8, 14), (1, 100), "Frames averaged into each input, newest first"),
    "terrain.flat_share": Option(0.36, _SHARE, "Share of the robots on flat ground"),
    "terrain.map.file": Option("", None, "A height map of your own, as .npy or an image", shape="path"),
    "terrain.map.cell": Option(0.05, (1e-3, 10), "m between its samples"),
    "terrain.map.height": Option(1.0, (1e-4, 1e3), "m for an array's 1, or for white"),
    "terrain.map.share": Option(0.5, _SHARE, "Its share of the robots that are not on flat ground"),
    "terrain.ways": Option(
        (0.88, 0.08, 0.0, 0.04), _SHARE, "Shares that cross forwards, backwards, sideways and any way", shape="fixed"
    ),
    "terrain.free_ways": Option((0.5, 0.2, 0.2, 0.1), _SHARE, "The same, of those told no gait", shape="fixed"),
    "terrain.levels": Option(10, (1, 100), "Levels of difficulty"),
    "terrain.start_level": Option(2, (0, 99), "The highest level that robots start on"),
    "terrain.demotion": Option(0.25, (0, 10), "Levels lost by getting stuck or leaving the gait"),
    "terrain.gait_demotion": Option(0.55, (0, 10), "Factor on that, and on a fall's one level, for those told a gait"),
    "terrain.max_step": Option(0.3, (0, 2), "m, the top level's stairs", "climb"),
    "terrain.max_slope": Option(35.0, (0, 50), "Degrees, the top level's slopes"),
    "terrain.max_roughness": Option(0.08, (0, 1), "m, the top level's rough ground", "length"),
    "terrain.max_block": Option(0.2, (0, 2), "m, from the lowest block to the highest", "climb"),
    "terrain.tread": _range((0.24, 0.36), (0.05, 5), "m, treads and the cells of other terrain", "tread"),
    "terrain.width": Option(64, (2, 4096), "Cells after which rough ground and blocks repeat"),
    "terrain.max_slant": Option(0.7, (0, 1.2), "rad, the largest angle at which terrain is crossed"),
    "terrain.max_lag": Option(2.0, _POSITIVE, "m behind the commanded distance at which a robot has failed", "length"),
    "terrain.min_gait_match": Option(0.82, _SHARE, "Share of the footfalls that must follow the clock to earn a level"),
    "commands.given": Option(
        (*commands.USUAL, "duty"),
        list(commands.GIVEN),
        "What the policy is told; the rest stay at their defaults",
    ),
    "commands.optional": Option(
        commands.OPTIONAL, list(commands.OPTIONAL), "Those that it can be left to choose", shape="set"
    ),
    "commands.gaits": Option(
        gait.GAITS, None, "The gaits that it can be told; docs/extending.md adds one", shape="gaits"
    ),
    "commands.free.share": Option(0.4, _SHARE, "Share of the robots that are told no gait"),
    "commands.free.hz": Option(
        (1.5, 2.3), (0.1, 10), "Their clock at rest, and at `commands.vx`", "frequency", "fixed"
    ),
    "commands.free.body_height": Option(0.37, (0.01, 5), "m, the height that they start from", "height"),
    "commands.free.step_height": Option(0.04, (0, 2), "m, the step that their actions are added to", "length"),
    "commands.free.duty": Option((0.68, 0.52), (0.1, 0.9), "Their clock's duty factor, likewise", shape="fixed"),
    "commands.free.terrain_speed": _range((0.2, 1.15), (0, 20), "m/s, their speed off flat ground", "speed"),
    "commands.free.cruise_share": Option(0.5, _SHARE, "Share of their commands on flat ground drawn as off it"),
    "commands.curriculum": Option("limits", list(speeds.CURRICULA), "How vx and the yaw rate widen"),
    "commands.march": Option(False, None, "Step on the spot at zero velocity, instead of standing"),
    "commands.least_speed": Option(0.0, (0, 20), "m/s, the least size of vx on open ground", "speed"),
    "commands.vx": Option(1.0, (0.01, 20), "m/s, ±, before the curriculum widens it", "speed"),
    "commands.vy": Option(0.6, (0, 20), "m/s, ±", "speed"),
    "commands.yaw_rate": Option(1.0, (0.01, 20), "rad/s, ±, before the curriculum widens it", "frequency"),
    "commands.max_vx": Option(3.0, (0.01, 20), "m/s, where widening stops", "sprint"),
    "commands.max_backward": Option(1.2, (0, 20), "m/s, the same backwards", "speed"),
    "commands.max_yaw_rate": Option(2.0, (0.01, 20), "rad/s, where widening stops", "frequency"),
    "commands.widen_above": Option(0.72, _SHARE, "The tracking reward near a limit that widens it"),
    "commands.max_stride": Option(
        0.75, (0.01, 20), "m; a fast command raises the step frequency to keep within it", "length"
    ),
    "commands.terrain_speed": _range((0.3, 0.75), (0, 20), "m/s off flat ground", "speed"),
    "commands.body_height": _range((0.22, 0.34), (0.01, 5), "m", "height"),
    "commands.step_frequency": _range((2.0, 4.0), (0.1, 10), "Hz", "frequency"),
    "commands.step_height": _range((0.04, 0.16), (0, 2), "m", "length"),
    "commands.stance_width": _range((0.18, 0.36), (0, 5), "m", "width"),
    "commands.duty": _range((0.4, 0.7), (0.1, 0.9), "The share of a cycle for which a foot is down"),
    "commands.body_pitch": Option(0.4, (0, 1), "rad, ±, if it is given"),
    "commands.default.body_height": Option(0.3, (0.01, 5), "m", "height"),
    "commands.default.step_frequency": Option(2.5, (0.1, 10), "Hz", "frequency"),
    "commands.default.step_height": Option(0.1, (0, 2), "m", "length"),
    "commands.default.stance_width": Option(0.26, (0, 5), "m", "width"),
    "commands.skill.between": Option(0.4, _SHARE, "If a skill is given: the share of those between 0 and 1"),
    "commands.skill.second": Option(
        (0.35, 0.92), _SHARE, "Of the rest, the share at 1: on open ground, and off it", shape="fixed"
    ),
    "commands.duration": _range((2.0, 6.0), (0.1, 600), "s until a command is redrawn"),
    "commands.stand_share": Option(0.08, _SHARE, "Share of the commands that are zero"),
    "rewards.form": Option("product", ["product", "sum"], "Whether costs scale the gains or add to them"),
    "rewards.mask": Option(
        "local",
        ["local", "asymmetric", "full", "reduced"],
        "Where `rewards.off_flat` applies: near uneven ground, on all tiles but flat ones, nowhere or everywhere",
    ),
    "rewards.early": Option(0.25, _SHARE, "The share of their weights that costs and bonuses start with"),
    "rewards.half_life": Option(ByDevice(1000, 500), (1, 1e9), "Iterations in which they gain half the rest"),
    "rewards.flat_gain": Option(
        3.0, (0.01, 100), "The factor that the gains grow to away from the mask, where the costs are heavy"
    ),
    "rewards.look_ahead": Option(0.12, (0, 2), "m along the way at which foot clearance reads the ground", "length"),
    "barriers.form": Option("exponential", list(barriers.FORMS), "The shape of h"),
    "barriers.joint_angle": Option(0.1269, _POSITIVE, "A, for the joint angles"),
    "barriers.joint_speed": Option(0.05, _POSITIVE, "A, for the joint speeds"),
    "barriers.torque": Option(0.05, _POSITIVE, "A, for the torques"),
    "barriers.tilt": Option(0.05, _POSITIVE, "A, for the tilt against the ground"),
    "barriers.max_speed": Option(1.0, (0.01, 1), "The safe share of each joint's speed limit"),
    "barriers.max_torque": Option(1.0, (0.01, 1), "The safe share of each joint's torque limit"),
    "barriers.max_tilt": Option(0.8, (0.01, 1.57), "rad"),
    "barriers.angle_sharpness": Option(11.0, _POSITIVE, "B, per rad"),
    "barriers.sharpness": Option(4.0, _POSITIVE, "B, for quantities normalised to ±1"),
    "barriers.decay": Option(1.0, _POSITIVE, "λ, per s"),
    "randomization.friction": _range((0.3, 1.25), (0.01, 5), "Raised on a slope to tan(slope) + 0.15"),
    "randomization.softness": _range((0.02, 0.025), (0.001, 0.2), "s, the contact's time constant"),
    "randomization.payload": _range((-1.0, 3.0), (-100, 1e3), "kg on the trunk", "mass"),
    "randomization.com_shift": Option(
        (0.05, 0.03, 0.05), (0, 1), "m, ±, the trunk's centre of mass", "length", "fixed"
    ),
    "randomization.strength": _range((0.85, 1.1), (0.1, 3), "Factor on the torque"),
    "randomization.gains": _range((0.9, 1.1), (0.1, 3), "Factors on kp and on kd"),
    "randomization.joint_friction": _range((0.0, 2.0), (0, 10), "Factor on the joints' dry friction"),
    "randomization.joint_offset": Option(0.03, _SHARE, "rad, ±, the encoders' error"),
    "randomization.latency": _range((0.0, 0.03), (0, MAX_LATENCY), "s from sensing to acting"),
    "randomization.drop": _range((0.025, 0.07), (0, 1), "m above the ground at which an episode starts", "length"),
    "randomization.push": Option(3.2, (0, 20), "m/s, the hardest push at the top level of flat ground", "speed"),
    "randomization.push_interval": Option(5.0, (0.1, 1e6), "s, the mean wait for a push"),
    "network.symmetric": Option(True, None, "Make actor and critic exactly left-right symmetric"),
    "network.encoder": _widths(ByDevice((128,), (256,)), "The history encoder's layers"),
    "network.gru": _widths(ByDevice(128, 256), "The GRU's width"),
    "network.body": _widths(ByDevice((256, 128), (512, 256, 128)), "The actor's layers after the encoder"),
    "network.critic": _widths(ByDevice((128, 128), (512, 256, 128)), "The critic's layers"),
    "network.activation": Option("relu", list(ACTIVATIONS), "Of every hidden layer"),
    "network.initial_std": Option(0.35, (0.001, 5), "Of the exploration noise, in units of action"),
    "estimator.latent": _widths(16, "The latent's size, for `cenet` and `rma`"),
    "estimator.beta": Option(0.1, _POSITIVE, "For `cenet`: weight of the KL divergence per latent number"),
    "estimator.teacher_share": Option(0.85, (0, 0.999), "For `rma`: the share of the budget before the adapter learns"),
    "diffusion.teachers": Option(
        ("go1:walk_these_ways", "go1:dreamwaq"),
        None,
        "Run folders or shipped policies, for skills 0 and 1",
        "",
        "fixed",
    ),
    "diffusion.steps": Option(4, (0, 32), "Denoising steps; 0 for plain regression"),
    "diffusion.rescue": Option(
        2.0, _POSITIVE, "How far a skill between 0 and 1 leans to the second teacher in trouble"
    ),
    "diffusion.teachers_drive": Option(
        0.1, _SHARE, "The share of the budget before the student's own actions are sent"
    ),
    "ppo.rollout_steps": Option(ByDevice(16, 24), (2, 1024), "Steps of each robot in an iteration"),
    "ppo.epochs": Option(ByDevice(1, 2), (1, 100), "Passes over each rollout"),
    "ppo.minibatches": Option(ByDevice(4, 8), (1, 1024), "In each pass; it must divide the robots of each device"),
    "ppo.optimizer": Option("muon", ["muon", "adam"], "For the hidden layers' kernels; other weights always use Adam"),
    "ppo.learning_rate": Option(
        ByDevice(3e-3, 2e-3), (1e-5, 0.1), "The critic's rate, and the most that the actor's may be"
    ),
    "ppo.target_kl": Option(
        ByDevice(0.02, 0.03), (1e-5, 1), "The actor's rate adapts to hold this divergence per iteration"
    ),
    "ppo.clip": Option(0.2, (0.001, 1), "Of the probability ratio"),
    "ppo.entropy": Option(0.005, _SHARE, "Weight of the entropy bonus at first"),
    "ppo.half_life": Option(
        ByDevice(500, 700),
        (0, 1e9),
        "Iterations in which it and `ppo.target_kl` fall halfway to their floor; 0 for never",
    ),
    "ppo.floor": Option(0.2, _SHARE, "The share of each that remains"),
    "ppo.discount": Option(ByDevice(0.98, 0.99), _SHARE, "γ"),
    "ppo.gae_lambda": Option(ByDevice(0.92, 0.95), _SHARE, "λ of the advantage estimate"),
    "ppo.reward_scale": Option(0.05, (1e-6, 1e3), "Keeps values near 1"),
    "ppo.estimator_weight": Option(2.0, _POSITIVE, "Of the estimator's loss"),
    "ppo.smoothness": Option(0.12, _POSITIVE, "Of the loss on the mean action's second difference"),
    "ppo.max_gradient_norm": Option(1.0, (1e-3, 1e3), "For the actor and the critic apart"),
    "ppo.average_over": Option(200, (1, 1000), "The most iterations over which the saved weights are averaged"),
}

_FRAME = ("gyro", "gravity", "joint_pos", "joint_vel", "last_target", "clock")
_ESTIMATES = ("velocity", "body_height", "foot_height", "foot_force", "rise_ahead", "friction")
_PRIVILEGED = (
    *("velocity", "body_height", "ground_normal", "foot_height", "foot_force", "rise_ahead", "height_scan", "friction"),
    *("softness", "payload", "com_shift", "motors", "push", "masked", "safety", "mean_error"),
)


def options(registry: Registry) -> dict[str, Option]:
    """The fixed options, and those that follow from what the registry holds."""
    onboard, privileged = (
        [name for name, term in registry.observations.items() if term.source != other]
        for other in ("simulator", "controller")
    )
    table = _FIXED | {
        "control.frame": Option(_FRAME, onboard, "What each frame holds"),
        "network.estimates": Option(_ESTIMATES, privileged, "What the estimator infers"),
        "network.privileged": Option(_PRIVILEGED, privileged, "What the critic sees beside the frame"),
        "estimator.kind": Option("joint", list(registry.estimators), "How the actor infers `network.estimates`"),
    }
    for name, kind in registry.terrains.items():
        table[f"terrain.share.{name}"] = Option(float(kind.share), _SHARE, "Relative share of those off flat ground")
    for name, sensor in registry.observations.items():
        if sensor.source == "sensor":
            table[f"noise.{name}"] = Option(float(sensor.noise), _POSITIVE, "±, in the sensor's unit")
    for name, term in registry.rewards.items():
        table[f"rewards.weight.{name}"] = Option(float(term.weight), (-1e6, 0) if term.role == "cost" else (0, 1e6), "")
        table[f"rewards.off_flat.{name}"] = Option(float(term.off_flat), (0, 10), "")
        if term.chosen:
            table[f"rewards.chosen.{name}"] = Option(float(term.chosen[1]), _POSITIVE, "")
    return table
