"""Learning curves, of one run or of several overlaid."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mjx_loco.errors import UserError
from mjx_loco.run.folder import RunFolder
from mjx_loco.run.metrics import Row, read_metrics
from mjx_loco.run.opening import FREE_ON_RESUME

_OF_ONE = {
    "episode/return": "Episode return",
    "step/reward": "Reward per step",
    "step/speed_error": "Speed error on flat ground, m/s",
    "power/": "Power on flat ground, W",
    "gait_match/": "Footfalls that follow the clock",
    "level/": "Terrain level",
    "stair_level/": "Stair level by gait",
    "episode/fell": "Episodes that end in a fall",
}
_OF_SEVERAL = {name: title for name, title in _OF_ONE.items() if not name.endswith("/")} | {
    "step/power": "Power on flat ground, W",
    "level/stairs_up": "Level going up stairs",
    "level/stairs_down": "Level going down stairs",
    "ppo/action_std": "Exploration noise",
}
_POINTS = 150


def labels(paths: Sequence[Any]) -> list[str]:
    """The ends of paths, as short as tells them apart."""
    parts = [path.resolve().parts for path in paths]
    count = next(n for n in range(1, 100) if len({each[-n:] for each in parts}) == len(set(parts)))
    names = ["/".join(each[-count:]) for each in parts]
    return [name + f" ({names[:i].count(name) + 1})" * (name in names[:i]) for i, name in enumerate(names)]


def _series(rows: Sequence[Row], name: str) -> np.ndarray:
    """(2, points): million steps, and means over runs of iterations."""
    points = np.array([(row["steps"] / 1e6, row[name]) for row in rows if name in row]).reshape(-1, 2)
    chunks = np.array_split(points, min(len(points), _POINTS)) if len(points) else []
    return np.reshape([chunk.mean(0) for chunk in chunks], (-1, 2)).T


def figure(runs: Sequence[RunFolder]) -> Figure:
    if not runs:
        raise UserError("Learning curves need a run folder.")
    seeds = defaultdict(list)
    for run, label in zip(runs, labels([run.path for run in runs]), strict=True):
        options = {
            name: value for name, value in run.document()["options"].items() if name not in ("seed", *FREE_ON_RESUME)
        }
        seeds[repr(options), (run.path / "robot.xml").read_bytes()].append((label, read_metrics(run.metrics)))
    result = Figure(figsize=(15, 6.5), layout="constrained")
    panels = _OF_ONE if len(runs) == 1 else _OF_SEVERAL
    for axes, (prefix, title) in zip(result.subplots(2, 4).ravel(), panels.items(), strict=True):
        legend = {}
        for group in seeds.values():
            names = dict.fromkeys(name for _, rows in group for row in rows[:: len(rows) // 50 + 1] for name in row)
            for name in (name for name in names if name == prefix or prefix.endswith("/") and name.startswith(prefix)):
                curves = [curve for _, rows in group if (curve := _series(rows, name)).size]
                x = min((x for x, _ in curves), key=max)
                ys = np.array([np.interp(x, *curve) for curve in curves])
                (line,) = axes.plot(x, ys.mean(0))
                axes.fill_between(x, ys.min(0), ys.max(0), color=line.get_color(), alpha=0.2, linewidth=0)
                label = group[0][0] + f", {len(group)} seeds" * (len(group) > 1)
                legend[line] = name.split("/")[1] if len(runs) == 1 else label
        axes.set(title=title, xlabel="million steps")
        if len(legend) > 1 or legend and len(runs) > 1:
            for text in axes.legend(legend, legend.values(), fontsize="small").get_texts():
                text.set_parse_math(False)
    return result
