"""Reads the published ratings for the commands that show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from velox_assets.storage.database import Database
from velox_assets.storage.ratings import FLAT_START
from velox_assets.storage.sales import require_sale
from velox_ml.identity.names import name_key
from velox_ml.models.rules import LabelRules
from velox_ml.ratings.purses import RACES_SQL, spread_sql
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.seasons import BIRTH_YEAR_SQL, SEASON_SQL, season_name

RATING_COLUMNS = (
    *("horse_id", "horse", "sex", "birth_year", "starts", "last_start", "avg_distance_m"),
    *("distance_category", "raw_rating", "rating", "label"),
)
COUNTRY_COLUMNS = ("country", "weight", "low", "high", "travellers", "source", "coverage")
SEASON_COLUMNS = ("country", "season", "first_day", "last_day", "races", "starts", "whole", "reason")
LOT_COLUMNS = (
    *("hip", "horse", "sex", "birth_year", "sire", "dam"),
    *("status", "price", "currency", "starts", "rating"),
)
CAREER_COLUMNS = (
    *("date", "country", "course", "race", "distance_m", "position", "field", "purse", "money"),
    *("season", "cohort_money", "season_index", "weight", "counts"),
)
_REASONS_SHOWN = 8

_WHY_UNLABELLED = """case
    when label is not null then null
    when unlabelled_reason is not null then unlabelled_reason
    when starts < %(min_starts)s then 'fewer than ' || %(min_starts)s || ' starts'
    when age_days is null then 'no birth year is known'
    else 'under ' || %(aging_days)s || ' days old' end"""

_CAREER = """
    with own as materialized (
        select date, country, race_key, file_id, file_row
        from (select *, {born} as born from records.results where {flat_start}) r
        join published.sightings s using (country, source)
        where s.horse_id = %(horse_id)s and date between s.first_start and s.last_start
            and date between %(first_start)s and %(last_start)s
            and coalesce(r.horse, r.source_id) = coalesce(s.horse, s.source_id)
            and (r.horse_suffix, r.source_id, r.sex, r.sire, r.dam, r.born)
                is not distinct from (s.horse_suffix, s.source_id, s.sex, s.sire, s.dam, s.born)
    ),
    starts as (
        select *, {season} as season, dense_rank() over (order by date, country, race_key) as race_id,
            (file_id, file_row) in (select file_id, file_row from own) as is_own
        from records.results
        where date = any(array(select date from own)) and {flat_start}
            and (date, country, race_key) in (select date, country, race_key from own)
    ),
    races as ({races}),
    norms as (select * from published.season_coverage)
    select date, country, course, race, distance_m, coalesce(position::text, outcome) as position, field,
        purse, money, season, cohort_money, index as season_index, weight,
        whole and money is not null and coalesce(weight > 0, false) as counts
    from ({spread}) spread
    join published.season_coverage using (country, season)
    join published.country_weights using (country)
    join published.season_indices using (country, season)
    where is_own
        and horse_no = (select min(horse_no) from published.sightings where horse_id = %(horse_id)s)
    order by date"""


@dataclass(frozen=True)
class Horse:
    summary: Any
    """A row of the published ratings, with `why_unlabelled`, `sire` and `dam`."""
    lots: list[Any]
    races: list[Any]


def is_published(db: Database) -> bool:
    return db.exists("published.ratings")


def rated_horses(db: Database, top: int | None) -> list[Any]:
    """The best first."""
    return db.rows(
        f"""select {", ".join(RATING_COLUMNS)} from published.ratings
            order by rating desc nulls last, raw_rating desc nulls last, horse_id collate "C" limit %s""",
        [top],
    )


def country_rows(db: Database) -> list[Any]:
    return db.rows(f"select {', '.join(COUNTRY_COLUMNS)} from published.country_weights order by country")


def season_rows(db: Database) -> list[Any]:
    return db.rows(f"select {', '.join(SEASON_COLUMNS)} from published.season_coverage order by country, season")


def lot_rows(db: Database, sale: str) -> list[Any]:
    """A sale's lots in catalogue order, with `doubtful` last. Careers show once they are published."""
    require_sale(db, sale)
    careers = "select null::text as hip, null as horse, null::int as starts, null as rating, null as doubtful"
    if is_published(db):
        careers = """select hip, horse, starts, rating, doubtful
                     from published.lot_links left join published.ratings using (horse_id)
                     where sale = %(sale)s"""
    return db.rows(
        f"""select hip, coalesce(c.horse, l.horse) as horse, sex, birth_year, sire, dam, status, price,
                currency, starts, rating, doubtful
            from records.lots l left join ({careers}) c using (hip) where sale = %(sale)s
            order by substring(hip from '\\d+')::numeric, hip""",
        {"sale": sale},
    )


