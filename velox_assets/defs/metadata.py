"""What a materialization shows in Dagster's UI: a table's columns, size and first rows, and links to MLflow."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from velox_assets.storage.database import Database, Parameters
from velox_assets.storage.home import Home
from velox_assets.storage.services import MLFLOW, address_of

if TYPE_CHECKING:
    import pyarrow as pa

VERSION_PAGE = "MLflow version"
PREVIEW_ROWS = 5
MOST_COUNTED = 500_000
"""PostgreSQL reads every row to count them, so a larger table's size is the planner's estimate."""
_CELL_LETTERS = 40


def table_metadata(db: Database, source: str, parameters: Parameters = None, rows: int | None = None) -> dict[str, Any]:
    """Of a table or a view, which `where` or `order by` may follow. Give `rows` if their number is known."""
    first = db.rows(f"select * from {source} limit {PREVIEW_ROWS}", parameters)
    columns = db.rows(
        """select attname, format_type(atttypid, atttypmod) from pg_attribute
           where attrelid = %s::regclass and attnum > 0 and not attisdropped order by attnum""",
        [table := source.split()[0]],
    )
    metadata: dict[str, Any] = {"dagster/table_name": table}
    if rows is None:
        rows = db.value(f"select count(*) from (select from {source} limit {MOST_COUNTED + 1}) as seen", parameters)
        if rows > MOST_COUNTED:
            plan = db.value(f"explain (format json) select from {source}", parameters)
            rows = max(rows, int(plan[0]["Plan"]["Plan Rows"]))
            metadata["row count"] = "estimated"
    return metadata | rows_metadata(dict(columns), first, rows)


def arrow_metadata(table: "pa.Table") -> dict[str, Any]:
    """Of a table that is kept in the store."""
    first = [list(row.values()) for row in table.slice(0, PREVIEW_ROWS).to_pylist()]
    return rows_metadata({field.name: str(field.type) for field in table.schema}, first, len(table))


def preview(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> dg.MetadataValue:
    """A table, whose cells the UI shows as plain text. Markdown would follow links in a horse's name."""
    records = [dg.TableRecord(dict(zip(columns, map(_cell, row), strict=True))) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in columns]))


def mlflow_links(home: Home, predictor: str, version: int) -> dict[str, Any]:
    """To a version's page and its run's, which answer while `velox up` runs."""
    pages = {VERSION_PAGE: f"models/{predictor}/versions/{version}"}
    for experiment, run in home.db.rows(
        """select experiment_id, run_id from models.versions join mlflow.runs on run_uuid = run_id
           where (predictor, version) = (%s, %s)""",
        [predictor, version],
    ):
        pages["MLflow run"] = f"experiments/{experiment}/runs/{run}?workflowType=machine_learning"
    address = address_of(home, MLFLOW)
    return {label: dg.MetadataValue.url(f"{address}/#/{page}") for label, page in pages.items()}


def rows_metadata(types: Mapping[str, str], first: Iterable[Sequence[Any]], rows: int) -> dict[str, Any]:
    """Of any table, from its columns' types by name, its first rows and their whole number."""
    return {
        "dagster/column_schema": dg.TableSchema([dg.TableColumn(name, kind) for name, kind in types.items()]),
        "dagster/row_count": rows,
        "preview": preview(list(types), first),
    }


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = str(round(value, 4) if isinstance(value, float) else value)
    return text if len(text) <= _CELL_LETTERS else text[: _CELL_LETTERS - 1] + "…"
