"""Dividends and pools, from the landing schema into the record, and out again for backtests."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from velox_assets.storage.database import Database
from velox_assets.storage.intake import QueuedFile, set_status
from velox_assets.storage.records import Published

_RACE = "date, country, race_key"
_KEY = "concat_ws(' ', date, country, race_key)"
_SPAN = "date <= %(last)s and (country = %(country)s or %(country)s is null)"


@dataclass(frozen=True)
class Figures:
    """One of the two kinds. Its name is also that of its tables."""

    kind: str
    value: str
    version: str
    """What a later file replaces as a whole, besides the race and the pool, as SQL on a row named {0}."""


DIVIDENDS = Figures("dividends", "dividend", "''::text")
POOLS = Figures("pools", "amount", "concat({0}.time, {0}.combination = '')")


def reject_repeats(cursor: Any, figures: Figures, file_id: int) -> None:
    """Keep one of each repeated row. Rows that contradict each other are all left out."""
    same = f"{_RACE}, pool, {figures.version.format('l')}, combination"
    cursor.execute(
        f"""with marked as (
                select file_row, min(file_row) over same as first, max(file_row) over same as last,
                    min({figures.value}) over same < max({figures.value}) over same as differs
                from landing.{figures.kind} l where file_id = %(file)s window same as (partition by {same})
            ), gone as (
                delete from landing.{figures.kind} where file_id = %(file)s
                    and file_row in (select file_row from marked where differs or file_row > first)
            )
            insert into landing.rejects select %(file)s, file_row,
                concat('Rows ', first, ' and ', last, ' give one combination different {figures.value}s. Delete one.')
            from marked where differs""",
        {"file": file_id},
    )


def profiles(db: Database, figures: Figures) -> list[dict[str, Any]]:
    """Counts and medians for each landed file."""
    own = {
        DIVIDENDS: f"""
            select count(*) as wins, percentile_cont(0.5) within group (order by dividend) as usual_win,
                count(odds) as priced, percentile_cont(0.5) within group (order by dividend / odds) as times_odds
            from landing.dividends l left join (select {_RACE}, number, odds from records.results where position = 1) r
                using ({_RACE})
            where l.file_id = f.file_id and pool = 'win' and combination = coalesce(number, combination)""",
        POOLS: f"""
            select count(growth) as steps, count(*) filter (where growth < 0) as falls from (
                select amount - lag(amount) over (partition by {_RACE}, pool, combination order by time) as growth
                from landing.pools l where l.file_id = f.file_id
            ) steps""",
    }[figures]
    rows = db.rows(
        f"""select file_id, usable + rejected as rows, rejected, own.*
            from (select file_id, count(*) as usable from landing.{figures.kind} group by file_id) f,
                lateral (select count(*) as rejected from landing.rejects r where r.file_id = f.file_id) r,
                lateral ({own}) own"""
    )
    return [row._asdict() for row in rows]


def publish(db: Database, figures: Figures, files: Sequence[QueuedFile]) -> Published:
    """In one transaction. A later file's version of a race's pool replaces the earlier one, which is kept."""
    table, counts = figures.kind, {"new": 0, "corrected": 0, "unchanged": 0}
    digest = f"md5(string_agg(concat(combination, ' ', {figures.value}), ' ' order by combination))"
    version = figures.version.format("t")
    within = f"(t.date, t.country, t.race_key, t.pool, {version}) = (v.date, v.country, v.race_key, v.pool, v.version)"
    with db.transaction() as cursor:
        for file in files:
            cursor.execute(
                f"""create temporary table versions as
                    select v.*, case when held is null then 'new' when held = digest then 'unchanged'
                        else 'corrected' end as fate
                    from (select {_RACE}, pool, {version} as version, {digest} as digest from landing.{table} t
                          where file_id = %(file)s group by 1, 2, 3, 4, 5) v,
                        lateral (select {digest} as held from records.{table} t where {within}) h;
                    analyze versions;
                    with old as (
                        delete from records.{table} t using versions v
                        where {within} and fate = 'corrected' returning t.*
                    ) insert into records.replaced_{table} select *, %(file)s, now() from old;
                    insert into records.{table} select t.* from landing.{table} t, versions v
                        where {within} and fate <> 'unchanged' and file_id = %(file)s;
                    delete from landing.{table} where file_id = %(file)s;
                    select fate, count(*) from versions group by fate""",
                {"file": file.file_id},
            )
            for fate, count in cursor.fetchall():
                counts[fate] += count
            cursor.execute("drop table versions")
        cursor.execute(f"analyze records.{table}")
        set_status(cursor, [file.file_id for file in files], "published")
    return Published(**counts)


def countries(db: Database) -> list[str]:
    return [row.country for row in db.rows("select distinct country from records.races order by country")]


def race_tables(db: Database, last: dt.date, country: str | None) -> tuple[list[Any], list[Any], list[Any]]:
    """Starters, dividends and pools up to a day, as `past_races` takes them. A key is date, country and race key."""
    span = {"last": last, "country": country}
    return (
        db.rows(
            f"""select {_KEY}, date, course, race, upper(ltrim(number, '0')), position, odds from records.results
                where outcome <> 'non_starter' and {_SPAN} order by file_id, file_row""",
            span,
        ),
        db.rows(f"select {_KEY}, pool, combination, dividend from records.dividends where {_SPAN}", span),
        db.rows(f"select {_KEY}, pool, time, combination, amount from records.pools where {_SPAN}", span),
    )
