"""A full disk and a lost database, in the user's terms. Every library words them its own way."""

import shutil
import traceback
from pathlib import Path

from velox_assets.errors import VeloxError

_CARRY_ON = "Nothing is lost: run the command again to carry on."
# Less than the database needs for one more file of its log, and some to spare.
_FULL_BELOW_BYTES = 32 << 20
_NO_SPACE = ("No space left on device", "Disk quota exceeded", "not enough space on the disk")
# libpq's words and the server's, which psycopg2, ADBC, SQLAlchemy and dbt all pass on.
_NO_CONNECTION = (
    "server closed the connection unexpectedly",
    "terminating connection",
    "connection to server at",
    "SSL connection has been closed",
    "could not receive data from server",
    "no connection to the server",
)


class DatabaseLost(VeloxError):
    def __init__(self) -> None:
        super().__init__(f"The database stopped, or the connection to it broke. {_CARRY_ON}")


def explain(error: BaseException, home: Path) -> str | None:
    """The cause and the cure, where a full disk or a lost database lies behind an error."""
    lines = "".join(traceback.format_exception(error, limit=0)).splitlines()
    no_space = next((line for line in lines if any(words in line for words in _NO_SPACE)), None)
    # Dagster hands on a step's failure as text, inside an error of Velox's own.
    lost = isinstance(error, DatabaseLost) or (
        any(words in line for line in lines for words in _NO_CONNECTION) and "does not answer" not in str(error)
    )
    for folder in filter(Path.exists, (home, home / "store", home / "postgres")):
        if shutil.disk_usage(folder).free < _FULL_BELOW_BYTES:
            full = f"The disk that holds {folder} is full. Free some space. {_CARRY_ON}"
            # The last byte may go in any way, as a crash of the database or a failure of dbt.
            unrelated = isinstance(error, VeloxError) and not (no_space or lost or "is full" in str(error))
            return f"{error}\n{full}" if unrelated else full
    if no_space:
        return f"A disk is full ({no_space.strip()}). Free some space. {_CARRY_ON}"
    return str(DatabaseLost()) if lost else None
