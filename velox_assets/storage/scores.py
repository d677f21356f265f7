"""Scores are only ever added, so that what Velox said on any day can be read again."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from psycopg2.extras import execute_values

from velox_assets.storage.database import Database
from velox_assets.storage.publishing import is_current
from velox_assets.storage.versions import BIOMECHANICS, champion_of

_LOTS_IN_SALE = """
select lots.sale, lots.hip, lots.sire, lots.dam, lots.sex, array(
    select walks.walk_id from models.walk_ages as walks
    join records.walk_features as features using (walk_id)
    where (walks.sale, walks.hip) = (lots.sale, lots.hip) and features.usable
        and age_days between %(min_age_days)s and %(max_age_days)s
        and features.extractor = %(extractor)s and features.pose_model in ('', %(pose_model)s)
    order by 1
) as walk_ids
from records.lots where lots.status is distinct from 'out'
"""


@dataclass(frozen=True)
class ScoringDue:
    champion: Any
    pose_model: str | None
    """The champion's own; or the one in use, for a champion that learned from keypoint files alone."""
    inputs: dict[str, str]
    """A fingerprint of the inputs of each sale whose last scoring was made from others."""


def scoring_due(db: Database) -> ScoringDue | None:
    """What is waiting to be scored, or None."""
    champion = champion_of(db, BIOMECHANICS)
    if champion is None or not is_current(db):
        return None
    pose_model = champion.pose_model or db.value("select pose_model from records.pose_models where in_use")
    stale = db.rows(
        f"""with now as (
                select sale, md5(%(model)s || string_agg(lots::text, '' order by hip)) as inputs
                from ({_LOTS_IN_SALE}) as lots group by sale
            )
            select sale, inputs from now
            where inputs is distinct from (
                select inputs from models.scorings where sale = now.sale order by scoring_id desc limit 1
            )
            order by sale""",
        champion._asdict()
        | {
            "pose_model": pose_model,
            "model": f"{champion.version} {pose_model}",
        },
    )
    return ScoringDue(champion, pose_model, dict(stale)) if stale else None


def lots_to_score(db: Database, due: ScoringDue, sale: str) -> list[Any]:
    """Each lot still in a sale, with the walks that the champion can use."""
    parameters = due.champion._asdict() | {"pose_model": due.pose_model, "sale": sale}
    return db.rows(f"{_LOTS_IN_SALE} and lots.sale = %(sale)s order by hip", parameters)


def add_scoring(db: Database, due: ScoringDue, sale: str, base_rate: float, rows: Iterable[tuple[Any, ...]]) -> None:
    """Rows are (hip, sire, dam, sex, probability, low, high, walk_ids)."""
    with db.transaction() as cursor:
        cursor.execute(
            """insert into models.scorings (sale, predictor, version, base_rate, inputs)
               values (%s, %s, %s, %s, %s) returning scoring_id""",
            [sale, due.champion.predictor, due.champion.version, base_rate, due.inputs[sale]],
        )
        scoring_id = cursor.fetchone().scoring_id
        execute_values(cursor, "insert into models.scores values %s", [(scoring_id, *row) for row in rows])


def last_scoring(db: Database, sale: str, by_end_of: dt.date | None = None) -> Any:
    """A sale's latest scoring, or the latest on or before a day by this machine's clock. None if there is none."""
    cutoff = dt.datetime.combine(by_end_of, dt.time.max).astimezone() if by_end_of else "infinity"
    rows = db.rows(
        "select * from models.scorings where sale = %s and scored_at <= %s order by scoring_id desc limit 1",
        [sale, cutoff],
    )
    return rows[0] if rows else None
