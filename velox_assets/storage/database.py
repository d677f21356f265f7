"""Statements through psycopg2, and whole tables as Arrow through ADBC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Literal

import psycopg2
from psycopg2.extensions import parse_dsn
from psycopg2.extras import NamedTupleCursor

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage.outages import DatabaseLost

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Parameters = Sequence[Any] | Mapping[str, Any] | None
WAITING = "Waiting for another Velox command to finish."

# A server's own time limits must not end a lock, and the lock of a machine that vanished must end soon.
_LOCK_SETTINGS = """
select set_config(name, value, false)
from (values ('statement_timeout', '0'), ('lock_timeout', '0'), ('idle_session_timeout', '0'),
    ('transaction_timeout', '0'), ('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10')
) as wanted (name, value)
where current_setting(name, true) is not null
"""
# The connections through which this process holds locks, whichever Database took them.
_LOCK_HOLDERS: list[Any] = []


def check_locks() -> None:
    """Raise `DatabaseLost` if this process has lost a lock, which another may by now hold."""
    for connection in list(_LOCK_HOLDERS):
        try:
            with connection.cursor() as cursor:
                cursor.execute("select 1")
        except psycopg2.Error as error:
            # Another thread may have let it go meanwhile.
            if connection in _LOCK_HOLDERS:
                raise DatabaseLost from error


class Database:
    """One PostgreSQL database. Values from users go in as parameters, never into the SQL text."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._connection: Any = None
        self._bulk_origin: Any = None
        self._has_answered = False

    def parts(self) -> dict[str, str]:
        """The address as libpq's keywords: host, port, user, password, dbname and any others."""
        return dict(parse_dsn(self.url))

    def reached(self) -> dict[str, Any]:
        """The same, for the server that answered, with whatever the address left to libpq's defaults."""
        info = self._shared().info
        login = {"user": info.user, "password": info.password or ""}
        return {"host": info.host, "port": info.port, "dbname": info.dbname, **login}

    def identity(self) -> str:
        """The same from every machine, whatever name it knows the server by."""
        return self.value(
            """select concat_ws(':', system_identifier, oid)
               from pg_control_system(), pg_database where datname = current_database()"""
        )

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
        """Exclusive among all users of this database, and let go when its holder dies.

        A restart of the server lets it go too. This process can then open no new connection until it leaves the block.
        """
        with closing(self._connect()) as connection, connection.cursor() as cursor:
            connection.autocommit = True
            cursor.execute(_LOCK_SETTINGS)
            cursor.execute("select pg_try_advisory_lock(hashtext(%s))", [f"velox {name}"])
            if not cursor.fetchone()[0]:
                say(WAITING)
                cursor.execute("select pg_advisory_lock(hashtext(%s))", [f"velox {name}"])
            _LOCK_HOLDERS.append(connection)
            try:
                yield
            except Exception:
                # Whatever failed, and however it was worded, a lost server is the cause.
                check_locks()
                raise
            finally:
                _LOCK_HOLDERS.remove(connection)

    def is_locked(self, name: str) -> bool:
        """Whether anyone holds a lock. Asking takes nothing, and so makes nobody wait."""
        held = """select exists (
                      select from pg_locks join pg_database on pg_database.oid = database
                      where locktype = 'advisory' and datname = current_database()
                          and (classid::bigint << 32 | objid::bigint) = hashtext(%s))"""
        return bool(self.value(held, [f"velox {name}"]))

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
        if self._bulk_origin is not None:
            self._bulk_origin.close()
            self._bulk_origin = None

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

        # Connecting reads the whole catalogue of types, which takes longer than most queries. A clone shares it,
        # and is a new session, so it works even where the server has since restarted.
        if self._bulk_origin is None:
            self._bulk_origin = dbapi.connect(self.url, autocommit=True)
        with self._bulk_origin.adbc_clone() as connection:
            check_locks()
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
            connection = psycopg2.connect(
                self.url, cursor_factory=NamedTupleCursor, connect_timeout=15, client_encoding="UTF8"
            )
        except psycopg2.ProgrammingError:
            # libpq's own message would quote the address, password and all.
            raise VeloxError(
                "VELOX_DATABASE_URL is not an address. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with any special character of the password percent-encoded."
            ) from None
        except psycopg2.OperationalError as error:
            if self._has_answered:
                raise DatabaseLost from error
            raise VeloxError(
                f"The database does not answer: {str(error).strip()}\n"
                "Check VELOX_DATABASE_URL, or unset it to use the embedded database."
            ) from None
        self._has_answered = True
        check_locks()
        return connection
