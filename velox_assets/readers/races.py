"""Files of results into whole races: repeats dropped, purses and fields worked out, void races emptied."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from velox_assets.progress import progress
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.results import RUNNERS, ResultsFile, read_runners
from velox_assets.readers.tables import UnreadableFile

_BATCH_ROWS = 1 << 17
_MEMORY = "3GB"

_RACE = "file_id, date, country, race_key"
_VALUES = [name for name in RESULTS.schema.names if name not in ("date", "country", "race_key")]
_OF_THE_RACE = ["purse", "currency", "field_size", "is_flat"]
_WORKING = ["course_key", "prize", "signed_currency", "problem"]

# Of the rows for one horse in one race, the fullest stands. One that adds nothing to it is no reject.
_REPEATS = f"""
create table repeats as
with keyed as not materialized (
    select *, coalesce(source_id, lower(horse) || coalesce(horse_suffix, '')) as runner from parsed
    where date is not null and country is not null and race_key is not null and runner is not null
), repeated as (
    select *, first(file_row) over (
        partition by {_RACE}, runner
        order by problem is not null, {" + ".join(f"({name} is null)::int" for name in _VALUES)}, file_row
    ) as standing_row
    from keyed
    where hash({_RACE}, runner) in (select hash({_RACE}, runner) from keyed group by all having count(*) > 1)
)
select other.file_id, other.file_row, coalesce(other.problem, case when
    {" or ".join(f"coalesce(other.{name} <> fullest.{name}, other.{name} is not null)" for name in _VALUES)}
    then format('Row {{}} has this horse in this race too, with other details. Delete the wrong one.',
                fullest.file_row) end) as problem
from repeated other
join repeated fullest on (fullest.file_id, fullest.file_row) = (other.file_id, other.standing_row)
where other.file_row <> other.standing_row;

create view distinct_rows as select * from parsed anti join repeats using (file_id, file_row);
"""

# One odd purse among several is a slip. More than one suggests that the column holds runners' prizes.
_DISPUTES = f"""
create table disputes as
with disputed as (
    select {_RACE} from distinct_rows where problem is null group by all
    having min(purse) <> max(purse) or (bool_or(outcome = 'void') and bool_or(outcome = 'finished'))
), counted as (
    select *, count(purse) over race as stated, count(purse) over (partition by {_RACE}, purse) as agreeing,
        bool_or(outcome = 'finished') over race as was_run
    from distinct_rows semi join disputed using ({_RACE}) where problem is null
    window race as (partition by {_RACE})
), judged as (
    select *, max(agreeing) over (partition by {_RACE}) as most from counted
)
select file_id, file_row, case
    when outcome = 'void' and was_run then 'The row says that the race is void, but others have places in it.'
    when most < stated and (most < greatest(stated - 1, 2) or agreeing = 1)
    then 'The rows of this race give different purses. Give the whole race''s purse on each, '
        || 'or name the column as prize in a layout if it is each runner''s.'
    end as dispute
from judged where dispute is not null;

create view runners as
select * exclude (dispute) replace (coalesce(problem, dispute) as problem)
from distinct_rows left join disputes using (file_id, file_row);
"""

# A rejected row still ran, so it counts in the field. Scratchings leave a few stalls empty, but never half.
# Prizes add up to the purse only when none is missing:
# either every starter is there, or every place down to one that went unpaid.
_RACES = f"""
create table races as
with tallied as (
    select {_RACE}, any_value(source) as source,
        bool_or(outcome = 'void') filter (problem is null) as is_void,
        count(*) filter (problem is null) as usable,
        count(*) filter (problem is null and outcome <> 'non_starter') as starters,
        count(*) filter (outcome is distinct from 'non_starter') as seen,
        case when max(draw) > 2 * count(*) then max(draw) end as stalls,
        max(position) + count(*) filter (outcome = 'non_finisher') as by_place,
        greatest(seen, max(position), coalesce(max(field_size), greatest(stalls, by_place))) as field,
        count(*) filter (problem is not null and prize is null and outcome is distinct from 'non_starter')
            as unread,
        max(position) filter (prize > 0) as last_paid,
        min(position) filter (problem is null and coalesce(prize, 0) = 0) as first_unpaid,
        count(*) filter (prize > 0 and position is not null) as paid,
        (seen = field and unread = 0) or (first_unpaid = paid + 1 and last_paid <= paid) as all_prizes,
        max(purse) filter (problem is null) as stated_purse,
        nullif(round(sum(prize), 2), 0) as prizes,
        coalesce(max(signed_currency), max(currency)) as money,
        bool_and(is_flat) filter (problem is null) as flat,
        min(case when position = 1 then regexp_replace(lower(horse), '[^\\pL\\pN]', '', 'g') end) as winner,
        bit_xor(hash({", ".join(_VALUES)}, source)) filter (problem is null) as rows_hash
    from runners group by {_RACE} having usable > 0
)
select {_RACE}, source, winner as winner_key, (rows_hash >> 1)::bigint as digest,
    (case when is_void then 0 else usable end)::int as runners,
    (case when is_void then 0 else starters end)::int as starters,
    field::int as field_size, coalesce(stated_purse, case when all_prizes then prizes end) as purse,
    money as currency, flat as is_flat, seen < field as is_incomplete
