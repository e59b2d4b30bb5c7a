"""A page, on loopback only, where the user drives the robot in the reference scene in real time."""

import html
from collections import deque
from contextlib import suppress
from importlib import resources
from queue import SimpleQueue
from typing import Any

import numpy as np

from mjx_loco.evaluate import footfalls
from mjx_loco.evaluate.courses import Course
from mjx_loco.evaluate.crossings import Crossing
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.stage import Stage, real_time, staged
from mjx_loco.evaluate.trials import Conditions, Record, ReferenceSim, Trial, steps, trial_model
from mjx_loco.sim.actuator import CONTROL_DT
from mjx_loco.task.commands import VELOCITY
from mjx_loco.task.gait import FREE

TERRAINS = {
    "flat": Course(),
    **{f"stairs {cm} cm": Course("stairs", cm / 100) for cm in (10, 15, 20, 25)},
    **{f"slope {degrees}°": Course("slope", degrees) for degrees in (20, 30)},
    "rough": Course("rough", 0.06),
}
_SLIDERS = {
    "vx": "Speed, m/s",
    "vy": "Leftward, m/s",
    "yaw_rate": "Left turn, rad/s",
    "body_height": "Body height, m",
    "step_height": "Step height, m",
    "step_frequency": "Frequency, Hz",
    "stance_width": "Stance width, m",
    "duty": "Duty factor",
    "body_pitch": "Nose down, rad",
    "skill": "Skill",
}
_HELP = (
    "Hold <b>W S</b> to walk, <b>A D</b> to turn left and right, <b>Q E</b> to step left and right; or use a "
    "gamepad's sticks. Drag to orbit."
)
_ONLY = np.array([0])


