"""Statements through psycopg2, and whole tables as Arrow through ADBC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Literal

import psycopg2
from psycopg2.extensions import parse_dsn
from psycopg2.extras import NamedTupleCursor

from velox_assets.errors import VeloxError
from velox_assets.progress import say

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Parameters = Sequence[Any] | Mapping[str, Any] | None


class Database:
    """One PostgreSQL database. Values from users go in as parameters, never into the SQL text."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._connection: Any = None

    def parts(self) -> dict[str, str]:
        """The address as libpq's keywords: host, port, user, password, dbname and any others."""
        return dict(parse_dsn(self.url))

    def reached(self) -> dict[str, Any]:
        """The same, for the server that answered, with whatever the address left to libpq's defaults."""
        info = self._shared().info
        login = {"user": info.user, "password": info.password or ""}
        return {"host": info.host, "port": info.port, "dbname": info.dbname, **login}

    def rows(self, sql: str, parameters: Parameters = None) -> list[Any]:
        """The rows of one statement, as named tuples."""
        with self._shared().cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """The first column of the first row, or None where there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        with self._shared().cursor() as cursor:
            cursor.execute(sql, parameters)

    def exists(self, table: str) -> bool:
        return bool(self.value("select to_regclass(%s) is not null", [table]))

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        """A cursor whose statements all take effect, or none."""
        with closing(self._connect()) as connection, connection, connection.cursor() as cursor:
            yield cursor

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Exclusive among all users of this database, and let go when its holder dies."""
        with closing(self._connect()) as connection, connection.cursor() as cursor:
            connection.autocommit = True
            cursor.execute("select pg_try_advisory_lock(hashtext(%s))", [f"velox {name}"])
            if not cursor.fetchone()[0]:
                say("Waiting for another Velox command to finish.")
                cursor.execute("select pg_advisory_lock(hashtext(%s))", [f"velox {name}"])
            yield

    def read(self, sql: str, parameters: Parameters = None) -> "pa.Table":
        """A query's result as Arrow. PostgreSQL's `numeric` arrives as text, so cast it to float8."""
        if parameters is not None:
            with self._shared().cursor() as cursor:
                sql = cursor.mogrify(sql, parameters).decode()
        with self._bulk() as cursor:
            cursor.execute(sql)
            return cursor.fetch_arrow_table()

    def frame(self, sql: str, parameters: Parameters = None) -> "pd.DataFrame":
        return self.read(sql, parameters).to_pandas()

    def append(self, table: str, rows: "pa.Table | pa.RecordBatchReader") -> None:
        """Add rows to `schema.table`, in one transaction. Column types must match the table's exactly."""
        self._ingest(table, rows, "append")

    def replace(self, table: str, rows: "pa.Table | pa.RecordBatchReader") -> None:
        """Make `schema.table` anew from the rows, in one transaction."""
        self._ingest(table, rows, "create")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _ingest(self, table: str, rows: Any, mode: Literal["append", "create"]) -> None:
        schema, name = table.split(".")
        with self._bulk() as cursor:
            if mode == "create":
                # dbt's views depend on these tables, and dbt makes them again.
                cursor.execute(f'drop table if exists "{schema}"."{name}" cascade')
            cursor.adbc_ingest(name, rows, mode=mode, db_schema_name=schema)

    @contextmanager
    def _bulk(self) -> Iterator[Any]:
        from adbc_driver_postgresql import dbapi

        with dbapi.connect(self.url) as connection:
            with connection.cursor() as cursor:
                yield cursor
            connection.commit()

    def _shared(self) -> Any:
        if self._connection is None or self._connection.closed:
            self._connection = self._connect()
            self._connection.autocommit = True
        return self._connection

    def _connect(self) -> Any:
        try:
            return psycopg2.connect(
                self.url, cursor_factory=NamedTupleCursor, connect_timeout=15, client_encoding="UTF8"
            )
        except psycopg2.ProgrammingError:
            # libpq's own message would quote the address, password and all.
            raise VeloxError(
                "VELOX_DATABASE_URL is not an address. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with any special character of the password percent-encoded."
            ) from None
        except psycopg2.OperationalError as error:
            raise VeloxError(
                f"The database does not answer: {str(error).strip()}\n"
                "Check VELOX_DATABASE_URL, or unset it to use the embedded database."
            ) from None