from tallied;
"""

_RESULTS = f"""
select runners.* exclude ({", ".join(_OF_THE_RACE + _WORKING)}),
    {", ".join(f"races.{name}" for name in _OF_THE_RACE)}
from runners join races using ({_RACE}) where problem is null and races.runners > 0
"""

_REJECTS = """
select file_id, file_row::bigint as "row", problem as reason
from (select file_id, file_row, problem from runners union all select * from repeats)
where problem is not null
"""

_PROFILES = f"""
with by_row as (
    select file_id, count(*) as "rows", count(problem) as rejected,
        count(*) filter (problem is null and is_flat and outcome not in ('non_starter', 'void')) as flat_starts,
        count(position) filter (problem is null and is_flat) as flat_finishers,
        count(position) filter (problem is null) as finishers,
        approx_quantile(distance_m, 0.5) as distance_m, approx_quantile(weight_lb, 0.5) as weight_lb,
        approx_quantile(distance_m / time_s, 0.5) as speed_m_s,
        approx_quantile(coalesce(age, year(date) - birth_year, year(date) - year(foaled))::double, 0.5) as age
    from runners group by file_id
), by_place as (
    select file_id, sum(places)::bigint as places from (
        select file_id, bit_count(bit_or(1::bigint << position)) as places from runners
        where problem is null group by {_RACE}
    ) group by file_id
), by_race as (
    select file_id, count(*) as races, count(*) filter (runners = 0) as void_races,
        count(*) filter (is_incomplete and runners > 0) as incomplete_races,
        count(*) filter (purse is null and runners > 0) as races_without_purse, max(starters) as largest_field
    from races group by file_id
)
select file_id, to_json(profile)::text as profile
from (from by_row join by_race using (file_id) join by_place using (file_id)) profile
"""


@dataclass(frozen=True)
class Races:
    """What some files hold. Each stream must be read to its end before the next is asked for."""

    connection: duckdb.DuckDBPyConnection
    unreadable: dict[int, str]
    """The files of which nothing is used, and why."""

    def results(self) -> pa.RecordBatchReader:
        """The rows of records.results."""
        return self._stream(_RESULTS)

    def races(self) -> pa.RecordBatchReader:
        """The rows of records.races."""
        return self._stream("select * exclude (is_flat, is_incomplete) from races")

    def rejects(self) -> pa.RecordBatchReader:
        return self._stream(_REJECTS)

    def profiles(self) -> pa.RecordBatchReader:
        """Figures of each file that has a usable row, as JSON."""
        return self._stream(_PROFILES)

    def count(self) -> int:
        """How many rows `results` has."""
        return int(self.connection.sql("select coalesce(sum(runners), 0) from races").fetchall()[0][0])

    def _stream(self, sql: str) -> pa.RecordBatchReader:
        return self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS)


@contextmanager
def read_races(files: Sequence[ResultsFile], scratch: Path | None = None) -> Iterator[Races]:
    """Read any number of files, of any size: rows pass through a scratch folder, not through memory."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        parsed = Path(folder) / "parsed.parquet"
        unreadable = _parse(files, parsed)
        limits = {"memory_limit": _MEMORY, "temp_directory": folder, "preserve_insertion_order": "false"}
        with duckdb.connect(config={**limits}) as connection:
            connection.execute("set enable_progress_bar = false")
            # Every join here has its small side on the right. Estimates would put all the rows in memory instead.
            connection.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
            connection.register("unreadable", pa.table({"file_id": pa.array(unreadable, pa.int64())}))
            connection.read_parquet(str(parsed)).create_view("everything")
            connection.execute("create view parsed as from everything anti join unreadable using (file_id)")
            connection.execute(_REPEATS + _DISPUTES + _RACES)
            yield Races(connection, unreadable)


def _parse(files: Sequence[ResultsFile], parsed: Path) -> dict[int, str]:
    unreadable = {}
    pending: list[pa.Table] = []
    pending_rows = 0
    with (
        ParquetWriter(parsed, RUNNERS, write_statistics=False) as writer,
        progress(None, "Reading", unit=" rows") as rows_read,
    ):
        for file in progress(files, "Reading", unit="file") if len(files) > 1 else files:
            try:
                for runners in read_runners(file):
                    pending.append(runners)
                    pending_rows += len(runners)
                    # Small files are written together, since every row group has a fixed cost.
                    if pending_rows >= _BATCH_ROWS // 2 or len(pending) >= 200:
                        writer.write_table(pa.concat_tables(pending).combine_chunks())
                        rows_read.update(pending_rows)
                        pending, pending_rows = [], 0
            except (UnreadableFile, *UNFORESEEN) as error:
                unreadable[file.file_id] = reason_of(error)
        writer.write_table(pa.concat_tables([RUNNERS.empty_table(), *pending]).combine_chunks())
    return unreadable
