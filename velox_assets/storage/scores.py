"""Scores are only ever added, so that what Velox said on any day can be read again."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from psycopg2.extras import Json, execute_values

from velox_assets.storage.database import Database
from velox_assets.storage.publishing import is_current
from velox_assets.storage.sale_day import end_of
from velox_assets.storage.versions import working_champions
from velox_ml.models.predictors import DISTANCE, SHORTLIST_ORDER

LATEST_SCORINGS = "select distinct on (sale) * from models.scorings order by sale, scoring_id desc"

_STALE_SALES = """
with facts as (
    select sale, concat_ws('|', hip, sire, dam, sex, birth_year, foaled) as fact
    from records.lots where status is distinct from 'out'
    union all
    select sale, concat_ws('|', hip, take_id, taken, key) from records.takes_in_use
    union all
    select sale, concat_ws('|', walk_id, key) from records.walks join records.walk_features using (walk_id)
    where usable and pose_model = any(%(pose_models)s)
    union all
    select sale, pedigrees::text from published.pedigrees where known
),
now as (
    select sale, md5(concat(%(models)s, count(*), sum(hashtextextended(fact, 0)))) as inputs
    from facts where sale = coalesce(%(sale)s, sale) group by sale
)
select sale, inputs from now where inputs is distinct from (
    select inputs from models.scorings where sale = now.sale order by scoring_id desc limit 1
)
order by sale
"""


@dataclass(frozen=True)
class ScoringDue:
    champions: dict[str, Any]
    lead: Any
    """The champion whose probabilities the shortlist shows; or that of distance, where it is the only one."""
    inputs: dict[str, str]
    """A fingerprint of the inputs of each sale whose last scoring was made from others."""


class Score(NamedTuple):
    hip: str
    sire: str | None
    dam: str | None
    sex: str | None
    probability: float | None
    low: float | None
    high: float | None
    walk_ids: str
    distance_category: str | None
    missing: str
    details: Json


def scoring_due(db: Database, sale: str | None = None) -> ScoringDue | None:
    """What is waiting to be scored, of one sale or of all; or None."""
    champions = working_champions(db)
    if not champions or not is_current(db):
        return None
    lead = next(champions[name] for name in (*SHORTLIST_ORDER, DISTANCE) if name in champions)
    given = {
        "sale": sale,
        "models": repr([(name, row.version) for name, row in champions.items()]),
        "pose_models": [row.pose_model or "" for row in champions.values()],
    }
    stale = db.rows(_STALE_SALES, given)
    return ScoringDue(champions, lead, dict(stale)) if stale else None


def lots_to_score(db: Database, sale: str) -> list[Any]:
    """Each lot still in a sale, with the ids of its takes by medium, and the media in which one is usable."""
    return db.rows(
        """with takes as (
               select hip, medium, take_id, usable from records.takes_in_use where sale = %(sale)s
               union all
               select hip, 'pedigree', take_id, known from published.pedigrees where sale = %(sale)s
           ),
           by_medium as (
               select hip, medium, jsonb_agg(take_id order by take_id) as ids, bool_or(usable) as usable
               from takes group by hip, medium
           ),
           by_lot as (
               select hip, jsonb_object_agg(medium, ids) as takes, array_agg(medium) filter (where usable) as usable
               from by_medium group by hip
           )
           select hip, sire, dam, sex, coalesce(takes, '{}') as takes, coalesce(usable, '{}') as usable
           from records.lots left join by_lot using (hip)
           where sale = %(sale)s and status is distinct from 'out' order by hip""",
        {"sale": sale},
    )


def add_scoring(
    db: Database, due: ScoringDue, sale: str, base_rate: float, drift: str | None, scores: Iterable[Score]
) -> None:
    versions = Json({name: row.version for name, row in due.champions.items()})
    with db.transaction() as cursor:
        cursor.execute(
            """insert into models.scorings (sale, predictor, version, base_rate, inputs, versions, drift)
               values (%s, %s, %s, %s, %s, %s, %s) returning scoring_id""",
            [sale, due.lead.predictor, due.lead.version, base_rate, due.inputs[sale], versions, drift],
        )
        scoring_id = cursor.fetchone().scoring_id
        insert = f"insert into models.scores (scoring_id, {', '.join(Score._fields)}) values %s"
        execute_values(cursor, insert, [(scoring_id, *score) for score in scores], page_size=1000)


def last_scoring(db: Database, sale: str, by_end_of: dt.date | None = None) -> Any:
    """A sale's latest scoring, or the latest on or before a day by this machine's clock. None if there is none."""
    rows = db.rows(
        "select * from models.scorings where sale = %s and scored_at <= %s order by scoring_id desc limit 1",
        [sale, end_of(by_end_of)],
    )
    return rows[0] if rows else None


def drifted_sales(db: Database) -> dict[str, str]:
    """How each sale's media differed from training when it was last scored, where they did."""
    return {row.sale: row.drift for row in db.rows(LATEST_SCORINGS) if row.drift}
