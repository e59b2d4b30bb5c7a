"""Other methods as options over the one environment and the one PPO. docs/baselines.md describes each.

As in options.py, values are a Go1's and scale with the robot.
"""

from typing import Any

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
    "control.clock_range": 0.0,
    "control.max_acceleration": 0.0,
    "control.heading_gain": 0.0,
    "terrain.ways": (0.85, 0.1, 0.0, 0.05),
    "terrain.free_ways": (0.85, 0.1, 0.0, 0.05),
    "commands.given": USUAL,
    "commands.optional": (),
    "commands.default.step_height": 0.08,
    "terrain.flat_share": 0.3,
    "rewards.early": 1.0,
    "ppo.half_life": 0,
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
    "ppo.minibatches": 4,
    "ppo.optimizer": "adam",
    "ppo.learning_rate": 1e-3,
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
        "control.prior": 1.0,  # without it, a CPU's budget leaves a policy that hops when told to pace or bound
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
        "rewards.weight.vertical_velocity": -0.3,
        "rewards.weight.roll_pitch_rate": -0.02,
        "rewards.weight.joint_acceleration": -4e-8,
        "rewards.weight.action_rate": -0.002,
        "rewards.weight.smoothness_2": -0.005,
        "rewards.weight.orientation": -1.0,
        "rewards.weight.body_height": -20.0,
        "rewards.weight.swing_clearance": -1.0,
        "commands.default.step_height": 0.16,
        "terrain.flat_share": 0.15,
        "terrain.share.stairs_up": 0.8,
        "terrain.share.stairs_down": 0.25,
        "ppo.entropy": 0.004,  # with more, the gait comes to depend on the noise
    },
    "dreamwaq_table1": _DREAMWAQ,
    "energy": _NO_CLOCK
    | _only(forward_error=-20.0, drift=-1.0, work=-0.04, alive=20.0)
    | {
        **{f"terrain.share.{name}": float(name == "fractal") for name in KINDS},
        "terrain.flat_share": 0.0,
        "terrain.max_roughness": 0.05,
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
    "report": _REPORT | _only(**_GAIT_REWARDS, **_POWER_REWARDS, barrier=0.5),
    "report_table3": _REPORT | _only(**_DREAMWAQ_REWARDS, swing_force=-4.0, stance_velocity=-4.0, barrier=0.5),
}
