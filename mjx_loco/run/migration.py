"""Brings what earlier releases saved up to the present format."""

import re
from typing import Any

import numpy as np

from mjx_loco.errors import UserError

FORMAT = 2
RENAMED = {"ppo.trace": "ppo.gae_lambda", "rewards.rough.": "rewards.off_flat."}

Arrays = dict[str, dict[str, np.ndarray]]  # by part and name

_GAITS_1 = {"trot": (0, 0.5, 0.5, 0), "pace": (0, 0.5, 0, 0.5), "bound": (0.5, 0.5, 0, 0), "hop": (0, 0, 0, 0)}
_TERRAINS_1 = ["flat", "stairs_up", "stairs_down", "slope_up", "slope_down", "rough", "blocks", "fractal"]
_IMPLIED_BY_1 = {  # the values at which later options change nothing
    "commands.gaits": [[name, offsets, 0.5] for name, offsets in _GAITS_1.items()],
    "robot.score_on": "trained",
    "commands.optional": [],
    "control.max_acceleration": 0,
    "control.heading_gain": 0,
    "control.limit_margin": 0,
    "control.swing": "triangle",
    "control.reflex": 0,
    "terrain.ways": [0.85, 0.1, 0, 0.05],
    "terrain.free_ways": [0.85, 0.1, 0, 0.05],
    "terrain.gait_demotion": 1,
    "randomization.drop": [0.03, 0.03],
    "ppo.half_life": 0,
    "rewards.early": 1,
    "rewards.flat_gain": 1,
    "ppo.smoothness": 0,
}
_ARRAYS_1 = {
    r"^policy/agent-actor-": "policy/actor-",
    r"^policy/agent-actor_normalizer-": "policy/normalizer-",
    r"^policy/agent-critic-": "critic/network-",
    r"^policy/agent-critic_normalizer-": "critic/normalizer-",
    r"^state/learner-agent-actor-": "learner/agent-policy-actor-",
    r"^state/learner-agent-actor_normalizer-": "learner/agent-policy-normalizer-",
    r"^state/learner-agent-critic-": "learner/agent-critic-network-",
    r"^state/learner-agent-critic_normalizer-": "learner/agent-critic-normalizer-",
    r"^state/learner-": "learner/",
    r"^state/robots-state-student-": "curricula/level-",
    r"^state/shared$": "curricula/frontier",
}


def check_format(version: int) -> None:
    if version > FORMAT:
        raise UserError(f"This was saved in format {version}, and this release reads up to {FORMAT}. Upgrade mjx_loco.")


def renamed(option: str) -> str:
    return next((new + option.removeprefix(old) for old, new in RENAMED.items() if option.startswith(old)), option)


def description(document: dict[str, Any]) -> dict[str, Any]:
    """The contents of a config.json, which an export holds too."""
    check_format(document["format"])
    if document["format"] == FORMAT:
        return document
    options = _IMPLIED_BY_1 | {renamed(name): value for name, value in document["options"].items()}
    return {"format": FORMAT, "options": options, "extensions": {}}


def checkpoint(arrays: Arrays, facts: dict[str, Any], options: Any) -> tuple[Arrays, dict[str, Any]]:
    """`options` are the run's. The episodes under way are not carried over, so each robot starts one on its level."""
    if facts["format"] == FORMAT:
        return arrays, facts
    parts: Arrays = {}
    for part, named in arrays.items():
        for name, value in named.items():
            matching = (
                re.sub(old, new, f"{part}/{name}") for old, new in _ARRAYS_1.items() if re.match(old, f"{part}/{name}")
            )
            new_part, _, new_name = next(matching, "/").partition("/")
            parts.setdefault(new_part, {})[new_name] = value
    gaits, limits = list(_GAITS_1), arrays["policy"]["speed_limits"]
    told = "gait" in options["commands.given"]  # if not, it kept four curricula for what is one gait
    if curricula := parts.get("curricula"):
        curricula["level-gait"] = curricula["level-gait"] * told
        curricula["frontier"] = curricula["frontier"] if told else curricula["frontier"].max(0, keepdims=True)
        shares = np.cumsum(options["terrain.ways"])[:-1]
        curricula["level-way"] = np.searchsorted(shares, np.arange(len(curricula["level-gait"])) * 0.618 % 1).astype(
            np.int32
        )
    progress = facts["steps"] / options["total_steps"]
    if options["max_minutes"]:
        progress = max(progress, facts.get("seconds", 0) / 60 / options["max_minutes"])
    return parts, facts | {
        "terrains": _TERRAINS_1,
        "speed_limits": dict(zip(gaits, limits.tolist(), strict=True)) if told else {"free": limits.max(0).tolist()},
        "ready": options["estimator.kind"] != "rma" or progress > (1 + options["estimator.teacher_share"]) / 2,
    }
