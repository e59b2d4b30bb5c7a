"""Messages and progress bars, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(**options: Any) -> tqdm:
    """In a log file, where each redraw is a new line, the bar redraws less often."""
    return tqdm(dynamic_ncols=True, mininterval=0.5 if sys.stderr.isatty() else 5, **options)
