"""Turns the operator's sticks, buttons and keys into the policy's command."""

from __future__ import annotations

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from mjx_loco_driver.interface import Request
from mjx_loco_driver.policy import Policy

KEYS_HELP = "u up, p policy, l lie down, SPACE damp; w s a d q e move, x stop; g gait, + - height, c let it choose"
_ACTIONS = {"u": "up", "p": "policy", "l": "down", " ": "damp", "g": "gait", "+": "higher", "-": "lower", "c": "choose"}
_NUDGES = {"w": (1, 0, 0), "s": (-1, 0, 0), "q": (0, 1, 0), "e": (0, -1, 0), "a": (0, 0, 1), "d": (0, 0, -1)}
_DEADBAND, _HEIGHTS = 0.08, 6


class Operator:
    def __init__(self, policy: Policy, speed: float, say: Callable[[str], None]) -> None:
        """`speed` is the m/s of a full stick."""
        self.policy, self.say, self.full = policy, say, {"vx": speed, "vy": speed / 2, "yaw_rate": 1.0}
        chooses = "gait" in policy.info.get("optional", ()) or not policy.info["gaits"]
        self.gaits = [*[None] * chooses, *policy.info["gaits"]]
        self.style: dict[str, float] = {}

    def command(self, request: Request | None) -> np.ndarray:
        for action in request.actions if request else ():
            self._act(action)
        sticks = np.clip(np.nan_to_num((request or Request()).sticks), -1, 1)
        velocity = {name: full * x * (abs(x) > _DEADBAND) for (name, full), x in zip(self.full.items(), sticks)}
        return self.policy.command(
            self.gaits[0], **self.style, **{n: x for n, x in velocity.items() if n in self.policy.ranges}
        )

    def _act(self, action: str) -> None:
        if action == "gait":
            self.gaits.append(self.gaits.pop(0))
            self.say(f"Gait: {self.gaits[0] or 'its own choice'}.")
        elif action == "choose":
            self.style.clear()
            self.say("Height: its own choice.")
        elif action in ("higher", "lower") and "body_height" in self.policy.ranges:
            low, high = self.policy.ranges["body_height"]
            change = (high - low) / _HEIGHTS * (1 if action == "higher" else -1)
            self.style["body_height"] = min(max(self.style.get("body_height", high - abs(change)) + change, low), high)
            self.say(f"Height: {self.style['body_height']:.2f} m.")


class Keys:
    """Each press of a key that moves changes a stick by a quarter."""

    def __init__(self) -> None:
        self.sticks, self.closed = np.zeros(3), False

    def request(self, now: float) -> Request | None:
        typed = ""
        if not self.closed and select.select([sys.stdin], [], [], 0)[0]:
            with suppress(OSError):  # the terminal has gone
                typed = os.read(sys.stdin.fileno(), 256).decode(errors="ignore").lower()
            self.closed = not typed
        for key in typed:
            self.sticks = np.clip(self.sticks + np.divide(_NUDGES.get(key, 0), 4), -1, 1) * (key not in "xupl ")
        return (
            None
            if self.closed
            else Request(tuple(_ACTIONS[key] for key in typed if key in _ACTIONS), tuple(self.sticks))
        )


@contextmanager
def keys() -> Iterator[Keys]:
    before = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    if before:
        tty.setcbreak(sys.stdin)
    try:
        yield Keys()
    finally:
        with suppress(termios.error):
            if before:
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
