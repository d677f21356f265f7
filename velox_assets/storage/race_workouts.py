"""Workouts, from the landing schema into the record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.intake import queued_files, reject_rows, set_status
from velox_assets.storage.records import clear_landing

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

KIND = "workouts"
LANDING = "landing.workouts"


def land_workouts(db: Database, file_id: int, workouts: "pa.Table", rejects: Sequence[tuple[int, str]]) -> None:
    import pyarrow as pa

    db.append(LANDING, workouts.append_column("file_id", pa.repeat(file_id, len(workouts))))
    with db.transaction() as cursor:
        reject_rows(cursor, [(file_id, row, reason) for row, reason in rejects])
        set_status(cursor, [file_id], "landed")


def landed_profile(home: Home) -> "pd.DataFrame":
    """A row for each file that has a usable workout."""
    return home.db.frame(
        f"""select file_id, rejected, usable + rejected as "rows",
                rejected::float8 / (usable + rejected) as rejected_share
            from (select file_id, count(*) as usable from {LANDING} group by file_id) landed,
                lateral (select count(*) as rejected from landing.rejects where file_id = landed.file_id) rejects"""
    )


def publish_workouts(db: Database) -> int:
    file_ids = [file.file_id for file in queued_files(db, KIND, "accepted")]
    with db.transaction() as cursor:
        cursor.execute(f"insert into records.workouts select * from {LANDING} where file_id = any(%s)", [file_ids])
        added = cursor.rowcount
        set_status(cursor, file_ids, "published")
        clear_landing(cursor, KIND, [LANDING])
    return int(added)
