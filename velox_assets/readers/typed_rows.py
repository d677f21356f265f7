"""A whole table through a layout: typed rows, each with its number and its first problem."""

from collections.abc import Iterator

import pyarrow as pa

from velox_assets.readers.cells import DateOrder
from velox_assets.readers.layouts import Kind, Layout, field_reader
from velox_assets.readers.tables import NO_ROWS, Table, UnreadableFile, describe_header


def typed_rows(table: Table, layout: Layout, kind: Kind, dates: DateOrder | None, most_rows: int) -> pa.Table:
    """The kind's columns, then `file_row` and `problem`."""
    given = [name for name, words in layout.columns.items() if table.find(words) is not None]
    if missing := kind.missing([*given, *layout.constants]):
        raise UnreadableFile(f"The file has no column for {', '.join(missing)}. {describe_header(table)}")
    reader = field_reader(layout, kind, [table], dates)
    schema = pa.schema([*kind.schema, ("file_row", pa.int64()), ("problem", pa.string())])

    def parts() -> Iterator[pa.Table]:
        count = 0
        for rows in table.batches({name: source.index for name, source in reader.columns.items()}):
            if (count := count + len(rows.cells) + len(rows.rejects)) > most_rows:
                raise UnreadableFile(f"The file has over {most_rows:,} rows, too many for {kind.name}. Split it.")
            yield pa.Table.from_pylist([{"file_row": bad.row, "problem": bad.reason} for bad in rows.rejects], schema)
            for cells in rows.cells.combine_chunks().to_batches():
                if len(cells):
                    typed, problems = reader.read(cells)
                    yield pa.table(
                        [*(typed[name] for name in kind.schema.names), cells["row"], problems], schema=schema
                    )

    found = pa.concat_tables([schema.empty_table(), *parts()])
    if not len(found):
        raise UnreadableFile(NO_ROWS)
    return found.sort_by("file_row")


def refuse_problems(rows: pa.Table) -> None:
    """For files that mean nothing with a row left out."""
    bad = rows.filter(rows["problem"].is_valid()).slice(0, 5).to_pylist()
    if bad:
        raise UnreadableFile("\n".join(f"Row {row['file_row']}: {row['problem']}" for row in bad))
