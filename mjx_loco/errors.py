"""The one exception that commands print as a line instead of a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""
