"""The one exception that commands print as a line instead of a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""


def one_line(cause: object, limit: int | None = None) -> str:
    """A library's message, fit to quote in one of ours."""
    return " ".join(str(cause).split())[:limit]
