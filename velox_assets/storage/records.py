"""Results and lots, from the landing schema into the record. A replaced version is kept."""

import json
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from psycopg2.extras import execute_values

from velox_assets.progress import progress
from velox_assets.storage.database import Database
from velox_assets.storage.intake import QueuedFile, queued_files, set_aside, set_status

if TYPE_CHECKING:
    import pyarrow as pa

_RACE = "date, country, race_key"
_IN_FLIGHT = "select file_id from landing.files where status in ('landed', 'accepted')"
RESULT_TABLES = ("landing.results", "landing.races", "landing.result_profiles")


@dataclass(frozen=True)
class Published:
    new: int
    corrected: int
    unchanged: int

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in asdict(self).items() if count) or "none"


def _same_race(one: str, other: str) -> str:
    return " and ".join(f"{one}.{name} = {other}.{name}" for name in _RACE.split(", "))


def _within(races: str) -> str:
    """Lets the index on dates spare a small correction a pass over every result."""
    return f"held.date between (select min(date) from ({races}) r) and (select max(date) from ({races}) r)"


def clear_landing(cursor: Any, kind: str, tables: Sequence[str]) -> None:
    """Drop the rows of files that are published or set aside, and what a killed run left of waiting ones."""
    cursor.execute(f"{_IN_FLIGHT} and kind = %s limit 1", [kind])
    in_flight = cursor.fetchone()
    for table in tables:
        cursor.execute(f"delete from {table} where file_id not in ({_IN_FLIGHT})" if in_flight else f"truncate {table}")
    cursor.execute(
        """delete from landing.rejects
           where file_id in (select file_id from landing.files where kind = %s and status = 'waiting')""",
        [kind],
    )


def files_to_land(db: Database, kind: str, tables: Sequence[str]) -> list[QueuedFile]:
    """Clear a kind's landing tables, and give its waiting files. One that was refused on sight is set aside."""
    with db.transaction() as cursor:
        clear_landing(cursor, kind, tables)
    waiting = queued_files(db, kind, "waiting")
    set_aside(db, {file.file_id: file.options["refused"] for file in waiting if "refused" in file.options})
    return [file for file in waiting if "refused" not in file.options]


def land_results(db: Database, batches: Iterable["pa.RecordBatch"], rows: int) -> None:
    """Two batches go in at a time, so that making, encoding and storing them overlap."""
    import pyarrow as pa

    def store(batch: pa.RecordBatch) -> int:
        given = [name for name in batch.schema.names if batch[name].null_count < len(batch)]
        db.append("landing.results", pa.table(batch.select(given)))
        return len(batch)

    with ThreadPoolExecutor(2) as pool, progress(None, "Storing", total=rows, unit=" rows") as bar:
        running: deque[Future[int]] = deque()
        for batch in batches:
            if len(running) == 2:
                bar.update(running.popleft().result())
            running.append(pool.submit(store, batch))
        for future in running:
            bar.update(future.result())


def requeue_lost_results(db: Database) -> None:
    """A crash of the database empties landing.results. The files whose rows were there are read again."""
    db.execute(
        f"""update landing.files set status = 'waiting'
            where file_id in (select file_id from landing.races where runners > 0) and file_id in ({_IN_FLIGHT})
                and not exists (select from landing.results)"""
    )


def result_profiles(db: Database) -> list[dict[str, Any]]:
    return [json.loads(row.profile) for row in db.rows("select profile from landing.result_profiles")]


