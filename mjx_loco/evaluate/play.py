"""A page, on loopback only, where the user drives the robot in the reference scene in real time."""

import time
import webbrowser
from collections import deque
from queue import SimpleQueue
from typing import Any

import numpy as np
import viser

from mjx_loco.evaluate import footfalls
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.policy import Policy
from mjx_loco.evaluate.stage import Stage
from mjx_loco.evaluate.trials import Conditions, Record, Rig, Trial, trial_model
from mjx_loco.run.console import say
from mjx_loco.run.runtime import stop_requests
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.task.commands import frequency_for

TERRAINS = {
    "flat": Course(),
    **{f"stairs {cm} cm": Course("stairs", cm / 100) for cm in (10, 15, 20, 25)},
    **{f"slope {degrees}°": Course("slope", degrees) for degrees in (20, 30)},
    "rough": Course("rough", 0.06),
}
_SLIDERS = {
    "vx": "Speed, m/s",
    "vy": "Sideways, m/s",
    "yaw_rate": "Turn, rad/s",
    "body_height": "Body height, m",
    "step_height": "Step height, m",
    "step_frequency": "Frequency, Hz",
    "stance_width": "Stance width, m",
    "body_pitch": "Pitch, rad",
}
_ONLY = np.array([0])


class Game:
    """The page's callbacks run on other threads, so they only queue what `step` then does."""

    def __init__(self, policy: Policy, server: viser.ViserServer) -> None:
        self.policy, self.stage, gui, info = (
            policy,
            Stage(server, policy.robot.size.length),
            server.gui,
            policy.description,
        )
        self.requests: SimpleQueue[Any] = SimpleQueue()
        self.recent: deque[Record] = deque(maxlen=round(1.5 / CONTROL_DT))
        self.falls, self.pushes, self.rng = 0, 0, np.random.default_rng()
        gui.configure_theme(show_share_button=False, show_logo=False, control_layout="fixed")
        self.terrain = gui.add_dropdown("Terrain", list(TERRAINS))
        self.gait = gui.add_dropdown("Gait", list(info["gaits"])) if info["gaits"] else None
        commands = zip(info["command_names"], info["command_ranges"], info["command_default"], strict=True)
        self.sliders: dict[str, Any] = {
            name: gui.add_slider(_SLIDERS[name], round(low, 2), round(high, 2), 0.01, round(default, 2))
            for name, (low, high), default in commands
            if name in _SLIDERS
        }
        self.force = gui.add_slider("Push, m/s", 0.0, 3.0, 0.1, 1.0)
        self.terrain.on_update(lambda _: self.requests.put(self.restart))
        for label, action in (("Push", self.push), ("Stop", self.stop), ("Restart", self.restart)):
            gui.add_button(label).on_click(lambda _, action=action: self.requests.put(action))  # type: ignore[misc]
        self.status = gui.add_markdown("")
        self.restart()

    def restart(self) -> None:
        start = (-self.policy.robot.size.length, 0.0, 0.0)
        trial = Trial(TERRAINS[self.terrain.value], Conditions(start=start), np.zeros(0))
        self.rig = Rig(self.policy, [trial])
        self.stage.build(trial_model(self.policy.robot, trial).compile())
        self.recent.clear()
        self.highest = 0.0

    def push(self) -> None:
        angle = self.rng.uniform(0, 2 * np.pi)
        self.rig.qvel[0, :2] += self.force.value * np.array([np.cos(angle), np.sin(angle)])
        self.pushes += 1

    def stop(self) -> None:
        for name in {"vx", "vy", "yaw_rate"} & set(self.sliders):
            self.sliders[name].value = max(0.0, self.sliders[name].min)

    def step(self) -> None:
        while not self.requests.empty():
            self.requests.get()()
        values = {name: slider.value for name, slider in self.sliders.items()}
        if "step_frequency" in values:
            vx = np.float64(values["vx"])
            values["step_frequency"] = frequency_for(self.policy.config.commands, vx, values["step_frequency"])
        self.recent.append(
            self.rig.step(_ONLY, self.policy.command(self.gait.value if self.gait else None, **values)[None])
        )
        self.highest = max(self.highest, self.rig.qpos[0, 2])
        if self.recent[-1].fell:
            self.falls += 1
            self.restart()

    def report(self) -> None:
        if self.recent:
            record = Record(*map(np.concatenate, zip(*self.recent, strict=True)))
            gait = footfalls.main_gait(record.footfalls).replace(footfalls.NONE, "no gait")
            self.status.content = (
                f"Measured: {gait} at {record.velocity[:, 0].mean():.2f} m/s, "
                f"turning {record.gyro[:, 2].mean():.2f} rad/s. Trunk at {record.qpos[-1, 2]:.2f} m, "
                f"highest {self.highest:.2f} m. "
                f"Pushes {self.pushes}, falls {self.falls}."
            )


def play(policy: Policy, port: int) -> None:
    """Runs until interrupted."""
    server = viser.ViserServer(host="127.0.0.1", port=port, label="mjx_loco", verbose=False)
    try:
        game, url = Game(policy, server), f"http://127.0.0.1:{server.get_port()}"
        say(f"Drive the robot at {url}. Ctrl-C ends it.")
        webbrowser.open(url)
        due, ticks = time.monotonic(), 0
        with stop_requests() as stop:  # a KeyboardInterrupt is lost if it lands in a finaliser
            while not stop:
                if server.get_clients():
                    game.step()
                    game.stage.show(game.rig.qpos[0])
                    if (ticks := ticks + 1) % 10 == 0:
                        game.report()
                due = max(due + CONTROL_DT, time.monotonic() - 0.1)  # after a stall, it does not race to catch up
                time.sleep(max(due - time.monotonic(), 0))
    finally:
        server.stop()
    raise KeyboardInterrupt
