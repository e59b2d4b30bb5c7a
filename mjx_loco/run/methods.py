"""Other methods as options over the one environment and the one loop. docs/baselines.md describes each.

As in options.py, values are a Go1's and scale with the robot.
"""

from typing import Any

from mjx_loco.run.options import ByDevice
from mjx_loco.sim.patterns import KINDS
from mjx_loco.task.commands import USUAL
from mjx_loco.task.rewards import TERMS

Options = dict[str, Any]


def _only(**weights: float) -> Options:
    """These reward weights, and no other term."""
    return {f"rewards.weight.{name}": 0.0 for name in TERMS} | {
        f"rewards.weight.{name}": w for name, w in weights.items()
    }


_TRACKING = {"linear_tracking": 1.0, "yaw_tracking": 0.5}
_GAIT_REWARDS = _TRACKING | {
    "swing_force": -4.0,
    "stance_velocity": -4.0,
    "body_height": -10.0,
    "orientation": -5.0,
    "foot_clearance": -30.0,
    "raibert": -10.0,
    "collision": -5.0,
    "joint_limits": -10.0,
    "foot_slip": -0.04,
    "vertical_velocity": -0.02,
    "roll_pitch_rate": -0.001,
    "torque": -1e-4,
    "joint_velocity": -1e-4,
    "joint_acceleration": -2.5e-7,
    "action_rate": -0.01,
    "smoothness_1": -0.1,
    "smoothness_2": -0.1,
}
_POWER_REWARDS = {"joint_power": -2e-5, "power_distribution": -1e-5}
_DREAMWAQ_REWARDS = (
    _TRACKING
    | _POWER_REWARDS
    | {
        "vertical_velocity": -2.0,
        "roll_pitch_rate": -0.05,
        "orientation": -0.2,
        "joint_acceleration": -2.5e-7,
        "body_height": -1.0,
        "swing_clearance": -0.01,
        "action_rate": -0.01,
        "smoothness_2": -0.01 / 0.25**2,  # given for actions in steps of 0.25 rad
    }
)

# None of the papers has these additions of ours.
_AS_PUBLISHED: Options = {
    "network.symmetric": False,
    "control.prior": 0.0,
    "control.swing": "triangle",
    "control.reflex": 0.0,
    "control.clock_range": 0.0,
    "control.max_acceleration": 0.0,
    "control.heading_gain": 0.0,
    "terrain.ways": (0.85, 0.1, 0.0, 0.05),
    "terrain.free_ways": (0.85, 0.1, 0.0, 0.05),
    "commands.given": USUAL,
    "commands.optional": (),
    "commands.default.step_height": 0.08,
    "commands.free.terrain_speed": (0.25, 1.0),
    "terrain.flat_share": 0.3,
    "terrain.share.stairs_nosed": 0.0,
    "terrain.gait_demotion": 1.0,
    "terrain.min_gait_match": 0.78,
    "rewards.off_flat.collision": 0.7,
    "rewards.early": 1.0,
    "rewards.flat_gain": 1.0,
    "ppo.smoothness": 0.0,
}
_BASELINE = _AS_PUBLISHED | {"rewards.mask": "full", "rewards.look_ahead": 0.0}
_NO_CLOCK = _BASELINE | {
    "rewards.form": "sum",
    "terrain.min_gait_match": 0.0,
    "commands.widen_above": 1.0,  # never
}

_DREAMWAQ = (
    _NO_CLOCK
    | _only(**_DREAMWAQ_REWARDS)
    | {
        "commands.given": ("vx", "vy", "yaw_rate"),
        "commands.terrain_speed": (0.4, 0.8),
        "control.frame": ("gyro", "gravity", "joint_pos", "joint_vel", "last_target"),
        "control.history_bins": (1,) * 5,
        "estimator.kind": "cenet",
        "network.encoder": (128, 64),
        "network.estimates": ("velocity",),
        "network.privileged": ("velocity", "push", "height_scan"),
        "network.initial_std": 0.4,
        "ppo.entropy": 0.01,
        "ppo.discount": 0.99,
        "ppo.gae_lambda": 0.95,
        "ppo.reward_scale": 0.025,
    }
)

_REPORT = _AS_PUBLISHED | {
    "control.history_bins": (1,) * 30,
    "estimator.kind": "separate",
    "network.encoder": (256, 128),
    "network.body": (512, 256, 128),
    "network.critic": (512, 256, 128),
    "network.activation": "elu",
    "network.estimates": ("velocity",),
    "rewards.mask": "asymmetric",
    "rewards.form": "product",
    "barriers.form": "exponential",
    "num_envs": 4000,
    "total_steps": 3500 * 4000 * 24,
    "ppo.rollout_steps": 24,
    "ppo.epochs": 5,
    "ppo.half_life": 0,
    "ppo.minibatches": 4,
    "ppo.optimizer": "adam",
    "ppo.learning_rate": 1e-3,
    "ppo.target_kl": 0.02,
    "ppo.clip": 0.2,
    "ppo.entropy": 0.01,
    "ppo.discount": 0.99,
    "ppo.gae_lambda": 0.95,
    "ppo.max_gradient_norm": 1.0,
}

