"""What was known of a sale's lots at a moment, and what earlier lots became."""

import datetime as dt
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from velox_assets.storage.database import Database

# A price in another currency than its sale's cannot be set beside the others, or against a budget.
_PRICE = """case when lots.currency is not distinct from (select currency from records.sales where sale = %(sale)s)
    then nullif(lots.price, 0) end as price"""
_LOT = f"hip, horse, sex, birth_year, foaled, sire, dam, status, {_PRICE}, session, consignor"
LOTS_THEN = f"""
select {_LOT} from records.lots where sale = %(sale)s and loaded_at <= %(cutoff)s
union all
select {_LOT} from records.replaced_lots as lots
where sale = %(sale)s and loaded_at <= %(cutoff)s and %(cutoff)s < replaced_at
"""

# To two figures, since more would claim more than is known. A budget is held against the figure that is shown.
_ROUGHLY = "round({0}::numeric, 1 - floor(log({0}))::int)::float8 as {0}"
EXPECTED = f"""
select hip, {", ".join(map(_ROUGHLY.format, ("expected", "low", "high")))}
from models.expected_prices where estimate_id = %(estimate)s
"""

# A lot whose crop is settled, and that has either its label or too few starts for one.
KNOWN_OUTCOME = "coalesce(not made_starts or elite is not null and settled, false)"


def end_of(day: dt.date | None) -> dt.datetime | str:
    """The last moment of a day by this machine's clock, or with no day, the end of time."""
    return dt.datetime.combine(day, dt.time.max).astimezone() if day else "infinity"


def sale_of(db: Database, sale: str) -> Any:
    return db.rows("select * from records.sales where sale = %s", [sale])[0]


def lots_then(db: Database, sale: str, as_of: dt.date | None) -> dict[str, Any]:
    """In hip order, withdrawn ones too."""
    in_order = rf"select * from ({LOTS_THEN}) as lots order by substring(hip from '\d+')::numeric, hip"
    return {row.hip: row for row in db.rows(in_order, {"sale": sale, "cutoff": end_of(as_of)})}


def takes_by_hip(db: Database, sale: str, as_of: dt.date | None = None) -> dict[str, list[Any]]:
    """Each lot's takes, the newest first. `retake` says why one must be taken again, if it must.

    A walk that was filmed well, and that only lacks a pose model to follow it, needs no retake.
    """
    takes = db.rows(
        r"""select takes.*, verdicts.picture, measures, verdicts.walk_id is not null as checked,
                video_sha256, keypoints_sha256, walks.stated_fps,
                case when takes.usable then null
                    when verdicts.walk_id is not null then verdicts.retake
                    when takes.key is not null then takes.reason
                end as retake
            from records.takes_in_use as takes
            join (
                select hip, sha256, min(loaded_at) as loaded_at from records.media_files
                where sale = %(sale)s group by hip, sha256
            ) as files using (hip, sha256)
            left join records.take_features using (take_id)
            left join records.walks on walks.walk_id = take_id
            left join records.walk_verdicts as verdicts on verdicts.walk_id = take_id
            where takes.sale = %(sale)s and loaded_at <= %(cutoff)s
            order by substring(takes.hip from '\d+')::numeric, takes.hip, loaded_at desc, takes.file, take_id""",
        {"sale": sale, "cutoff": end_of(as_of)},
    )
    return {hip: list(own) for hip, own in groupby(takes, lambda take: take.hip)}


def retakes_of(takes: Sequence[Any]) -> dict[str, Any]:
    """For each medium in which all of a lot's takes have failed, the newest."""
    sound = {take.medium for take in takes if not take.retake}
    return {take.medium: take for take in reversed(takes) if take.medium not in sound}


def details_of(db: Database, scoring: Any) -> dict[str, Any]:
    """By hip, what each part made of the lot."""
    found = "select hip, details from models.scores where scoring_id = %s and details is not null"
    return dict(db.rows(found, [scoring.scoring_id])) if scoring else {}


def expected_of(db: Database, estimate: Any) -> dict[str, Any]:
    rows = db.rows(EXPECTED, {"estimate": estimate and estimate.estimate_id})
    return {row.hip: row for row in rows}


def families(db: Database, sale: str) -> dict[str, Any]:
    """By hip, the sire's and dam's records as of sale day."""
    if not db.exists("published.pedigrees"):
        return {}
    return {row.hip: row for row in db.rows("select * from published.pedigrees where sale = %s", [sale])}


def results_await_update(db: Database) -> bool:
    """Whether races have come in or been corrected since the ratings and pedigrees were made."""
    return bool(
        db.value(
            """select exists (
                   select from landing.files where kind = 'results'
                       and queued_at > (select coalesce(max(published_at), '-infinity') from models.publications)
                       and exists (select from records.races where races.file_id = files.file_id)
               )"""
        )
    )


def past_horses(db: Database, scoring: Any, born_by: int | None) -> list[Any]:
    """Lots of earlier sales whose careers are known, with their looks under the same version. None is in this sale."""
    if not db.exists("published.lot_outcomes"):
        return []
    return db.rows(
        f"""with earlier as (
                select distinct on (sale) sale, scoring_id from models.scorings join records.sales using (sale)
                where (predictor, version) = (%(predictor)s, %(version)s)
                    and date < (select date from records.sales where sale = %(sale)s)
                order by sale, scoring_id desc
            )
            select distinct on (horse_id) sale, hip, ratings.horse, scores.sire, lots.price, lots.currency, starts,
                rating, made_starts, elite,
                (select jsonb_object_agg(key, value -> 'looks') from jsonb_each(details -> 'parts')) as looks
            from earlier join models.scores using (scoring_id)
            join published.lot_outcomes as outcomes using (sale, hip) join records.lots using (sale, hip)
            left join published.ratings using (horse_id)
            where {KNOWN_OUTCOME} and probability is not null and details is not null
                and outcomes.birth_year <= coalesce(%(born_by)s, outcomes.birth_year)
                and horse_id not in (select horse_id from published.lot_outcomes where sale = %(sale)s)
            order by horse_id, sale_date""",
        scoring._asdict() | {"born_by": born_by},
    )


def outcomes(db: Database, sale: str, scoring: Any) -> list[Any]:
    """Each lot of a scoring, best first, with its price and what it has become."""
    return db.rows(
        rf"""with ranked as (
                select *, row_number() over (order by probability desc, substring(hip from '\d+')::numeric, hip) as rank
                from models.scores where scoring_id = %(scoring)s and probability is not null
            )
            select rank, ranked.hip, ranked.sire, ranked.dam, probability, {_PRICE}, ratings.horse, starts, rating,
                made_starts, coalesce(elite, false) as elite, {KNOWN_OUTCOME} as known,
                outcomes.horse_id in (select horse_id from published.populations where held_out) as held_out
            from ranked
            left join records.lots on (lots.sale, lots.hip) = (%(sale)s, ranked.hip)
            left join published.lot_outcomes as outcomes on (outcomes.sale, outcomes.hip) = (%(sale)s, ranked.hip)
            left join published.ratings using (horse_id)
            where status is distinct from 'out' order by rank""",
        {"sale": sale, "scoring": scoring.scoring_id},
    )


def first_scoring(db: Database, sale: str) -> Any:
    """The earliest that gave any lot a probability, or None."""
    rows = db.rows(
        """select * from models.scorings where sale = %s and exists (
               select from models.scores where scoring_id = scorings.scoring_id and probability is not null
           ) order by scoring_id limit 1""",
        [sale],
    )
    return rows[0] if rows else None
