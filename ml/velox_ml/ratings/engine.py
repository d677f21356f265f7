"""DuckDB over Arrow tables: named tables in, one table out."""

import tempfile

import duckdb
import pyarrow as pa


def query(sql: str, parameters: dict[str, object] | None = None, /, **tables: pa.Table) -> pa.Table:
    """Run `sql`, in which each keyword names a table. Row order is undefined unless it says otherwise."""
    # Left to itself, DuckDB would spill into whatever folder the user happens to be in.
    with (
        tempfile.TemporaryDirectory(prefix="velox-") as spill,
        duckdb.connect(config={"preserve_insertion_order": False, "temp_directory": spill}) as connection,
    ):
        connection.execute("set enable_progress_bar = false")
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(sql, params=parameters).to_arrow_table()
