"""The stored format. Its version is the number of the last file in migrations/ that has been applied."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import psycopg2.errors

from velox_assets.errors import VeloxError
from velox_assets.storage.database import Database

SCHEMAS = ("velox", "landing", "records", "build", "published", "models", "dagster", "mlflow")


def migrations() -> dict[int, str]:
    """Each migration's SQL by its number. A released one is never edited; a change is a new file."""
    scripts = [file for file in files(__package__).joinpath("migrations").iterdir() if file.name.endswith(".sql")]
    return dict(sorted((int(file.name[:4]), file.read_text(encoding="utf-8")) for file in scripts))


def applied_versions(db: Database) -> set[int]:
    if not db.exists("velox.migrations"):
        return set()
    return {row.version for row in db.rows("select version from velox.migrations")}


def migrate(db: Database) -> None:
    """Bring a database up to this release's format, in one transaction."""
    known = migrations()
    applied = applied_versions(db)
    if applied - known.keys():
        raise VeloxError(
            f"This home is stored in format {max(applied)}, and this Velox reads up to {max(known)}. "
            "Upgrade Velox to open it."
        )
    if applied == known.keys():
        return
    try:
        with db.lock("migration"), db.transaction() as cursor:
            apply_migrations(cursor, applied_versions(db))
    except (psycopg2.errors.DuplicateSchema, psycopg2.errors.InsufficientPrivilege) as error:
        raise VeloxError(
            f"Velox cannot make its tables: {error.diag.message_primary}. "
            "Set VELOX_DATABASE_URL to an empty database that its user owns."
        ) from None


def apply_migrations(cursor: Any, applied: Collection[int]) -> None:
    """Those that a database lacks."""
    for version, sql in migrations().items():
        if version not in applied:
            cursor.execute(sql)
            cursor.execute("insert into velox.migrations (version) values (%s)", [version])


@contextmanager
def library_tables(db: Database, schema: str) -> Iterator[bool]:
    """Around the call in which Dagster or MLflow makes its tables on first use. Yields whether this is that use.

    Neither does so in one transaction, and either would take a half that a kill left for the whole.
    """
    mark = f"{schema}.unfinished"
    with db.lock("migration"):
        first = db.exists(mark) or not db.value("select count(*) from pg_tables where schemaname = %s", [schema])
        if first:
            db.execute(f"drop schema {schema} cascade; create schema {schema}; create table {mark} ()")
        yield first
        if first:
            db.execute(f"drop table {mark}")
