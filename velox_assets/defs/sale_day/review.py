"""What Velox said of a sale, beside what its lots became and what price alone would have picked."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from velox_assets.storage import sale_day
from velox_assets.storage.home import Home
from velox_assets.storage.sales import require_sale
from velox_assets.storage.shortlist import last_chances, learned_from
from velox_assets.storage.versions import version_of
from velox_ml.value.picks import rate_interval

# Later sessions are filmed and scored while the earlier ones sell.
_LONGEST_SALE = dt.timedelta(days=14)
_MOST_PICKS, _PICKED_SHARE = 30, 0.1


class ReviewedLot(NamedTuple):
    rank: int
    hip: str
    sire: str | None
    dam: str | None
    probability: float
    price: float | None
    price_rank: int | None
    picked_by: str | None
    horse: str | None
    starts: int | None
    rating: float | None
    outcome: str | None


class Picks(NamedTuple):
    picked_by: str
    lots: int
    known: int
    elite: int | None
    expected_elite: float | None
    elite_rate: float | None
    low: float | None
    high: float | None
    spent: float | None


@dataclass(frozen=True)
class SaleReview:
    lots: list[ReviewedLot]
    picks: list[Picks]
    notes: list[str]


def review_sale(home: Home, sale: str, as_of: dt.date | None, top: int | None) -> SaleReview:
    db = home.db
    require_sale(db, sale)
    last_day = as_of or sale_day.sale_of(db, sale).date + _LONGEST_SALE
    on_the_day = last_chances(db, sale, last_day)
    scoring = on_the_day if on_the_day or as_of else sale_day.first_scoring(db, sale)
    lots = sale_day.outcomes(db, sale, scoring) if scoring and db.exists("published.populations") else []
    if not lots:
        cure = f"Velox had not scored it by {as_of}" if as_of else "Velox has not scored it. `velox shortlist` says why"
        return SaleReview([], [], [f"There is nothing to review: {cure}."])
    notes = [
        f"This is what {scoring.predictor} version {scoring.version} said on {scoring.scored_at.astimezone():%Y-%m-%d}."
    ]
    if not on_the_day:
        notes.append("Velox had not scored the sale when it was held, so these are its first scores since.")
    if learned_from(db, version_of(db, scoring.predictor, scoring.version), sale):
        lots = [lot for lot in lots if lot.held_out]
        notes.append(f"That version learned from this sale, so only its {len(lots):,} held-out lots are reviewed.")

    # Price has nothing to say of a lot that did not sell, so both pick from those that did.
    dearest = sorted((lot for lot in lots if lot.price), key=lambda lot: (-lot.price, lot.hip))
    pool = [lot for lot in lots if lot.price] or lots
    count = top or max(1, min(_MOST_PICKS, round(_PICKED_SHARE * len(pool))))
    picked = {"velox": pool[:count], **({"price": dearest[:count]} if dearest else {})}
    notes.append(f"Each picks from the {len(pool):,} lots that sold." if dearest else "No lot has a price to compare.")
    if unknown := sum(not lot.known for lot in pool):
        notes.append(f"The outcome of {unknown:,} of them is not known yet: they are too young, or raced out of view.")

    price_ranks = {lot.hip: rank for rank, lot in enumerate(dearest, start=1)}
    hips = {name: {lot.hip for lot in own} for name, own in picked.items()}
    rows = [
        ReviewedLot(
            *(lot.rank, lot.hip, lot.sire, lot.dam, lot.probability, lot.price),
            price_ranks.get(lot.hip),
            " ".join(name for name in hips if lot.hip in hips[name]) or None,
            *(lot.horse, lot.starts, lot.rating),
            _outcome(lot),
        )
        for lot in lots
    ]
    return SaleReview(rows, [_picks(name, own) for name, own in (picked | {"all": pool}).items()], notes)


def _outcome(lot: Any) -> str | None:
    if lot.elite:
        return "elite"
    return ("non_elite" if lot.made_starts else "too_few_starts") if lot.known else None


def _picks(name: str, lots: Sequence[Any]) -> Picks:
    known, spent = [lot for lot in lots if lot.known], sum(lot.price or 0 for lot in lots) or None
    if not known:
        return Picks(name, len(lots), 0, None, None, None, None, None, spent)
    elite, expected = sum(lot.elite for lot in known), sum(lot.probability for lot in known)
    return Picks(
        name, len(lots), len(known), elite, expected, elite / len(known), *rate_interval(elite, len(known)), spent
    )