METHODS: dict[str, Options] = {
    "walk_these_ways": _BASELINE
    | _only(**_GAIT_REWARDS)
    | {
        "total_steps": ByDevice(7_000_000, 100_000_000),
        "network.symmetric": True,
        "control.prior": 1.0,  # without it, a CPU's budget leaves a policy that hops when told to pace or bound
        "control.pitch_prior": True,
        # At the published weights, an error of 4 cm in the body's height costs under 2% of the reward.
        "rewards.weight.body_height": -70.0,
        "rewards.weight.foot_clearance": -45.0,
        "rewards.weight.stance_width": -40.0,
        "rewards.weight.orientation": -12.0,
        # Without these it gives up speed to pay for its style, and minds a fall little.
        "rewards.weight.yaw_tracking": 1.0,
        "rewards.weight.steady_error": -2.5,
        "rewards.weight.progress": 0.5,
        "rewards.weight.survival": 0.3,
        "rewards.early": 0.25,
        "rewards.half_life": 800,
        "ppo.half_life": 150,
        "randomization.push": 1.5,
        "terrain.flat_share": 1.0,
        "commands.given": (*USUAL, "body_pitch"),
        "commands.curriculum": "grid",
        "commands.march": True,
        "control.frame": ("gravity", "joint_pos", "joint_vel", "last_target", "clock"),
        "estimator.kind": "separate",
        "network.encoder": (256, 128),
        "network.estimates": ("velocity", "friction"),
        "network.privileged": ("velocity", "friction", "softness"),
    },
    # At the published weights, a CPU's budget leaves a policy that shuffles and climbs nothing.
    "dreamwaq": _DREAMWAQ
    | {
        "total_steps": ByDevice(17_000_000, 200_000_000),
        "network.symmetric": True,
        "network.privileged": ("velocity", "push", "height_scan", "body_height", "foot_height"),
        "rewards.weight.vertical_velocity": -0.2,
        "rewards.weight.roll_pitch_rate": -0.02,
        "rewards.weight.joint_acceleration": -4e-8,
        "rewards.weight.action_rate": -0.002,
        "rewards.weight.smoothness_2": -0.005,
        "rewards.weight.orientation": -0.5,
        "rewards.weight.body_height": -20.0,
        "rewards.weight.swing_clearance": -10.0,
        "rewards.weight.joint_power": -0.004,
        "rewards.weight.foot_drag": -0.2,
        "rewards.weight.collision": -0.7,
        "rewards.weight.joint_limits": -5.0,
        "rewards.weight.progress": 1.6,  # without these two it creeps down stairs
        "rewards.weight.stall": -1.2,
        "rewards.weight.survival": 0.6,
        "rewards.early": 0.3,
        "rewards.half_life": 400,
        "commands.default.step_height": 0.12,
        "commands.free.terrain_speed": (0.4, 0.8),
        "commands.free.cruise_share": 0.3,
        "terrain.flat_share": 0.2,
        "terrain.share.stairs_up": 0.6,
        "terrain.share.stairs_down": 0.4,
        "terrain.free_ways": (1.0, 0.0, 0.0, 0.0),
        "terrain.max_step": 0.22,
        "terrain.max_slope": 25.0,
        "randomization.push": 2.0,
        "ppo.entropy": 0.006,
        "ppo.discount": 0.98,
        "ppo.gae_lambda": 0.92,
    },
    "dreamwaq_table1": _DREAMWAQ,
    "energy": _NO_CLOCK
    | _only(forward_error=-20.0, drift=-1.0, joint_power=-0.06, alive=20.0, survival=6.0)
    | {
        "total_steps": ByDevice(9_000_000, 150_000_000),
        "network.symmetric": True,
        "termination.pitch": 0.2,
        "termination.roll": 0.4,
        "termination.height": 0.24,
        "termination.collision": True,
        **{f"terrain.share.{name}": float(name == "fractal") for name in KINDS},
        "terrain.flat_share": 0.0,
        "terrain.max_roughness": 0.04,
        "commands.given": ("vx",),
        "commands.least_speed": 0.3,
        "commands.vx": 1.6,
        "commands.max_backward": 0.0,
        "commands.stand_share": 0.0,
        "randomization.push": 0.5,
        "control.frame": ("joint_pos", "joint_vel", "tilt", "foot_contact", "last_target"),
        "control.history_bins": (1,) * 50,
        "estimator.kind": "rma",
        "estimator.latent": 8,
        "network.encoder": (256, 128),
        "network.estimates": (known := ("com_shift", "payload", "motors", "friction", "velocity", "gyro")),
        "network.privileged": known,
        "ppo.reward_scale": 0.003,
        "ppo.entropy": 0.0,  # nothing in this reward opposes noise, so a bonus makes it grow without end
    },
    "diffusion": _NO_CLOCK
    | _only(**_TRACKING)  # for the logs alone
    | {
        "algorithm": "diffusion",
        "total_steps": ByDevice(2_500_000, 50_000_000),
        "commands.given": (*USUAL, "skill"),
        "commands.march": True,  # so that the clock shows whenever a teacher reads it
        "control.action_scale": 0.25,  # the labels then vary about as much as the noise
        "terrain.flat_share": 0.5,
        "terrain.max_step": 0.22,
        "terrain.max_slope": 25.0,
        "terrain.start_level": 9,
        "randomization.push": 2.0,
        "network.encoder": (256, 128),
        "network.body": (256, 256),
        "network.privileged": ("velocity",),
        "network.initial_std": 0.2,
        "ppo.epochs": 1,
        "ppo.minibatches": ByDevice(8, 32),
        "ppo.learning_rate": 2e-3,
    },
    "report": _REPORT | _only(**_GAIT_REWARDS, **_POWER_REWARDS, barrier=0.5),
    "report_table3": _REPORT | _only(**_DREAMWAQ_REWARDS, swing_force=-4.0, stance_velocity=-4.0, barrier=0.5),
}
