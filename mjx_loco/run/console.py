"""Messages and progress bars, on standard error."""

import os
import sys
from typing import Any

from tqdm import tqdm


class _Stderr:
    """Outlives its reader: Ctrl-C ends a `tee` first, and a hang-up the terminal, and the run must still be saved."""

    def write(self, text: str) -> None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


_STDERR: Any = _Stderr()


def say(message: str) -> None:
    tqdm.write(message, file=_STDERR)


def progress(**options: Any) -> tqdm:
    """In a log file, where each redraw is a new line, the bar redraws less often."""
    return tqdm(file=_STDERR, dynamic_ncols=True, mininterval=0.5 if sys.stderr.isatty() else 5, **options)
