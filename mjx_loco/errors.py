"""The one exception that commands print as a line instead of a traceback."""

from collections.abc import Collection, Iterable


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""


def one_line(cause: object, limit: int | None = None) -> str:
    """A library's message, fit to quote in one of ours."""
    return " ".join(str(cause).split())[:limit]


def check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f"There is no {kind} {name!r}. Choose from: {', '.join(known) or 'none'}.")
