"""A simulated Go2: the reference scene in real time, speaking the robot's protocol on loopback."""

import json
import time
from queue import SimpleQueue
from typing import Any

import mujoco
import numpy as np
from mjx_loco_driver import go2, link, messages

from mjx_loco.errors import UserError
from mjx_loco.evaluate.courses import TIMESTEP
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.stage import Stage, real_time, staged
from mjx_loco.evaluate.trials import Conditions, Trial, trial_model
from mjx_loco.run.console import say
from mjx_loco.sim.actuator import Motors, delivered
from mjx_loco.sim.robot import Robot

_NOMINAL = Motors(1.0, 1.0, 1.0, 1.0, 0.0, 0.0)
_NOISE = {"gyroscope": 0.02, "q": 5e-4, "dq": 0.1}  # standard deviations
_PRESS = 0.2  # s for which the page holds a button
_TRUNK_TOUCHES = 16  # in the reference scene's sensor data


class SimulatedGo2:
    """It starts lying, under its built-in controller, which ignores commands until it is released."""

    def __init__(self, robot: Robot, domain: int, asked: Crossing) -> None:
        if list(robot.joint_names) != go2.JOINTS or "go2" not in robot.name.lower():
            raise UserError(f"Only a Go2 can be served, and this policy's robot is {robot.name!r}. Try --robot=go2.")
        if not 1 <= domain <= 232:
            raise UserError(f"The domain must be from 1 to 232, not {domain}. Real robots are on 0.")
        self.robot, course, self._rng = robot, asked.course(), np.random.default_rng()
        self.spec = trial_model(robot, Trial(course, Conditions(payload=asked.payload or 0.0), np.zeros(0)))
        self.model = self.spec.compile()
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:3], self.data.qpos[7:] = (-1.0, 0, course.start_height + 0.13), go2.FOLDED
        self.released, self.highest, self.fell = False, 0.0, False
        self.motors = np.zeros((), messages.LOW_CMD)["motor_cmd"][:12]
        self.state = np.zeros((), messages.LOW_STATE)
        self.state["head"], self.state["bms_state"]["soc"], self.state["motor_state"]["temperature"] = (
            messages.HEAD,
            90,
            35,
        )
        self.remote = self.state["wireless_remote"].view(messages.REMOTE)
        self.remote["head"] = 0x5155
        self._link = link.Link(next(name for name in link.interfaces() if name in link.LOOPBACKS), domain)
        self._commands = self._link.reader("rt/lowcmd", messages.LowCmd)
        self._states = self._link.writer("rt/lowstate", messages.LowState)
        self._services = [
            (
                self._link.reader(f"rt/api/{name}/request", messages.Call),
                self._link.writer(f"rt/api/{name}/response", messages.Reply),
            )
            for name in ("motion_switcher", "sport")
        ]

    def hold(self, *buttons: str) -> None:
        self.remote["buttons"] = sum(1 << messages.BUTTONS.index(name) for name in buttons)

    def step(self) -> None:
        data, command = self.data, link.newest(self._commands)
        if self.released and command is not None and _valid(command):
            self.motors = command["motor_cmd"][:12]
        if self.state["tick"] % 20 == 0:
            self._answer()
        motors, angle, speed = self.motors, data.qpos[7:], data.qvel[6:]
        wanted = motors["tau"] + motors["kp"] * (motors["q"] - angle) + motors["kd"] * (motors["dq"] - speed)
        data.qfrc_applied[6:] = delivered(self.robot, _NOMINAL, np.nan_to_num(wanted) * (motors["mode"] == 1), speed)
        mujoco.mj_step(self.model, data)
        self.highest = max(self.highest, data.qpos[2])
        self.fell |= bool(
            data.sensordata[_TRUNK_TOUCHES] and motors["kp"].max() == np.float32(self.robot.kp)
        )  # under the policy
        self.publish(self._sensed())

    def _sensed(self) -> Any:
        state, data, imu, joints = self.state, self.data, self.state["imu_state"], self.state["motor_state"][:12]
        imu["quaternion"], joints["tau_est"], joints["mode"] = (
            data.qpos[3:7],
            data.qfrc_applied[6:],
            self.motors["mode"],
        )
        for part, name, true in (
            (imu, "gyroscope", data.qvel[3:6]),
            (joints, "q", data.qpos[7:]),
            (joints, "dq", data.qvel[6:]),
        ):
            part[name] = self._rng.normal(true, _NOISE[name])
        state["tick"] = (int(state["tick"]) + round(1e3 * TIMESTEP)) % 2**32
        state["crc"] = messages.record_crc(state)
        return state

    def publish(self, state: Any) -> None:
        self._states.write(messages.LowState.holding(state))

    def _answer(self) -> None:
        for calls, replies in self._services:
            for call in (call for call in calls.take(8) if isinstance(call, messages.Call)):
                identity = call.header.identity
                self.released |= identity.api_id == messages.RELEASE
                known = identity.api_id in (messages.CHECK_MODE, messages.RELEASE, messages.LIE_DOWN)
                mode = json.dumps({"form": "0", "name": "" if self.released else "normal"})
                replies.write(
                    messages.Reply(messages.ReplyHeader(identity, messages.Status(0 if known else 3203)), mode, [])
                )

    def summary(self) -> str:
        x, y, z = self.data.qpos[:3]
        fate = "fell" if self.fell else "never fell"
        return f"At x {x:.2f}, y {y:.2f}, z {z:.2f} m; highest {self.highest:.2f} m; it {fate}."


def _valid(command: Any) -> bool:
    return tuple(command["head"]) == messages.HEAD and command["crc"] == messages.record_crc(command)


class _Remote:
    """The page's buttons and sliders stand in for the remote."""

    def __init__(self, stage: Stage) -> None:
        gui, self.presses, self.until = stage.server.gui, SimpleQueue[set[str]](), 0.0
        self.status = gui.add_markdown("")
        for action, chord in go2.CHORDS.items():
            button = gui.add_button(f"{'+'.join(sorted(chord, key=messages.BUTTONS.index))}: {action}")
            button.on_click(lambda _, chord=chord: self.presses.put(chord))  # type: ignore[misc]
        labels = {"ly": "Stick forward", "lx": "Stick right", "rx": "Turn right"}
        self.sticks = {name: gui.add_slider(label, -1.0, 1.0, 0.05, 0.0) for name, label in labels.items()}

    def update(self, robot: SimulatedGo2) -> None:
        if time.monotonic() > self.until:
            robot.hold(*() if robot.remote["buttons"] or self.presses.empty() else self.presses.get())
            self.until = time.monotonic() + _PRESS
            self.status.content = robot.summary()
        for name, slider in self.sticks.items():
            robot.remote[name] = slider.value


def serve(robot: Robot, domain: int, port: int, asked: Crossing) -> None:
    """Runs until interrupted."""
    simulated = SimulatedGo2(robot, domain, asked)
    with staged(robot, port, "Watch") as stage:
        remote = _Remote(stage)
        stage.build(simulated.spec.copy())
        say(f"Serving a Go2 on loopback, in DDS domain {domain}.")
        stage.open_browser()
        for tick in real_time(TIMESTEP):
            simulated.step()
            if tick % 20 == 0 and stage.server.get_clients():
                remote.update(simulated)
                stage.show(simulated.data.qpos)
    say(simulated.summary())
    raise KeyboardInterrupt
