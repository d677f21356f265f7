"""The one error that commands show without a traceback."""


class VeloxError(Exception):
    """Something that the user can cure. The message names the cause and the cure."""
