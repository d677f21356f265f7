"""A sale's lots in order of their chance, from the stored scores. Nothing is computed here."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

from velox_assets.storage.home import Home
from velox_assets.storage.publishing import is_current
from velox_assets.storage.sales import require_sale
from velox_assets.storage.scores import last_scoring, scoring_due
from velox_assets.storage.versions import BIOMECHANICS, champion_of, why_no_champion

COLUMNS = "rank hip sire dam sex probability low high lift distance_category missing model_version".split()  # noqa: SIM905

_LOTS_NOW = """
select lots.hip, lots.sire, lots.dam, lots.sex, probability, low, high, price, case
    when scores.hip is not null then probability is not null
    else exists (select from records.walks_in_use as walks where (sale, hip) = (lots.sale, lots.hip) and usable)
end as has_walk
from records.lots left join models.scores on scores.hip = lots.hip and scoring_id = %(scoring)s
where sale = %(sale)s and status is distinct from 'out'
"""
_LOTS_THEN = """
select scores.hip, scores.sire, scores.dam, scores.sex, probability, low, high, price,
    probability is not null as has_walk
from models.scores left join records.lots on (lots.sale, lots.hip) = (%(sale)s, scores.hip)
where scoring_id = %(scoring)s
"""
_RANKED = r"""
select rank, hip, sire, dam, sex, probability, low, high, probability / %(base_rate)s as lift,
    null as distance_category,
    -- No photo or scan can be imported yet, so every lot lacks them.
    concat_ws(' ', case when not has_walk then 'walk' end, 'photo', 'cardio') as missing,
    case when probability is not null then %(version)s end as model_version
from (
    select *, case when probability is not null then row_number() over in_order end as rank,
        row_number() over in_order as place
    from ({lots}) as lots
    window in_order as (order by probability desc nulls last, substring(hip from '\d+')::numeric, hip)
) as ranked
where (%(sex)s is null or sex = %(sex)s) and (price > %(max_price)s) is not true
order by place limit %(top)s
"""


@dataclass(frozen=True)
class Shortlist:
    rows: list[Any]
    notes: list[str]
    """What a buyer should know before trusting the rows."""


def read_shortlist(
    home: Home,
    sale: str,
    *,
    top: int | None = None,
    sex: str | None = None,
    max_price: float | None = None,
    as_of: dt.date | None = None,
) -> Shortlist:
    """Ranks are places in the whole sale, whatever is filtered out. A lot with no price passes `max_price`."""
    require_sale(home.db, sale)
    scoring = last_scoring(home.db, sale, as_of)
    parameters = {
        "sale": sale,
        "top": top,
        "sex": sex,
        "max_price": max_price,
        "scoring": scoring and scoring.scoring_id,
        "version": scoring and scoring.version,
        "base_rate": scoring.base_rate if scoring else 1.0,
    }
    rows = home.db.rows(_RANKED.format(lots=_LOTS_THEN if as_of and scoring else _LOTS_NOW), parameters)
    if as_of and not scoring:
        return Shortlist(rows, [f"No lot has a probability: Velox had not scored this sale by {as_of}."])
    return Shortlist(rows, _scoring_notes(home, scoring) + ([] if as_of else _staleness_notes(home, sale)))


def _scoring_notes(home: Home, scoring: Any) -> list[str]:
    if scoring is None:
        return []
    facts = home.db.rows(
        """select provisional, elite, target,
               exists (
                   select from models.training_snapshots as trained
                   join published.lot_outcomes as lots using (horse_id)
                   where trained.predictor = versions.predictor and lots.sale = %(sale)s
                       and month = date_trunc('month', versions.as_of)
               ) as learned_here,
               (select count(*) from models.scores
                where scoring_id = %(scoring_id)s and probability is null
                    and hip in (select hip from records.walks where sale = %(sale)s)) as unscored
           from models.versions where (predictor, version) = (%(predictor)s, %(version)s)""",
        scoring._asdict(),
    )[0]
    notes = [f"Lift is against a base rate of {scoring.base_rate:.1%} of all lots, unraced ones included."]
    if facts.provisional:
        notes.append(f"Model version {scoring.version} is provisional: it learned from {facts.elite} elite horses.")
    if facts.learned_here:
        notes.append("The model learned from this sale's own horses, so these figures are hindsight.")
    if facts.target != home.settings.labels.target:
        notes.append(f"These are chances of {facts.target}: no model has passed the gate under your new rules.")
    if facts.unscored:
        notes.append(
            f"{facts.unscored} lots were filmed and have no probability. Their walks cannot be used (`velox walks` "
            "says why), or are unlike any in training, in setting, gait or age."
        )
    return notes


def _staleness_notes(home: Home, sale: str) -> list[str]:
    db = home.db
    if champion_of(db, BIOMECHANICS) is None:
        reason = why_no_champion(db, BIOMECHANICS, home.settings.training.gate_min_elite)
        return [f"No lot has a probability, because there is no champion. {reason}"]
    unread = db.value(
        """select count(*) from records.walks
           where sale = %s and not exists (select from records.walk_features where walk_id = walks.walk_id)""",
        [sale],
    )
    due = scoring_due(db)
    if unread or not is_current(db) or (due and sale in due.inputs):
        return ["The scores may not cover the latest lots and walks. Run `velox update`."]
    return []
