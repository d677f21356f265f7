"""A sale's lots in order of their chance, from the stored scores. Nothing is computed here."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.needs import why_no_champion
from velox_assets.storage.prices import FEWEST_PRICES, last_estimate
from velox_assets.storage.publishing import is_current
from velox_assets.storage.sale_day import EXPECTED, LOTS_THEN, end_of, results_await_update
from velox_assets.storage.sales import require_sale
from velox_assets.storage.scores import last_scoring, scoring_due
from velox_assets.storage.versions import EXTRACTORS, can_be_fed, leading_champion, moved_aliases, version_of
from velox_ml.models.predictors import DISTANCE, MEDIA

COLUMNS = "rank hip sire dam sex probability low high lift distance_category missing model_version".split()  # noqa: SIM905

# A day before the catalogue came in is given today's lots, with nothing said of them.
_LOTS_HELD = f"""
with held_then as (select hip, sire, dam, sex, status from ({LOTS_THEN}) as lots)
select lots.hip, lots.sire, lots.dam, lots.sex, probability, low, high, distance_category,
    coalesce(missing, array_to_string(array(
        select medium from unnest(%(media)s) with ordinality as media (medium, place)
        where medium <> all(coalesce(held, '{{}}')) order by place
    ), ' ')) as missing
from (
    table held_then
    union all
    select hip, sire, dam, sex, status from records.lots where sale = %(sale)s and not exists (table held_then)
) as lots
left join models.scores on scores.hip = lots.hip and scoring_id = %(scoring)s
left join (
    select hip, array_agg(medium) as held from records.takes_in_use
    where sale = %(sale)s and usable
        and sha256 not in (
            select sha256 from records.media_files where sale = %(sale)s
            group by sha256 having min(loaded_at) > %(cutoff)s
        )
    group by hip
) as takes on takes.hip = lots.hip
where status is distinct from 'out'
"""
_LOTS_SCORED = f"""
select hip, sire, dam, sex, probability, low, high, distance_category, missing
from models.scores
where scoring_id = %(scoring)s and hip not in (select hip from ({LOTS_THEN}) as lots where status = 'out')
"""
_RANKED = r"""
select rank, hip, sire, dam, sex, probability, low, high, probability / %(base_rate)s as lift, distance_category,
    nullif(missing, '') as missing,
    case when probability is not null then %(version)s end as model_version
from (
    select *, case when probability is not null then row_number() over in_order end as rank,
        row_number() over in_order as place
    from ({lots}) as lots
    window in_order as (order by probability desc nulls last, substring(hip from '\d+')::numeric, hip)
) as ranked
left join (select hip, price from ({then}) as lots) as paid using (hip)
left join (select hip, expected from ({expected}) as prices) as pages using (hip)
where (%(sex)s is null or sex = %(sex)s) and (coalesce(price, expected) > %(max_price)s) is not true
    and (%(distance)s is null or distance_category = %(distance)s)
order by place limit %(top)s
"""


@dataclass(frozen=True)
class Shortlist:
    rows: list[Any]
    notes: list[str]
    """What a buyer should know before trusting the rows."""
    basis: Sequence[str] = ()
    """Which model made them."""


def read_shortlist(
    home: Home,
    sale: str,
    *,
    top: int | None = None,
    sex: str | None = None,
    distance: str | None = None,
    max_price: float | None = None,
    as_of: dt.date | None = None,
) -> Shortlist:
    """Ranks are places in the whole sale, whatever is filtered out. An unsold lot has its expected price."""
    require_sale(home.db, sale)
    scoring, estimate = last_scoring(home.db, sale, as_of), last_estimate(home.db, sale, end_of(as_of))
    parameters = {
        "sale": sale,
        "top": top,
        "sex": sex,
        "distance": distance,
        "media": list(MEDIA),
        "max_price": max_price,
        "estimate": estimate and estimate.estimate_id,
        "cutoff": end_of(as_of),
        "scoring": scoring and scoring.scoring_id,
        "version": scoring and scoring.version,
        "base_rate": scoring.base_rate if scoring else 1.0,
    }
    lots = _LOTS_SCORED if as_of and scoring else _LOTS_HELD
    rows = home.db.rows(_RANKED.format(lots=lots, then=LOTS_THEN, expected=EXPECTED), parameters)
    scored = bool(scoring) and scoring.predictor != DISTANCE
    notes = _scoring_notes(home, scoring) if scored else []
    if as_of and not scored:
        notes.append(f"No lot has a probability: Velox had not scored this sale by {as_of}.")
    if distance and not (scoring and DISTANCE in scoring.versions):
        notes.append("No lot has a distance, because that predictor has no champion. See `velox models needs`.")
    if max_price is not None:
        rule = "goes by them until a lot is sold" if estimate else "leaves out only lots that have sold for more"
        notes.append(f"{price_note(estimate)} --max-price {rule}.")
    notes += [] if as_of else _staleness_notes(home, sale, scored=scored)
    return Shortlist(rows, notes, _basis(home, scoring) if scored else ())


def last_chances(db: Database, sale: str, by_end_of: dt.date | None) -> Any:
    """The scoring that stood then, unless it gave distances alone."""
    scoring = last_scoring(db, sale, by_end_of)
    return scoring if scoring and scoring.predictor != DISTANCE else None


def price_note(estimate: Any) -> str:
    """Where a sale's expected prices come from, or why it has none."""
    if estimate is None:
        return (
            f"There are no expected prices: they need {FEWEST_PRICES} prices from an earlier sale in the same "
            "currency. Import its results with `velox import catalogue`, with --currency where a file does not say, "
            "and run `velox update`."
        )
    note = f"Expected prices come from {estimate.prices:,} lots sold at {', '.join(estimate.sources)}."
    if estimate.familiar:
        return note
    return f"{note} None of that is an earlier edition of this sale's sessions, so their level is a guess."


