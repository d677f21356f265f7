"""From stored scores, prices, pedigrees and takes to a card for each lot."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from velox_assets.defs.sale_day.heading import model_record, next_steps
from velox_assets.reports.sale_cards import (
    Card,
    Family,
    Influence,
    Measure,
    Opinion,
    Parent,
    PastHorse,
    SaleReport,
    TakeVerdict,
)
from velox_assets.storage import sale_day
from velox_assets.storage.home import Home
from velox_assets.storage.media import load_walk_features, pose_model_in_use
from velox_assets.storage.prices import last_estimate
from velox_assets.storage.shortlist import last_chances, price_note, read_shortlist
from velox_ml.gait.names import NOTES
from velox_ml.models.predictors import SHORTLIST_ORDER
from velox_ml.value.likeness import most_alike
from velox_ml.value.standing import gait_standings, looks_cheap, share_below, value_for_price

_ALIKE, _FEWEST_PAST = 5, 30
_SEXES = {"male": "Colt", "female": "Filly"}


def gather_report(home: Home, sale: str, as_of: dt.date | None, marked: Sequence[str] = ()) -> SaleReport:
    """With `as_of`, from what Velox held by the end of that day."""
    db, shortlist = home.db, read_shortlist(home, sale, as_of=as_of)
    held, rows = sale_day.sale_of(db, sale), shortlist.rows
    scoring = last_chances(db, sale, as_of)
    estimate = last_estimate(db, sale, sale_day.end_of(as_of))
    now, then = sale_day.lots_then(db, sale, None), sale_day.lots_then(db, sale, as_of)
    expected, families = sale_day.expected_of(db, estimate), sale_day.families(db, sale)
    stored = sale_day.details_of(db, scoring)
    details = [stored.get(row.hip, {"parts": {}, "chances": {}}) for row in rows]
    takes = sale_day.takes_by_hip(db, sale, as_of)

    paid = [then[row.hip].price if row.hip in then else None for row in rows]
    guessed = [expected[row.hip].expected if row.hip in expected else None for row in rows]
    prices = np.array([price or guess for price, guess in zip(paid, guessed, strict=True)], float)
    values = value_for_price(np.array([row.probability for row in rows], float), prices)
    promising = np.array([row.low for row in rows], float) > (scoring.base_rate if scoring else 1)
    cheap = looks_cheap(values, prices, promising)
    measures, gaits = _gaits(home, [takes.get(row.hip, []) for row in rows])
    born_by = as_of.year - home.settings.labels.settled_age - 1 if as_of else None
    past, alike = _alike(details, sale_day.past_horses(db, scoring, born_by) if scoring else [])
    influences = _influences(details)

    cards = []
    for place, row in enumerate(rows):
        lot, own, guess = then.get(row.hip) or now.get(row.hip), takes.get(row.hip, []), expected.get(row.hip)
        cards.append(
            Card(
                hip=row.hip,
                horse=lot and lot.horse,
                sex=_SEXES.get(row.sex),
                foaled=lot and lot.foaled,
                sire=row.sire,
                dam=row.dam,
                consignor=lot and lot.consignor,
                session=lot and lot.session,
                rank=row.rank,
                chance=row.probability,
                low=row.low,
                high=row.high,
                distance=row.distance_category,
                status=then[row.hip].status if row.hip in then else None,
                price=paid[place],
                expected=guess and (guess.expected, guess.low, guess.high),
                value=_known(values[place]),
                looks_cheap=bool(cheap[place]),
                family=_family(families.get(row.hip)),
                influences=influences[place],
                gait=gaits[place],
                alike_in=alike[place][0],
                alike=alike[place][1],
                takes=[_verdict(take) for take in own],
                missing=(row.missing or "").split(),
                retake=list(sale_day.retakes_of(own)),
            )
        )
    model = model_record(home, scoring) if scoring else None
    steps = [] if as_of else next_steps(home, sale, cards, scored=bool(model), priced=bool(estimate))
    # With no model, the steps say all that the shortlist's notes would.
    notes = [*(shortlist.notes if model or as_of else []), *([price_note(estimate)] if estimate else [])]
    return SaleReport(
        sale,
        held.date,
        held.currency,
        dt.datetime.now(),
        as_of,
        home.settings.demo,
        model,
        notes,
        steps,
        measures,
        cards,
        past,
        [lot.hip for lot in then.values() if lot.status == "out"],
        marked,
    )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 4)


def _verdict(take: Any) -> TakeVerdict:
    if take.retake:
        return TakeVerdict(take.medium, take.file, "retake", take.retake)
    return TakeVerdict(take.medium, take.file, "ok" if take.usable or take.checked else "waiting", take.reason)


def _family(row: Any) -> Family | None:
    if row is None or not row.known:
        return None
    sire = Parent(row.sire_runners, row.sire_proven, row.sire_elite, round(math.exp(row.sire_merit), 2))
    dam = Parent(row.dam_runners, row.dam_proven, row.dam_elite, round(math.exp(row.dam_merit), 2))
    return Family(sire, dam, round(math.exp(row.dam_own_merit), 2) if row.dam_raced else None)


def _influences(details: Sequence[Mapping[str, Any]]) -> list[list[Influence]]:
    logits: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(details), np.nan))
    for place, lot in enumerate(details):
        for part in lot["parts"].values():
            for view, logit in part["base"].items():
                logits[view][place] = logit
    # A base model learns from as many elite horses as others, so its own figure is no chance. Its order is sound.
    below = {view: share_below(column) for view, column in logits.items()}
    return [
        [
            Influence(
                name,
                part["push"],
                _known(lot["chances"].get(name, math.nan)),
                [Opinion(view, logit > 0, _known(below[view][place])) for view, logit in part["base"].items()],
            )
            for name, part in sorted(lot["parts"].items(), key=lambda named: -abs(named[1]["push"]))
        ]
        for place, lot in enumerate(details)
    ]


def _gaits(
    home: Home, takes: Sequence[Sequence[Any]]
) -> tuple[list[Measure], list[list[tuple[float | None, float | None]]]]:
    owners = {take.take_id: place for place, own in enumerate(takes) for take in own if take.medium == "walk"}
    walks = load_walk_features(home, pose_model_in_use(home), list(owners))
    lot = np.array([owners[walk_id] for walk_id in walks.walk_ids], int)
    standings, measured = gait_standings(walks.views["gait"], lot, len(takes)), set(lot.tolist())
    measures = [
        Measure(
            each.name,
            NOTES[each.name].title,
            int(NOTES[each.name].shown_as.strip(".f")),
            each.repeatability,
            each.horses,
            bool(np.isfinite(each.share_below).any()),
        )
        for each in standings
    ]
    return measures, [
        [(_known(each.values[place]), _known(each.share_below[place])) for each in standings if place in measured]
        for place in range(len(takes))
    ]


def _alike(
    details: Sequence[Mapping[str, Any]], past: Sequence[Any]
) -> tuple[list[PastHorse], list[tuple[str | None, list[int]]]]:
    """Each lot is matched on the first part that it has. Only the horses that some card names are kept."""
    alike: list[tuple[str | None, list[int]]] = [(None, [])] * len(details)
    named: dict[int, int] = {}
    for part in SHORTLIST_ORDER:
        pool = [index for index, horse in enumerate(past) if horse.looks.get(part)]
        looks = {
            place: own
            for place, lot in enumerate(details)
            if alike[place][0] is None and (own := lot["parts"].get(part, {}).get("looks"))
        }
        if looks and len(pool) >= _FEWEST_PAST:
            theirs = np.array([past[index].looks[part] for index in pool], np.float32)
            nearest = most_alike(np.array(list(looks.values()), np.float32), theirs, _ALIKE)
            for place, rows in zip(looks, nearest.tolist(), strict=True):
                alike[place] = part, [named.setdefault(pool[row], len(named)) for row in rows]
    return [PastHorse(*(getattr(past[index], field.name) for field in fields(PastHorse))) for index in named], alike
