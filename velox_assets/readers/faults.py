"""A file that no reader foresaw. It is set aside like any other, since left in the queue it would stop every update."""

from velox_assets.errors import VeloxError
from velox_ml.video.unreadable import UnreadableMedia

UNFORESEEN = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""What a file's content can cause. A failing disk, database or memory says nothing of the file, and is not here."""


def reason_of(error: Exception) -> str:
    if isinstance(error, VeloxError | UnreadableMedia):
        return str(error)
    return f"Velox failed to read it ({error!r:.200}). Save or export it afresh, and import it again."
