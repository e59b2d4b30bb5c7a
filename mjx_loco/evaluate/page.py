"""Self-contained HTML pages. Every piece of text goes through `escape`."""

import base64
import mimetypes
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from mjx_loco.evaluate import report, summary

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; color: #1c2026 }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: 1rem 0 }
td, th { padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #dde; text-align: left }
img, video { max-width: 100% } pre { overflow-x: auto; font-size: 12px }
"""
CONDITIONS = (
    "Trials run in MuJoCo's C engine at 2 ms, with the robot's full collision shapes. Each draws its friction (0.5 to "
    "1.2), payload (up to 1 kg on a Go1), latency (up to 20 ms), tread (26 to 32 cm), start pose and sensor noise. "
    "Stairs have eight steps, taken at 0.5 m/s. Nothing here was measured on a real robot."
)


def table(rows: Sequence[Sequence[Any]], heading: bool = True) -> str:
    def line(row: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) + "</tr>"

    return (
        "<table>" + "".join(line(row, "th" if heading and not i else "td") for i, row in enumerate(rows)) + "</table>"
    )


def embedded(path: Path) -> str:
    source = f"data:{mimetypes.guess_type(path.name)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    if path.suffix == ".mp4":
        return f'<video controls loop muted src="{source}"></video>'
    return f'<img alt="{escape(path.stem)}" src="{source}">'


def document(title: str, sections: dict[str, str]) -> str:
    """The sections' contents are HTML already. Empty ones are left out."""
    body = "".join(f"<h2>{escape(name)}</h2>{content}\n" for name, content in sections.items() if content)
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return f"{head}<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>\n{body}</html>\n"


def scorecard_page(card: dict[str, Any], pictures: Sequence[Path], videos: Sequence[Path]) -> str:
    facts = card["scored"] | {name: card[name] for name in ("robot", "trials", "seed")}
    sections = {
        "What it can do": f"<p>Sizes are the largest that {summary.PASS:.0%} of trials finish in the gait.</p>"
        + table(summary.by_gait(card)),
        "Told only a velocity": table(list(summary.errands(card).items()), heading=False),
        "Videos": "".join(map(embedded, videos)),
        "Plots": "".join(map(embedded, pictures)),
        "What was scored": table([fact for fact in facts.items() if fact[1] is not None], heading=False)
        + f"<p>{escape(CONDITIONS)}</p>",
        "Every cell": f"<pre>{escape(report.table(card))}</pre>",
    }
    return document(f"Scorecard of {card['robot']}", sections)
