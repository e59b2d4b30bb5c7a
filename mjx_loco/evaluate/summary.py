"""What a scorecard says a policy can and cannot do, in a few lines."""

from collections.abc import Callable, Iterable
from typing import Any

from mjx_loco.task.gait import FREE

PASS = 0.9
_CROSSINGS = {
    "stairs_up": "Highest stairs up, cm",
    "stairs_down": "Highest stairs down, cm",
    "slope_up": "Steepest slope up, °",
    "slope_down": "Steepest slope down, °",
    "rough": "Roughest ground, cm",
}

Card = dict[str, Any]


def _largest(cells: Card) -> str:
    """The size up to which every cell passes."""
    reached = "none"
    for size, cell in cells.items():
        if cell["in_gait"]["share"] < PASS:
            break
        reached = size
    return reached


def _mean(cell: Card, name: str, digits: int = 0) -> str:
    return f"{cell[name]['mean']:.{digits}f}" if name in cell else "–"


def _worst_error(gait: Card, names: Iterable[str], factor: float, digits: int) -> str:
    ends = ([cell.get("error", {}).get("mean") for cell in gait["tracking"].get(name, {}).values()] for name in names)
    return ", ".join("fell" if None in each else f"{factor * max(each):.{digits}f}" if each else "–" for each in ends)


def _falls(gait: Card) -> str:
    cells = [gait[name] for name in ("any_command", "sudden_stop")]
    return f"{sum(cell['fell']['count'] for cell in cells)} of {sum(cell['trials'] for cell in cells)}"


_BY_GAIT: dict[str, Callable[[Card], str]] = {
    **{label: lambda gait, kind=kind: _largest(gait[kind]) for kind, label in _CROSSINGS.items()},
    "Top speed, m/s": lambda gait: _mean(gait["top_speed"], "speed_ms", 1),
    "Largest push, m/s": lambda gait: f"{gait['largest_push_ms']:g}",
    "Energy at 0.5 m/s, J/m": lambda gait: _mean(gait["economy"], "joules_per_m"),
    "Error of vx, m/s": lambda gait: _worst_error(gait, ["vx"], 1, 2),
    "Error of body, step, width, cm": lambda gait: _worst_error(
        gait, ("body_height", "step_height", "stance_width"), 100, 0
    ),
    "Falls on any command or a stop": _falls,
}


def by_gait(card: Card) -> list[list[str]]:
    """A table, with its heading first."""
    gaits = card["gaits"]
    return [["", *gaits], *([label, *map(measure, gaits.values())] for label, measure in _BY_GAIT.items())]


def errands(card: Card) -> dict[str, str]:
    """How it does when told only a velocity."""
    plain = card["gaits"].get(FREE) or next(iter(card["gaits"].values()))
    lines = {
        "J/m when told 0.25, 0.55, 1 m/s": [_mean(plain["cruise"][x], "joules_per_m") for x in ("0.25", "0.55", "1.0")],
        "J/m up, down 16 cm stairs": [_mean(cell, "joules_per_m") for cell in plain["effort"].values()],
        "Highest stairs other ways, cm": [
            f"{way}{'°' * way.isdigit()}: {_largest(cells)}" for way, cells in plain.get("ways", {}).items()
        ],
        "17 cm stairs, at the worst speed": [
            f"{kind} {min(cell['finished']['share'] for cell in cells.values()):.0%}"
            for kind, cells in plain.get("real_stairs", {}).items()
        ],
    }
    return {label: ", ".join(values) or "–" for label, values in lines.items()}


def scored(card: Card) -> str:
    facts = card["scored"]
    others = "".join(f", {key} {facts[key]}" for key in ("model", "actuator", "skill") if key in facts)
    return " ".join(
        f"{facts['policy']} on {card['robot']}{others}: {card['trials']} trials a cell, seed {card['seed']}".split()
    )


def aligned(rows: list[list[str]]) -> list[str]:
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def text(card: Card) -> str:
    rule = f"Sizes are the largest that {PASS:.0%} of trials finish in the gait."
    rule += f" The gait {FREE} is the policy's own choice." * (FREE in card["gaits"])
    plain = [["Told only a velocity", ""], *map(list, errands(card).items())]
    return "\n".join([scored(card), rule, *aligned(by_gait(card)), *aligned(plain)])


def crossing_text(card: Card) -> str:
    rows = [[card["crossing"], "finished", "in the gait", "fell", "J/m"]]
    for name, cell in card["gaits"].items():
        rows.append(
            [name, *(str(cell[key]["count"]) for key in ("finished", "in_gait", "fell")), _mean(cell, "joules_per_m")]
        )
    return "\n".join([scored(card), *aligned(rows)])