def learned_from(db: Database, model: Any, sale: str) -> bool:
    """Whether any of a sale's horses was in a version's training table."""
    return bool(
        db.value(
            """select exists (
                   select from models.training_snapshots join published.lot_outcomes using (horse_id)
                   where predictor = %s and sale = %s and month = date_trunc('month', %s)
               )""",
            [model.predictor, sale, model.as_of],
        )
    )


def _basis(home: Home, scoring: Any) -> list[str]:
    model = version_of(home.db, scoring.predictor, scoring.version)
    lines = [
        f"Scored by {model.predictor} version {model.version}. "
        f"Lift is against a base rate of {scoring.base_rate:.1%} of lots, unraced ones included."
    ]
    return lines + [f"That version is provisional: it learned from {model.elite} elite horses."] * model.provisional


def _scoring_notes(home: Home, scoring: Any) -> list[str]:
    model = version_of(home.db, scoring.predictor, scoring.version)
    unused = home.db.value(
        """select count(distinct hip) from models.scores join records.takes_in_use using (hip)
           where scoring_id = %s and sale = %s and medium = any(string_to_array(missing, ' '))""",
        [scoring.scoring_id, scoring.sale],
    )
    title = f"{model.predictor} version {model.version}"
    notes = []
    if can_be_fed(model) and (ignored := [name for name in MEDIA if EXTRACTORS[name] not in model.extractor.split()]):
        notes.append(f"The model makes no use of these media: {', '.join(ignored)}. `velox models needs` says why.")
    if not model.passed:
        notes.append(f"The gate did not pass {title}: it was promoted by hand.")
    if learned_from(home.db, model, scoring.sale):
        notes.append("The model learned from this sale's own horses, so these figures are hindsight.")
    if model.target != home.settings.labels.target:
        notes.append(f"These are chances of {model.target}: {model.predictor} has no champion under your new rules.")
    if scoring.drift:
        notes.append(f"This sale differs from training, so trust its scores less. {scoring.drift}")
    if unused:
        notes.append(
            f"{unused} lots have media that count as missing. They cannot be used (`velox walks`, `photos` and "
            "`scans` say why), or are unlike any in training, in setting, subject or age."
        )
    return notes


def _staleness_notes(home: Home, sale: str, *, scored: bool) -> list[str]:
    db = home.db
    if moved_aliases(db):
        return ["A champion was moved in MLflow, and these scores are from before. Run `velox update`."]
    if leading_champion(db) is None:
        state = (
            "These scores are a former champion's, and there is no"
            if scored
            else "No lot has a probability: there is no"
        )
        return [f"{state} champion. {why_no_champion(home)}"]
    unread = db.value(
        """select exists (select from records.takes_in_use where sale = %(sale)s and key is null)
               or exists (select hip from records.lots where sale = %(sale)s
                          except select hip from published.pedigrees where sale = %(sale)s)""",
        {"sale": sale},
    )
    if unread or not is_current(db) or scoring_due(db, sale) or results_await_update(db):
        return ["The scores may not cover the latest lots, media and results. Run `velox update`."]
    return []
