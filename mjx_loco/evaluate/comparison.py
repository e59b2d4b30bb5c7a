"""Policies side by side: their scores, the options that differ, and their learning curves."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mjx_loco.errors import UserError, one_line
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
        columns.append({"Trials a cell": str(card["trials"])} | summary.errands(card) | cells)
    labels = dict.fromkeys(label for column in columns for label in column)
    return [[label, *(column.get(label, "–") for column in columns)] for label in labels]


def read_card(path: Path) -> summary.Card:
    try:
        card: summary.Card = json.loads(path.read_bytes())
        scores([card])
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise UserError(f"{path} is not a scorecard.json of this release: {one_line(repr(error), 100)}") from error
    return card


def compare(sources: Sequence[ExportedPolicy | Path], out: Path, trials: int, seed: int) -> str:
    """A path is that of a scorecard.json, which saves scoring its policy again."""
    if len(sources) < 2:
        raise UserError("A comparison needs at least two runs, exported files or scorecards.")
    paths = [source if isinstance(source, Path) else source.source for source in sources]
    runs = [run for path in paths if (run := RunFolder(path)).metrics.is_file()]
    columns: dict[str, Any] = {}
    for label, source in zip(curves.labels(paths), sources, strict=True):
        columns |= (
            {label: read_card(source)} if isinstance(source, Path) else {label + x.suffix: x for x in source.ends()}
        )
    policies = {name: column for name, column in columns.items() if isinstance(column, ExportedPolicy)}
    out.mkdir(parents=True, exist_ok=True)
    cards = columns | {name: scorecard.scorecard(policy, trials, seed) for name, policy in policies.items()}
    tables = {"Scores": [["", *cards], *scores([*cards.values()])]}
    if len(policies) > 1:
        tables["Options that differ"] = [["", *policies], *differing_options([*policies.values()])]
    sections = {title: page.table(rows) for title, rows in tables.items()}
    if runs:
        curves.figure(runs).savefig(out / "comparison.png")
        sections = {"Learning curves": page.embedded(out / "comparison.png")} | sections
    write_whole(out / "comparison.json", json.dumps(cards, indent=1) + "\n")
    write_whole(out / "comparison.html", page.document("Comparison", sections))
    return "\n\n".join("\n".join([title, *summary.aligned(rows)]) for title, rows in tables.items())
