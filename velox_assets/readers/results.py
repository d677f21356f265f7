"""One file of results, as typed rows that each know their first problem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers.cells import DateOrder
from velox_assets.readers.fields import FieldReader
from velox_assets.readers.layouts import Layout, builtin_layouts, field_reader, open_with_layout
from velox_assets.readers.result_fields import RESULTS, settle_m_by_age
from velox_assets.readers.tables import NO_ROWS, NO_TEXT, Reject, Table, UnreadableFile, open_table, shown

MAX_REJECTS = 100_000
"""Reading stops once a file has more rejects than this, and more than it has good rows."""
RUNNERS = pa.schema(
    [
        *RESULTS.schema,
        ("source", pa.string()),
        ("file_id", pa.int64()),
        ("file_row", pa.int32()),
        ("problem", pa.string()),
    ]
)


@dataclass(frozen=True)
class ResultsFile:
    file_id: int
    path: Path
    layout: Layout | None = None
    dates: DateOrder | None = None
    races: Path | None = None
    """The second file, where the layout joins one."""


def read_runners(file: ResultsFile) -> Iterator[pa.Table]:
    """A file's rows as RUNNERS. It may raise UnreadableFile after some rows, which are then not to be used."""
    table, layout = open_with_layout(file.path, RESULTS, file.layout)
    tables = [table]
    if _holds_races(table, file.layout) or (layout.join_on and file.races is None):
        raise UnreadableFile(
            "These results come as two files, one of runners and one of races. "
            "Give both, whole, to one command, and keep each pair in a folder of its own."
        )
    if layout.join_on and file.races:
        tables.append(open_table(file.races, layout.words))
    reader = field_reader(layout, RESULTS, tables, file.dates)
    own = {name: source.index for name, source in reader.columns.items() if source.table is table}
    races = None
    if layout.join_on:
        races = _race_rows(tables[1], reader, layout.join_on)
        own["key"] = _key_index(table, layout.join_on)
    usable = rejected = 0
    for rows in table.batches(own):
        batches = [cells for cells in rows.cells.combine_chunks().to_batches() if len(cells)]
        parts = [_runners(cells, reader, races, layout, file.file_id) for cells in batches]
        for runners in [*parts, _unaligned(file.file_id, rows.rejects)] if rows.rejects else parts:
            bad = runners.filter(runners["problem"].is_valid())
            usable, rejected = usable + len(runners) - len(bad), rejected + len(bad)
            if len(bad) and rejected > max(usable, MAX_REJECTS):
                example = f"such as row {bad['file_row'][0]}: {bad['problem'][0]}"
                raise UnreadableFile(f"{rejected:,} of its first {usable + rejected:,} rows cannot be used, {example}")
            yield runners
    if not usable + rejected:
        raise UnreadableFile(NO_ROWS)


def part_of_pair(path: Path, layout: Layout | None) -> Literal["runners", "races"] | None:
    """Which of two joined files this is, if either. A file of races that cannot be read is neither."""
    if layout and not layout.join_on:
        return None
    joining = [layout] if layout else [each for each in builtin_layouts().values() if each.join_on]
    try:
        table = open_table(path, [word for each in joining for word in each.words])
        if _holds_races(table, layout):
            table.distinct(0)
            return "races"
    except UnreadableFile:
        return None
    marks = ([str(each.join_on), *each.recognised_by] for each in joining)
    return "runners" if any(all(table.find([name]) is not None for name in each) for each in marks) else None


def _holds_races(table: Table, layout: Layout | None) -> bool:
    """Whether a table is the second file of a layout that joins two: it has the key, but no places."""
    return any(
        table.find([each.join_on]) is not None
        and table.find(each.columns["position"]) is None
        and (layout is not None or sum(table.find([word]) is not None for word in each.words) >= 5)
        for each in ([layout] if layout else builtin_layouts().values())
        if each.join_on
    )


def _key_index(table: Table, join_on: str) -> int:
    if (index := table.find([join_on])) is None:
        raise UnreadableFile(f"Both files need the column {join_on}, which ties runners to races.")
    return index


