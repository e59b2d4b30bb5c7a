"""The scorecard as a table and as a figure."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_UNITS = {"stairs_up": " cm", "stairs_down": " cm", "slope_up": "°", "slope_down": "°", "rough": " cm"}


def _number(cell: dict[str, Any], name: str, digits: int, which: str = "mean") -> str:
    return f"{cell[name][which]:.{digits}f}" if name in cell else "–"


def _crossed(cell: dict[str, Any]) -> str:
    good, (low, high) = cell["in_gait"], cell["in_gait"]["interval"]
    return f"{cell['finished']['count']:>2} {good['count']:>2} ({low:.0%}–{high:.0%})"


def table(card: dict[str, Any]) -> str:
    gaits = card["gaits"]
    first = next(iter(gaits.values()))
    lines = [
        f"{card['trials']} trials a cell, in the reference scene",
        " " * 38 + "".join(f"{name:<20}" for name in gaits),
    ]

    def row(label: str, text: Callable[[dict[str, Any]], Any]) -> None:
        lines.append(f"  {label:<35} " + "".join(f"{text(gait)!s:<20}" for gait in gaits.values()))

    def each(label: str, path: Sequence[str], text: Callable[[dict[str, Any]], Any]) -> None:
        def at(node: dict[str, Any]) -> Any:
            for key in path:
                node = node.get(key, {})
            return text(node) if node else "–"

        row(label, at)

    def numbers(path: Sequence[str], *entries: tuple[str, str, int]) -> None:
        for label, name, digits in entries:
            each(label, path, lambda cell, name=name, digits=digits: _number(cell, name, digits))  # type: ignore[misc]

    def failures(cell: dict[str, Any]) -> str:
        return f" ({cell['fell']['count']} fell)" if cell["fell"]["count"] else ""

    lines.append("Trials that finish, that finish in the gait, and the 95% interval of the latter")
    for kind, unit in _UNITS.items():
        for size in first[kind]:
            each(f"{kind.replace('_', ' ')} {size}{unit}", (kind, size), _crossed)
    lines.append("Mean error on flat ground, in the command's unit")
    for name, ends in first["tracking"].items():
        for end in ends:
            each(f"{name} = {end}", ("tracking", name, end), lambda cell: _number(cell, "error", 3) + failures(cell))
    lines.append("Gait measured on flat ground, in trials")
    for name in first["confusion"]:
        row(name, lambda gait, name=name: gait["confusion"][name])  # type: ignore[misc]
    if "change_from" in first:
        lines.append("Change of gait: trials that changed, and the longest time in s")
        for name in (name for name in gaits if "change_from" in gaits[name]):
            each(
                f"from {name}",
                ("change_from", name),
                lambda c: f"{c['changed']['count']:>2} {_number(c, 'seconds', 2, 'max')}",
            )
    effort = (
        ("mechanical power, W", "power_w", 1),
        ("peak torque, N·m", "peak_torque_nm", 1),
        ("share of time on a joint limit", "joint_limit_share", 3),
        ("share of time with a leg touching", "leg_contact_share", 3),
    )
    lines.append("At 0.5 m/s on flat ground")
    numbers(("economy",), *effort, ("cost of transport", "cost_of_transport", 2))
    smoothness = (
        ("trunk acceleration, m/s² RMS", "trunk_acceleration_ms2", 1),
        ("target second difference, rad RMS", "target_jerk_rad", 3),
    )
    lines.append("Up 15 cm stairs")
    numbers(("stairs_up", "15"), *effort, *smoothness)
    lines.append("Limits")
    each("top speed, m/s", ("top_speed",), lambda cell: _number(cell, "speed_ms", 2) + failures(cell))
    row("largest push that 90% survive, m/s", lambda gait: gait["largest_push_ms"])
    each("falls under any command in range", ("any_command",), lambda cell: cell["fell"]["count"])
    each("falls in a stop from top speed", ("sudden_stop",), lambda cell: cell["fell"]["count"])
    numbers(("heading_drift",), ("heading drift in 20 s, degrees", "degrees", 1))
    numbers(("dropped",), ("error of height after a drop, m", "error", 3))
    lines.append("Told only a velocity")
    plain = next(gait for gait in gaits.values() if "cruise" in gait)
    for speed in plain["cruise"]:
        numbers(
            ("cruise", speed),
            (f"told {speed} m/s: speed", "speed_ms", 3),
            (f"told {speed} m/s: J/m", "joules_per_m", 0),
        )
    for kind in plain["effort"]:
        label = f"{kind.replace('_', ' ')} 16 cm:"
        numbers(
            ("effort", kind), (f"{label} J/m", "joules_per_m", 0), (f"{label} roll, pitch, rad/s", "roll_pitch_rate", 2)
        )
    for group, label in (("ways", "up, {}, {} cm"), ("real_stairs", "up 17 cm, {}, {} m/s")):
        for name, cells in plain.get(group, {}).items():
            for size in cells:
                each(label.format(name, size), (group, name, size), _crossed)
    lines.append("Told to stand: trials that stood, and the mean drift in m over 4 s")
    for ground in first["stand"]:
        each(ground, ("stand", ground), lambda cell: f"{cell['stood']['count']:>2} {_number(cell, 'drift_m', 3)}")
    return "\n".join(line.rstrip() for line in lines)


def figure(card: dict[str, Any]) -> Figure:
    result = Figure(figsize=(12, 7), layout="constrained")
    *panels, matrix = result.subplots(2, 3).ravel()
    gaits = card["gaits"]
    for axes, kind in zip(panels, ("stairs_up", "stairs_down", "push", "slope_up", "slope_down"), strict=True):
        for name, gait in gaits.items():
            sizes = [float(size) for size in gait[kind]]
            shares = [cell["survived" if kind == "push" else "in_gait"] for cell in gait[kind].values()]
            (line,) = axes.plot(sizes, [100 * s["share"] for s in shares], "o-", label=name)
            axes.fill_between(
                sizes, *(100 * np.array([s["interval"] for s in shares]).T), color=line.get_color(), alpha=0.1
            )
        label = "survived, %" if kind == "push" else "finished in the gait, %"
        axes.set(title=kind.replace("_", " "), xlabel=_UNITS.get(kind, "m/s").strip(), ylabel=label, ylim=(-3, 103))
    panels[0].legend()
    counts = np.array([list(gait["confusion"].values()) for gait in gaits.values()])
    matrix.imshow(counts, cmap="Blues", vmax=1.6 * counts.max())
    for (y, x), count in np.ndenumerate(counts):
        matrix.text(x, y, str(count), ha="center", va="center")
    matrix.set(title="gait on flat ground", xlabel="measured", ylabel="commanded")
    matrix.set_xticks(range(counts.shape[1]), next(iter(gaits.values()))["confusion"])
    matrix.set_yticks(range(len(gaits)), gaits)
    result.suptitle(f"{card['robot']}: {card['trials']} trials a cell, with 95% intervals", parse_math=False)
    return result
