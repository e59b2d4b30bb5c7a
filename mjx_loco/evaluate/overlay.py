"""The caption of a video: the command, and a diagram of commanded against measured footfalls."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.evaluate.trials import Record
from mjx_loco.sim.robot import LEGS
from mjx_loco.task import gait as clock

_SHOWN = 100  # control steps in the diagram
_INK, _PAPER, _COMMANDED, _MEASURED = (235, 238, 242), (24, 27, 33, 190), (110, 124, 146), (255, 170, 60)
_STYLE = {
    "body_height": "body {:.2f} m",
    "step_height": "step {:.2f} m",
    "step_frequency": "{:.1f} Hz",
    "skill": "skill {:g}",
}


class Overlay:
    def __init__(self, policy: ExportedPolicy, title: str, gait: str | None, record: Record, height: int) -> None:
        self.title, self.record, self.names, self.unit = title, record, policy.names, height / 36
        self.style = {name: label for name, label in _STYLE.items() if name in (*policy.obeyed, "skill")}
        self.font, self.wanted = ImageFont.load_default(self.unit), np.zeros_like(record.footfalls)
        if gait:
            duty = policy.description.get("duties", {}).get(gait, 0.5)
            self.wanted = (
                record.clock[:, None] + clock.offsets(np.array(policy.description["gaits"][gait]))
            ) % 1 < duty

    def drawn(self, pixels: np.ndarray, now: int) -> np.ndarray:
        image, unit, record = Image.fromarray(pixels), self.unit, self.record
        draw, command = ImageDraw.Draw(image, "RGBA"), dict(zip(self.names, record.command[now], strict=True))
        told = np.hypot(command["vx"], command.get("vy", 0))
        speed = np.linalg.norm(record.velocity[max(now - 20, 0) : now + 1, :2].mean(0))
        style = ", ".join(
            label.format(command[name]) for name, label in self.style.items() if command.get(name, -1) >= 0
        )
        text = f"{self.title}\ntold {told:.2f} m/s, measured {speed:.2f}\n{style}".strip()
        box = draw.textbbox((1.2 * unit, unit), text, self.font)
        draw.rounded_rectangle(np.add(box, np.array([-1, -1, 1, 1]) * unit / 2).tolist(), unit / 3, _PAPER)
        draw.text((1.2 * unit, unit), text, _INK, self.font)

        right, width = image.width - 1.2 * unit, min(14 * unit, image.width / 3)
        draw.rounded_rectangle((right - width - 2.4 * unit, 0.7 * unit, right + unit / 2, 5.9 * unit), unit / 3, _PAPER)
        window = np.s_[max(now + 1 - _SHOWN, 0) : now + 1]
        for leg, name in enumerate(LEGS):
            middle = (1.5 + 1.2 * leg) * unit
            draw.text((right - width - 2 * unit, middle), name, _INK, self.font, anchor="lm")
            for down, colour, half in ((self.wanted, _COMMANDED, 0.5), (record.footfalls, _MEASURED, 0.22)):
                edges = np.flatnonzero(np.diff(down[window, leg], prepend=False, append=False)) - len(down[window])
                for start, end in right + edges.reshape(-1, 2) * width / _SHOWN:
                    draw.rectangle((start, middle - half * unit, end, middle + half * unit), colour)
        return np.asarray(image)
