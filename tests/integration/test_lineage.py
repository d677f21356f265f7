"""The asset graph, and what its materializations show."""

from pathlib import Path

import pytest

from velox_assets.definitions import build_definitions
from velox_assets.defs import metadata

SNAPSHOT = Path(__file__).parents[1] / "stored" / "asset_graph.txt"


@pytest.fixture(scope="module")
def home(new_velox):
    with new_velox() as velox:
        yield velox.home


@pytest.fixture(scope="module")
def assets(home):
    return sorted(
        build_definitions(home).resolve_asset_graph().asset_nodes, key=lambda node: (node.group_name, node.key)
    )


def test_the_graph_is_the_one_that_was_reviewed(assets, tmp_path):
    lines = []
    for node in assets:
        partitions = f" by {type(node.partitions_def).__name__}" if node.partitions_def else ""
        lines.append(f"{node.group_name}: {node.key.to_user_string()}{partitions}")
        lines += sorted(f"    from {key.to_user_string()}" for key in node.parent_keys)
        lines += sorted(f"    check {key.name}" for key in node.check_keys)
    (tmp_path / SNAPSHOT.name).write_text("\n".join(lines) + "\n")
    assert lines == SNAPSHOT.read_text().splitlines(), (
        f"If the change is meant: cp {tmp_path / SNAPSHOT.name} {SNAPSHOT}"
    )


def test_every_asset_is_built_here_and_says_what_it_is(assets):
    # An undescribed dbt model gets "dbt model NAME" and its SQL.
    undescribed = [node.key for node in assets if (node.description or "dbt model").startswith("dbt model")]
    assert undescribed == []
    assert [node.key for node in assets if not node.is_materializable] == []


def test_a_preview_is_small_and_holds_users_text_as_text(home):
    name = "![x](http://a.example/) | <b>"
    home.db.execute(
        """create table build.shown as
           select %s::text as horse, repeat('x', 500) as note, n, null::date as foaled
           from generate_series(1, 9) as n""",
        [name],
    )
    shown = metadata.table_metadata(home.db, "build.shown where n > %s", [2])
    assert shown["dagster/row_count"] == 7
    columns = [(column.name, column.type) for column in shown["dagster/column_schema"].columns]
    assert columns == [("horse", "text"), ("note", "text"), ("n", "integer"), ("foaled", "date")]
    assert len(shown["preview"].records) == 5
    assert shown["preview"].records[0].data == {"horse": name, "note": "x" * 39 + "…", "n": "3", "foaled": ""}


def test_a_large_table_is_not_read_to_its_end(home, monkeypatch):
    monkeypatch.setattr(metadata, "MOST_COUNTED", 100)
    home.db.execute("create table build.large as select n from generate_series(1, 5000) as n; analyze build.large")
    # The last row cannot pass this filter without an error.
    shown = metadata.table_metadata(home.db, "build.large where 1 / (5000 - n) is not null")
    assert shown["dagster/row_count"] == pytest.approx(5000, rel=0.05)
    assert shown["row count"] == "estimated"
