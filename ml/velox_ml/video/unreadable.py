"""The refusal of a media file, told apart from a failure of the computer that reads it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class UnreadableMedia(ValueError):
    """The message gives the cause and the cure, without the file's name."""


def _is_the_computers(error: Exception) -> bool:
    # Decoders have kinds of their own for damage, or give no number, or seek to a place that cannot be.
    of_the_system = isinstance(error, OSError) and type(error).__module__ == "builtins"
    return of_the_system and getattr(error, "errno", None) not in (None, errno.EINVAL)


@contextmanager
def refusing_damage(refusal: UnreadableMedia, *kinds: type[Exception]) -> Iterator[None]:
    """Raises `refusal` for a decoder's errors. A refusal is stored for good, so a disk that fails must not give one."""
    try:
        yield
    except kinds as error:
        if isinstance(error, UnreadableMedia) or _is_the_computers(error):
            raise
        raise refusal from None
