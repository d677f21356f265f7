"""A home's database, into a backup and out of it. Restoring needs none of PostgreSQL's programs, and no superuser."""

import io
import re
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from psycopg2.extensions import make_dsn

from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.storage.backup_format import BLOCK_BYTES, INDEXES, ROWS, TABLES, Contents
from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.programs import MAJOR_VERSION, postgres_program
from velox_assets.storage.schema import SCHEMAS, apply_migrations

# Whatever a server's defaults, values are written in full and in one spelling, and take as long as they need.
_SESSION = """
set datestyle = 'ISO, MDY'; set intervalstyle = postgres; set timezone = 'UTC'; set extra_float_digits = 3;
set statement_timeout = 0; set idle_in_transaction_session_timeout = 0
"""
_TABLES = "select format('%%I.%%I', schemaname, tablename) from pg_tables where schemaname = any(%s) order by 1"
_SEQUENCES = """
select format('%%I.%%I', schemaname, sequencename), last_value from pg_sequences
where schemaname = any(%s) and last_value is not null
"""
_PORTABLE = ("owner", "privileges", "tablespaces", "table-access-method", "security-labels", "publications")
# Commands for psql, and a setting that servers before 17 refuse.
_NOT_PORTABLE = re.compile(r"^(\\(un)?restrict |SET transaction_timeout ).*\n", re.MULTILINE)


def dump_program(db: Database) -> Path:
    """pg_dump, which refuses a server newer than itself."""
    return postgres_program("pg_dump", max(MAJOR_VERSION, int(db.value("show server_version_num")) // 10_000))


def dump_database(home: Home, archive: zipfile.ZipFile) -> tuple[list[str], dict[str, int]]:
    """Write it as it stands at one moment. Gives its tables, and the last values of its sequences."""
    with home.db.transaction() as cursor:
        cursor.execute(f"set transaction isolation level repeatable read, read only; {_SESSION}")
        cursor.execute("select pg_export_snapshot()")
        [snapshot] = cursor.fetchone()
        archive.writestr(TABLES, _definitions(home, snapshot, "pre-data"))
        archive.writestr(INDEXES, _definitions(home, snapshot, "post-data"))
        cursor.execute(_TABLES, [list(SCHEMAS)])
        tables = [name for (name,) in cursor.fetchall()]
        for number, table in enumerate(progress(tables, "Saving tables", unit="table")):
            member: Any = archive.open(f"{ROWS}{number}", "w", force_zip64=True)
            # COPY hands over a row at a time.
            with io.BufferedWriter(member, BLOCK_BYTES) as rows:
                cursor.copy_expert(f"copy {table} to stdout", rows)
        cursor.execute(_SEQUENCES, [list(SCHEMAS)])
        return tables, dict(cursor.fetchall())


def load_database(db: Database, archive: zipfile.ZipFile, contents: Contents) -> None:
    """Put it in the place of an empty home's, and migrate it, in one transaction."""
    with db.transaction() as cursor:
        cursor.execute(f"{_SESSION}; drop schema {', '.join(SCHEMAS)} cascade")
        cursor.execute(archive.read(TABLES).decode())
        for number, table in enumerate(progress(contents.tables, "Restoring tables", unit="table")):
            with archive.open(f"{ROWS}{number}") as rows:
                cursor.copy_expert(f"copy {table} from stdin", rows, BLOCK_BYTES)
        for name, last_value in contents.sequences.items():
            cursor.execute("select setval(%s, %s)", [name, last_value])
        cursor.execute(archive.read(INDEXES).decode())
        cursor.execute(f"analyze {', '.join(contents.tables)}; reset search_path")
        apply_migrations(cursor, contents.migrations)


def holds_data(db: Database) -> bool:
    """Whether anything was ever imported, decided or logged. A read, `velox up` or an update of nothing is not."""
    tables = {name for (name,) in db.rows(_TABLES, [["records", "models"]])} - {"models.publications"}
    tables |= set(filter(db.exists, ["landing.files", "mlflow.runs", "mlflow.registered_models"]))
    return bool(db.value(f"select {' or '.join(f'exists (table {name})' for name in tables)}"))


def _definitions(home: Home, snapshot: str, section: str) -> str:
    address = home.db.parts() | home.db.reached()
    # Other users can read a program's arguments, but not its environment.
    environment = home.settings.environment() | {"PGPASSWORD": address.pop("password")}
    done = subprocess.run(
        [
            str(dump_program(home.db)),
            f"--dbname={make_dsn(**address)}",
            f"--snapshot={snapshot}",
            f"--section={section}",
            "--encoding=UTF8",
            "--no-password",
            *(f"--no-{what}" for what in _PORTABLE),
            *(f"--schema={name}" for name in SCHEMAS),
        ],
        env=environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        raise VeloxError(f"The database could not be read, so no backup was made:\n{done.stderr.strip()}")
    return _NOT_PORTABLE.sub("", done.stdout)
