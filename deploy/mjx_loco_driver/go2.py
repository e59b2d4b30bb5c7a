"""The transport of a Unitree Go2."""

from __future__ import annotations

import json
import time
from typing import Any

import numpy as np

from mjx_loco_driver import messages
from mjx_loco_driver.interface import JointCommand, Reading, Refusal, Request
from mjx_loco_driver.link import Link, newest
from mjx_loco_driver.policy import Policy

JOINTS = [f"{leg}_{link}_joint" for leg in ("FR", "FL", "RR", "RL") for link in ("hip", "thigh", "calf")]
FOLDED = np.tile([0.0, 1.36, -2.65], 4)
REMOTE_HELP = "L2+A up, Start policy, L2+Down lie down, L2+B damp; Right gait, Up Down height, Left let it choose"
CHORDS = {
    **{"damp": {"L2", "B"}, "up": {"L2", "A"}, "down": {"L2", "Down"}, "policy": {"Start"}},
    **{"gait": {"Right"}, "higher": {"Up"}, "lower": {"Down"}, "choose": {"Left"}},
}
_REMOTE_PATIENCE, _PATIENCE, _TRIES = 3.0, 5.0, 8  # s, s, and releases


class Go2:
    folded = FOLDED

    def __init__(self, policy: Policy, interface: str, domain: int) -> None:
        """Only listens, until `take_over`."""
        if "go2" not in policy.robot.lower() or policy.info["joint_names"] != JOINTS:
            raise Refusal(f"The policy was made for the robot {policy.robot!r}, and this is the driver of a Go2.")
        if "foot_contact" in policy.sensors:
            raise Refusal("The policy reads foot contacts, and a Go2's force sensors are not calibrated.")
        self._link = Link(interface, domain)
        self._states = self._link.reader("rt/lowstate", messages.LowState)
        self._remote, self._remote_seen, self._held = np.zeros(1, messages.REMOTE)[0], -np.inf, set(messages.BUTTONS)
        self._command = np.zeros((), messages.LOW_CMD)
        self._command["head"], self._command["level_flag"], motors = messages.HEAD, 0xFF, self._command["motor_cmd"]
        motors["mode"], motors["q"][12:], motors["dq"][12:] = 1, messages.STOP_ANGLE, messages.STOP_SPEED
        first, began = self._next_tick()
        time.sleep(1)
        self._tick, ended = self._next_tick()
        if not (ticks := (self._tick - first) % 2**32):
            raise Refusal("The robot's tick stands still.")
        self._tick_seconds, self._stamp = float(f"{(ended - began) / ticks:.0e}"), 0.0  # its unit is unconfirmed

    def _next_tick(self) -> tuple[int, float]:
        deadline = time.monotonic() + _PATIENCE
        while (state := newest(self._states)) is None:
            if time.monotonic() > deadline:
                raise Refusal("No state comes from a Go2. Check --interface, --domain and the cable.")
            time.sleep(0.001)
        return int(state["tick"]), time.monotonic()

    def take_over(self) -> None:
        others = self._link.reader("rt/lowcmd", messages.LowCmd)
        switcher, sport = self._service("motion_switcher"), self._service("sport")
        time.sleep(0.5)  # for replies to find their readers
        for _ in range(_TRIES):
            if not json.loads(self._call(switcher, messages.CHECK_MODE, required=True) or "{}").get("name"):
                break
            self._call(sport, messages.LIE_DOWN)
            time.sleep(1)
            self._call(switcher, messages.RELEASE)
        else:
            raise Refusal("The built-in controller would not let go.")
        others.take(8)
        time.sleep(0.3)
        if newest(others) is not None:
            raise Refusal("Another program is sending commands to the motors. Stop it first.")
        self._commands = self._link.writer("rt/lowcmd", messages.LowCmd)

    def _service(self, name: str) -> tuple[Any, Any]:
        calls, replies = f"rt/api/{name}/request", f"rt/api/{name}/response"
        return self._link.writer(calls, messages.Call), self._link.reader(replies, messages.Reply)

    def _call(self, service: tuple[Any, Any], api: int, required: bool = False) -> str:
        (calls, replies), identity = service, messages.Identity(time.monotonic_ns(), api)
        header = messages.CallHeader(identity, messages.Lease(0), messages.CallPolicy(0, False))
        for attempt in range(round(_PATIENCE / 0.01)):
            if attempt % 100 == 0:  # a call is lost until the writer has matched, which version 0.10 does not tell
                calls.write(messages.Call(header, "{}", []))
            for reply in replies.take(8):
                if isinstance(reply, messages.Reply) and reply.header.identity.id == identity.id:
                    if required and reply.header.status.code:
                        raise Refusal(f"The robot's motion switcher answered with error {reply.header.status.code}.")
                    return str(reply.data)
            time.sleep(0.01)
        if required:
            raise Refusal("The robot's motion switcher does not answer.")
        return ""

    def read(self) -> Reading | None:
        state = newest(self._states)
        # A robot that fills in no CRC leaves it zero.
        if state is None or state["crc"] and state["crc"] != messages.record_crc(state):
            return None
        ticks = (int(state["tick"]) - self._tick + 2**31) % 2**32 - 2**31  # the counter wraps
        if ticks <= 0:
            return None
        self._tick, self._stamp = int(state["tick"]), self._stamp + ticks * self._tick_seconds
        self._remote = np.frombuffer(state["wireless_remote"].tobytes(), messages.REMOTE)[0]
        (w, x, y, z), motors = state["imu_state"]["quaternion"].astype(float), state["motor_state"][:12]
        gravity = np.array([2 * (w * y - x * z), -2 * (y * z + w * x), x * x + y * y - w * w - z * z])
        joints = (motors[name].astype(float) for name in ("q", "dq", "tau_est"))
        health = {"temperature": float(motors["temperature"].max()), "battery": float(state["bms_state"]["soc"])}
        return Reading(self._stamp, state["imu_state"]["gyroscope"].astype(float), gravity, *joints, **health)  # type: ignore[arg-type]

    def request(self, now: float) -> Request | None:
        remote, before = self._remote, self._held
        if any(remote.tobytes()):
            self._remote_seen = now
        self._held = held = {name for bit, name in enumerate(messages.BUTTONS) if int(remote["buttons"]) >> bit & 1}
        actions = tuple(name for name, chord in CHORDS.items() if chord == held and not chord <= before)
        request = Request(
            ("damp",) if CHORDS["damp"] <= held else actions, (remote["ly"], -remote["lx"], -remote["rx"])
        )
        return request if now - self._remote_seen < _REMOTE_PATIENCE else None

    def send(self, joints: JointCommand) -> None:
        motors = self._command["motor_cmd"][:12]
        motors["q"], motors["kp"], motors["kd"] = joints
        self._command["crc"] = messages.record_crc(self._command)
        self._commands.write(messages.LowCmd.holding(self._command))