def publish_results(db: Database, files: Sequence[QueuedFile]) -> Published:
    """Move files' races into the record, in one transaction. Of two versions of a race, the later stands."""
    ids = {"files": [file.file_id for file in files]}
    with db.transaction() as cursor:
        # These joins are all in bulk, on tables whose statistics are out of date by design.
        cursor.execute("set local enable_nestloop = off; set local jit = off")
        # Most races are new, and go in together. The others go in one version at a time.
        cursor.execute(
            f"""create temp table later on commit drop as
                select * from (
                    select *, row_number() over (partition by {_RACE} order by file_id) as version
                    from landing.races where file_id = any(%(files)s)
                ) landed
                where version > 1 or exists (select from records.races held where {_same_race("held", "landed")});
                analyze later""",
            ids,
        )
        for table in ("results", "races"):
            cursor.execute(
                f"""insert into records.{table} select * from landing.{table} landed
                    where file_id = any(%(files)s) and not exists (
                        select from later where later.file_id = landed.file_id and {_same_race("later", "landed")})""",
                ids,
            )
        new, corrected = cursor.rowcount, 0
        cursor.execute("select count(*), coalesce(max(version), 0) from later")
        repeated, versions = cursor.fetchone()
        for version in range(1, versions + 1):
            corrected += _publish_version(cursor, version)
        twins = _retire_twins(cursor, ids["files"])
        set_status(cursor, ids["files"], "published")
        clear_landing(cursor, "results", RESULT_TABLES)
    db.execute("analyze records.races; analyze records.results (date, country, race_key, file_id)")
    return Published(max(new - twins, 0), corrected + twins, repeated - corrected)


def _publish_version(cursor: Any, version: int) -> int:
    cursor.execute(
        f"""create temp table changed as
            select later.*, later.source = held.source and least(later.runners, held.runners) > 0 as continues
            from later join records.races held using ({_RACE})
            where version = %s and (later.digest <> held.digest or later.field_size > held.field_size
                or coalesce(later.purse, held.purse) is distinct from held.purse)""",
        [version],
    )
    if changed := cursor.rowcount:
        # A version that shares no horse and no place with the held one is the rest of it: files are
        # sometimes split in the middle of a race.
        cursor.execute(
            f"""analyze changed;
                update changed set continues = false where continues and ({_RACE}) in (
                    select {_RACE} from changed
                    join landing.results landed using (file_id, {_RACE})
                    join records.results held using ({_RACE})
                    where {_within("table changed")} and (landed.position = held.position
                        or landed.source_id = held.source_id or lower(landed.horse) = lower(held.horse)))"""
        )
        _retire(cursor, f"select {_RACE}, file_id as replaced_by from changed where not continues")
        # A source that gives no purses does not take away one that is known.
        cursor.execute(
            f"""update records.races held set
                    source = changed.source,
                    file_id = changed.file_id,
                    winner_key = coalesce(changed.winner_key, case when continues then held.winner_key end),
                    digest = changed.digest # (continues::int * held.digest),
                    runners = changed.runners + continues::int * held.runners,
                    starters = changed.starters + continues::int * held.starters,
                    field_size = greatest(changed.field_size,
                        continues::int * greatest(held.field_size, held.starters + changed.starters)),
                    purse = coalesce(changed.purse, held.purse),
                    currency = case when changed.purse is null and held.purse is not null
                        then held.currency else changed.currency end
                from changed where {_same_race("held", "changed")};

                insert into records.results
                select landed.* from landing.results landed join changed using (file_id, {_RACE});

                update records.results held
                set purse = race.purse, currency = race.currency, field_size = race.field_size
                from changed join records.races race using ({_RACE})
                where {_same_race("held", "race")} and {_within("table changed")}
                    and (held.purse, held.currency, held.field_size) is distinct from
                        (race.purse, race.currency, race.field_size)"""
        )
    cursor.execute("drop table changed")
    return int(changed)


def _retire(cursor: Any, races: str) -> None:
    cursor.execute(
        f"""with retired as (
                delete from records.results held using ({races}) race
                where {_same_race("held", "race")} and {_within(races)}
                returning held.*, race.replaced_by
            )
            insert into records.replaced_results select *, now() from retired"""
    )


def _retire_twins(cursor: Any, file_ids: Sequence[int]) -> int:
    """Two sources name one race differently, by its number and by its off time, but agree on its winner."""
    cursor.execute("select min(source) <> max(source) from records.races")
    if not cursor.fetchone()[0]:
        return 0
    cursor.execute(
        """create temp table twins on commit drop as
           select worse.date, worse.country, worse.race_key, max(better.file_id) as replaced_by
           from records.races worse join records.races better using (date, country, winner_key)
           where worse.source <> better.source and greatest(worse.file_id, better.file_id) >= %s
               and (worse.purse is not null, worse.file_id) < (better.purse is not null, better.file_id)
           group by 1, 2, 3""",
        [min(file_ids)],
    )
    if twins := cursor.rowcount:
        _retire(cursor, "select * from twins")
        cursor.execute(f"delete from records.races held using twins where {_same_race('held', 'twins')}")
    return int(twins)