def _race_rows(table: Table, reader: FieldReader, join_on: str) -> pa.Table:
    wanted = {name: source.index for name, source in reader.columns.items() if source.table is table}
    batches = [rows.cells for rows in table.batches({**wanted, "key": _key_index(table, join_on)})]
    if not batches:
        raise UnreadableFile("Its file of races has no rows. Download or export that again.")
    races = pa.concat_tables(batches).group_by([*wanted, "key"]).aggregate([])
    races = races.filter(races["key"].is_valid()).combine_chunks()
    counts = races["key"].value_counts()
    if twice := counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist():
        raise UnreadableFile(f'Its file of races has two versions of {join_on} "{shown(twice[0])}". Delete one.')
    return races


def _runners(
    cells: pa.RecordBatch, reader: FieldReader, races: pa.Table | None, layout: Layout, file_id: int
) -> pa.Table:
    faults: list[tuple[Any, str]] = []
    if races is not None:
        at = pc.index_in(cells["key"], races["key"].combine_chunks())
        faults.append((at.is_null(), f"The file of races has no readable row with this {layout.join_on}."))
        for name in set(races.column_names) - {"key"}:
            cells = cells.append_column(name, races[name].take(at).combine_chunks())
    typed, problems = reader.read(cells)
    if len(calls := reader.sources.get("running_positions", ())) > 1:
        typed["running_positions"] = _joined_calls([cells[name] for name in calls])
    born = pc.coalesce(pc.year(typed["foaled"]), typed["birth_year"])
    years = pc.subtract(pc.year(typed["date"]), born)
    typed["sex"] = settle_m_by_age(typed["sex"], pc.coalesce(typed["age"], years), cells["row"])
    typed["is_flat"] = typed["is_flat"].fill_null(True)
    typed["race_key"] = pc.binary_join_element_wise(typed["course_key"], typed["race_key"], " ")
    for failing, reason in [*faults, *_faults(typed, years, layout)]:
        if failing.true_count:
            problems = pc.coalesce(problems, pc.if_else(failing, reason, NO_TEXT))
    typed["source"] = pa.repeat(layout.source or layout.name, len(cells))
    typed |= {"file_id": pa.repeat(file_id, len(cells)), "file_row": cells["row"], "problem": problems}
    return pa.table([typed[name] for name in RUNNERS.names], schema=RUNNERS)


def _faults(typed: dict[str, pa.Array], years: pa.Array, layout: Layout) -> Iterator[tuple[pa.Array, str]]:
    """What can be wrong with a row whose every cell can be read."""
    for name in ("date", "country", "course", "race"):
        yield typed[name].is_null(), f"{layout.columns.get(name, [name])[0]} is empty. Every row needs it."
    yield typed["outcome"].is_null(), "The position is empty. Write the place, or a code such as PU or WV."
    nameless = pc.and_(typed["horse"].is_null(), typed["source_id"].is_null())
    yield pc.and_(nameless, pc.not_equal(typed["outcome"], "void")), "The horse has neither a name nor an id."
    yield pc.less(years, 1), "The horse was born in or after the year of the race. Correct its birth or the date."


def _joined_calls(calls: Sequence[pa.Array]) -> pa.Array:
    """Running positions that come as a column for each call."""
    places = [pc.if_else(pc.utf8_is_digit(call), call, NO_TEXT) for call in calls]
    joined = pc.binary_join_element_wise(*places, " ", null_handling="replace")
    joined = pc.utf8_trim_whitespace(pc.replace_substring_regex(joined, " +", " "))
    return pc.if_else(pc.equal(joined, ""), NO_TEXT, joined)


def _unaligned(file_id: int, rejects: Sequence[Reject]) -> pa.Table:
    rows = [{"file_id": file_id, "file_row": each.row, "problem": each.reason} for each in rejects]
    return pa.Table.from_pylist(rows, schema=RUNNERS)
