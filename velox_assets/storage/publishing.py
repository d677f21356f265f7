"""The swap from `build`, where tables are made and tested, to `published`, where commands read."""

import datetime as dt
from collections.abc import Mapping

from velox_assets.storage.database import Database


def publish(db: Database, tables: Mapping[str, str], as_of: dt.date) -> None:
    """Copy tables, from their names in `build` to those in `published`: all of them, or none."""
    with db.transaction() as cursor:
        # Readers are held up only by the renaming at the end, not by the copying.
        for built, name in tables.items():
            cursor.execute(f"create table published.next_{name} as table build.{built}; analyze published.next_{name}")
        for name in tables.values():
            cursor.execute(f"drop table if exists published.{name}; alter table published.next_{name} rename to {name}")
        cursor.execute("insert into models.publications (as_of) values (%s)", [as_of])


def published_date(db: Database) -> dt.date | None:
    """The date that the published tables are for; None before the first update."""
    return db.value("select as_of from published.as_of") if db.exists("published.as_of") else None


def is_current(db: Database) -> bool:
    """False before the first update, and after one dated before an earlier one: it must not train or score."""
    as_of = published_date(db)
    return as_of is not None and as_of >= db.value("select max(as_of) from models.publications")
