"""Policies side by side: their scores, the options that differ, and their learning curves."""

import json
from collections.abc import Sequence
from pathlib import Path

from mjx_loco.errors import UserError
from mjx_loco.evaluate import curves, page, scorecard, summary
from mjx_loco.evaluate.policy import ExportedPolicy
from mjx_loco.run.folder import RunFolder, write_whole


def differing_options(policies: Sequence[ExportedPolicy]) -> list[list[str]]:
    names = dict.fromkeys(name for policy in policies for name in policy.options)
    rows = [[name, *(str(policy.options.get(name, "–")) for policy in policies)] for name in names]
    return [row for row in rows if len(set(row[1:])) > 1]


def scores(cards: Sequence[summary.Card]) -> list[list[str]]:
    columns = []
    for card in cards:
        (_, *gaits), *rows = summary.by_gait(card)
        cells = {f"{gait}: {label}": row[i] for i, gait in enumerate(gaits) for label, *row in rows}
        columns.append(summary.errands(card) | cells)
    labels = dict.fromkeys(label for column in columns for label in column)
    return [[label, *(column.get(label, "–") for column in columns)] for label in labels]


def compare(policies: Sequence[ExportedPolicy], out: Path, trials: int, seed: int) -> str:
    if len(policies) < 2:
        raise UserError("A comparison needs at least two runs or exported files.")
    names = curves.labels([policy.source for policy in policies])
    out.mkdir(parents=True, exist_ok=True)
    cards = [scorecard.scorecard(policy, trials, seed) for policy in policies]
    tables = {
        f"Scores, of {trials} trials a cell": [["", *names], *scores(cards)],
        "Options that differ": [["", *names], *differing_options(policies)],
    }
    sections = {title: page.table(rows) for title, rows in tables.items()}
    if runs := [run for policy in policies if (run := RunFolder(policy.source)).metrics.is_file()]:
        curves.figure(runs).savefig(out / "comparison.png")
        sections = {"Learning curves": page.embedded(out / "comparison.png")} | sections
    write_whole(out / "comparison.json", json.dumps(dict(zip(names, cards, strict=True)), indent=1) + "\n")
    write_whole(out / "comparison.html", page.document("Comparison", sections))
    return "\n\n".join("\n".join([title, *summary.aligned(rows)]) for title, rows in tables.items())