class Session:
    """The page's callbacks run on other threads, so they only queue what `step` then does."""

    def __init__(self, policy: ExportedPolicy, stage: Stage, asked: Crossing | None) -> None:
        self.policy, self.stage, gui = policy, stage, stage.server.gui
        self.courses = ({asked.name: asked.course()} if asked else {}) | TERRAINS
        self.payload = (asked and asked.payload) or 0.0
        self.requests: SimpleQueue[Any] = SimpleQueue()
        self.recent: deque[Record] = deque(maxlen=steps(2))
        self.falls, self.pushes, self.fell, self.rng = 0, 0, False, np.random.default_rng()
        script = resources.files(__package__).joinpath("drive.js").read_text(encoding="utf-8")
        title = html.escape(f"{policy.robot.name} · mjx_loco")
        gui.add_html(
            f'<p style="margin:0 12px 8px;font-size:12px">{_HELP}</p>'
            f'<img hidden src="data:," data-title="{title}" onerror="{html.escape(script)}">'
        )
        self.status = gui.add_html("")
        self.terrain = gui.add_dropdown("Terrain", list(self.courses))
        anywhere = policy if policy.skill is None else policy.at_skill(0.5)  # the slider can leave either end
        self.gait = gui.add_dropdown("Gait", [gait or FREE for gait in anywhere.gaits])
        self.sliders: dict[str, Any] = {}
        self.left_to_it: set[str] = set()
        for (name, (low, high)), default in zip(policy.ranges.items(), policy.command(), strict=True):
            if name in _SLIDERS:
                start = (low + high) / 2 if default < low else default
                self.sliders[name] = gui.add_slider(
                    _SLIDERS[name], round(low, 2), round(high, 2), 0.01, round(start, 2)
                )
                self.sliders[name].on_update(
                    lambda _, name=name: self.requests.put(lambda: self.left_to_it.discard(name))
                )
        self.force = gui.add_slider("Push, m/s", 0.0, 3.0, 0.1, 1.0)
        self.sticks = gui.add_text("Keys, sticks", "0.0 0.0 0.0")
        self.sticks.on_update(lambda _: self.requests.put(self.steer))
        self.terrain.on_update(lambda _: self.requests.put(self.restart))
        self.let_it_choose()
        actions = {"Push": self.push, "Stop": self.stop, "Restart": self.restart}
        for label, action in (
            actions | ({"Let it choose the style": self.let_it_choose} if self.left_to_it else {})
        ).items():
            gui.add_button(label).on_click(lambda _, action=action: self.requests.put(action))  # type: ignore[misc]
        self.restart()

    def let_it_choose(self) -> None:
        self.left_to_it = set(self.policy.description.get("optional", ())) & set(self.sliders)

    def restart(self) -> None:
        """Standing, since the last command may be what felled it."""
        start = Conditions(start=(-0.75 * self.policy.robot.size.length, 0.0, 0.0), payload=self.payload)
        trial = Trial(self.courses[self.terrain.value], start, np.zeros(0))
        self.sim = ReferenceSim(self.policy, [trial])
        self.stage.build(trial_model(self.policy.robot, trial))
        self.recent.clear()
        self.highest = 0.0
        self.stop()

    def push(self) -> None:
        angle = self.rng.uniform(0, 2 * np.pi)
        self.sim.qvel[0, :2] += self.force.value * np.array([np.cos(angle), np.sin(angle)])
        self.pushes += 1

    def stop(self) -> None:
        self._set_velocity((0, 0, 0))

    def steer(self) -> None:
        with suppress(ValueError):  # the field can be typed in
            self._set_velocity(np.nan_to_num(np.array(self.sticks.value.split(), float)) * (0.8, 0.5, 1.0))

    def _set_velocity(self, values: Any) -> None:
        for name, value in zip(VELOCITY, values, strict=True):
            if slider := self.sliders.get(name):
                slider.value = float(np.clip(value, slider.min, slider.max))

    def step(self) -> None:
        while not self.requests.empty():
            self.requests.get()()
        values = {name: slider.value for name, slider in self.sliders.items() if name not in self.left_to_it}
        self.fell &= not any(values.get(name) for name in VELOCITY)
        command = self.policy.command(None if self.gait.value == FREE else self.gait.value, **values)
        self.recent.append(self.sim.step(_ONLY, command[None]))
        self.highest = max(self.highest, self.sim.qpos[0, 2])
        if self.recent[-1].fell:
            self.falls, self.fell = self.falls + 1, True
            self.restart()

    def report(self) -> None:
        if not self.recent:
            return
        record = Record(*map(np.concatenate, zip(*self.recent, strict=True)))
        gait = footfalls.main_gait(record.footfalls, self.policy.patterns).replace(footfalls.NONE, "no regular gait")
        (vx, vy, _), turn = record.velocity.mean(0).round(2) + 0, record.gyro[:, 2].mean().round(2) + 0
        moving = f"{html.escape(gait)} at {vx:.2f} m/s, {vy:.2f} m/s to the left, turning {turn:.2f} rad/s"
        lines = [
            "<b style='color:#c22'>It fell, and has started again, standing.</b>" * self.fell,
            f"Measured: {'standing' if record.footfalls[-steps(0.6) :].all() else moving}. "
            f"Trunk at {record.qpos[-1, 2]:.2f} m, highest {self.highest:.2f} m. "
            f"Pushes {self.pushes}, falls {self.falls}.",
            f"It chooses: {', '.join(sorted(self.left_to_it)).replace('_', ' ')}." * bool(self.left_to_it),
        ]
        self.status.content = "".join(f'<p style="margin:0 12px 8px;font-size:12px">{x}</p>' for x in lines if x)


def play(policy: ExportedPolicy, port: int, asked: Crossing | None) -> None:
    """Runs until interrupted."""
    with staged(policy.robot, port, "Drive") as stage:
        session = Session(policy, stage, asked)
        stage.open_browser()
        for tick in real_time(CONTROL_DT):
            if stage.server.get_clients():
                session.step()
                stage.show(session.sim.qpos[0])
                if tick % 10 == 0:
                    session.report()
    raise KeyboardInterrupt