def land_lots(cursor: Any, lots: Sequence[dict[str, Any]]) -> None:
    if lots:
        rows = [list(lot.values()) for lot in lots]
        execute_values(cursor, f"insert into landing.lots ({', '.join(lots[0])}) values %s", rows, page_size=2000)


def lot_profiles(db: Database) -> list[dict[str, Any]]:
    """Figures of each catalogue that has a usable row."""
    rows = db.rows(
        """select file_id, count(*) + rejected as "rows", rejected, count(*) as lots,
               count(*) filter (where coalesce(horse, sire, dam) is not null) as described,
               count(*) filter (where lower(sire) = lower(dam)) as own_dams,
               percentile_cont(0.5) within group (
                   order by extract(year from (options ->> 'date')::date) - birth_year) as age
           from landing.lots join landing.files using (file_id),
               lateral (select count(*) as rejected from landing.rejects where file_id = lots.file_id) rejects
           group by file_id, rejected"""
    )
    return [row._asdict() for row in rows]


def publish_lots(db: Database, files: Sequence[QueuedFile]) -> Published:
    """Move files' lots into the record, in one transaction. Of two versions of a lot, the later stands."""
    new = corrected = unchanged = 0
    with db.transaction() as cursor:
        for file in files:
            given = {"file": file.file_id, "replace": False, **file.options}
            cursor.execute(
                """insert into records.sales
                   select %(sale)s, %(date)s::date, mode() within group (order by currency)
                   from landing.lots where file_id = %(file)s
                   on conflict (sale) do update
                   set date = excluded.date, currency = coalesce(excluded.currency, sales.currency);

                   update landing.lots set currency = sales.currency from records.sales
                   where file_id = %(file)s and lots.sale = sales.sale and lots.currency is null""",
                given,
            )
            cursor.execute(
                """with retired as (
                       delete from records.lots held where sale = %(sale)s and coalesce((
                           select to_jsonb(landed) - '{file_id,file_row}'::text[]
                               <> to_jsonb(held) - '{file_id,file_row,loaded_at}'::text[]
                           from landing.lots landed where file_id = %(file)s and hip = held.hip), %(replace)s)
                       returning held.*
                   )
                   insert into records.replaced_lots select *, %(file)s, now() from retired""",
                given,
            )
            corrected += cursor.rowcount
            cursor.execute(
                """with added as (
                       insert into records.lots select * from landing.lots where file_id = %(file)s
                       on conflict do nothing returning hip
                   )
                   select (select count(*) from landing.lots where file_id = %(file)s) as landed,
                       count(*) filter (where hip not in (
                           select hip from records.replaced_lots where replaced_by = %(file)s)) as fresh,
                       count(*) as added
                   from added""",
                given,
            )
            counts = cursor.fetchone()
            new, unchanged = new + counts.fresh, unchanged + counts.landed - counts.added
        set_status(cursor, [file.file_id for file in files], "published")
        clear_landing(cursor, "catalogue", ["landing.lots"])
    return Published(new, corrected, unchanged)


def standing_rejects(db: Database, *, everything: bool) -> list[Any]:
    """File, row and reason, less those of files since imported again, corrected or under a layout."""
    return db.rows(
        """with later as (
               select mark, max(file_id) as file_id
               from landing.files, unnest(array[path, sha256, options ->> 'races']) as mark
               where status = 'published' and exists (select from landing.rejects) group by mark
           )
           select path, "row", reason from landing.rejects join landing.files using (file_id)
           left join later as by_path on by_path.mark = path left join later as by_content on by_content.mark = sha256
           where %s or (greatest(by_path.file_id, by_content.file_id) > files.file_id) is not true
           order by files.file_id, "row" nulls first""",
        [everything],
    )