def find_horses(db: Database, name: str, labels: LabelRules) -> list[Any]:
    """The horse with this id or, failing that, every horse that has raced under this name."""
    rows = db.rows(
        f"""select r.*, {_WHY_UNLABELLED} as why_unlabelled, s.sire, s.dam
            from published.ratings r join (
                select horse_id, max(sire) as sire, max(dam) as dam from published.sightings
                where horse_id = %(id)s or name_key = %(key)s group by horse_id) s using (horse_id)
            order by birth_year, horse_id""",
        {"id": name, "key": name_key(name), **vars(labels)},
    )
    return [row for row in rows if row.horse_id == name] or rows


def career(db: Database, summary: Any) -> Horse:
    """A horse's races, each with its share of the purse and the index that it went into."""
    sql = _CAREER.format(
        born=BIRTH_YEAR_SQL,
        season=SEASON_SQL,
        flat_start=FLAT_START,
        races=RACES_SQL,
        spread=spread_sql(db.value("select purse_exponent from published.rating_rules")),
    )
    lots = db.rows(
        """select sale, hip, status, price, currency from records.lots
           join published.lot_links using (sale, hip) where horse_id = %s order by sale""",
        [summary.horse_id],
    )
    # Compiling a plan for a few dozen rows would take longer than running it.
    return Horse(summary, lots, db.rows(f"set jit = off; {sql}", summary._asdict()))


def unlabelled_notes(db: Database, labels: LabelRules) -> Iterator[str]:
    """How many horses have no label, for each reason."""
    counts = db.rows(
        f"""select {_WHY_UNLABELLED} as reason, count(*) as horses from published.ratings
            group by 1 order by 2 desc, 1""",
        vars(labels),
    )
    reasons = [row for row in counts if row.reason]
    total, unlabelled = sum(row.horses for row in counts), sum(row.horses for row in reasons)
    as_of = db.value("select as_of from published.as_of")
    yield f"As of {as_of}: {total:,} horses, {total - unlabelled:,} with a label."
    for row in reasons[:_REASONS_SHOWN]:
        yield f"  {row.horses:,} unlabelled: {row.reason}."
    if rest := reasons[_REASONS_SHOWN:]:
        yield f"  {sum(row.horses for row in rest):,} unlabelled for {len(rest)} other reasons."


def country_notes(db: Database, rules: RatingRules) -> Iterator[str]:
    """The seasons that are not whole and the countries that have no weight, each with its cure."""
    partial = [row for row in season_rows(db) if not row.whole]
    for country, group in groupby(partial, lambda row: row.country):
        *earlier, last = group
        others = f" So are {len(earlier)} earlier seasons." if len(earlier) > 1 else ""
        for row in [last] if others else [*earlier, last]:
            yield f"{season_name(country, row.season)} is only partly covered: {row.reason}.{others}"
    if partial:
        example = f"whole_seasons = {{ {partial[0].country} = [{partial[0].season}] }}"
        yield (
            "Only a whole season gives labels. Import the rest of its results or, if these are all, "
            f"write {example} under [ratings] in velox.toml."
        )
    weights = {row.country: row.weight for row in country_rows(db)}
    if strangers := sorted((rules.weights.keys() | rules.whole_seasons.keys()) - weights.keys()):
        yield f"velox.toml names {', '.join(strangers)}, with no results. The countries are {', '.join(weights)}."
    if unweighted := [country for country, weight in weights.items() if weight is None]:
        yield (
            f"No weight for {', '.join(unweighted)}: fewer than {rules.min_travellers} travellers between whole "
            "seasons tie each to the reference country. To set one, write "
            f"weights = {{ {unweighted[0]} = 0.8 }} under [ratings] in velox.toml."
        )
