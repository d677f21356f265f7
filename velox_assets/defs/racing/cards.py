"""Pricing a card from the record. Nothing of its own day or later is read, and no model that saw any of it is used."""

import datetime as dt
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage import race_models as stored
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.race_history import Span, held_in, read_runners, read_workouts
from velox_ml.models.packing import pack, unpack
from velox_ml.racing.features import describe
from velox_ml.racing.fields import Fields
from velox_ml.racing.models import FEWEST_RACES, Models, fit_models
from velox_ml.racing.rules import BEST, BEST_NO_ODDS, LEARNED_MODELS, NO_ODDS, PUBLIC

_STALE_DAYS = 14
_NAMES_SHOWN = 8
_USEFUL = ("distance_m", "draw", "jockey", "trainer", "weight_lb", "body_weight_lb", "official_rating")


@dataclass(frozen=True)
class Price:
    number: str | None
    horse: str
    probability: float
    fair_odds: float
    model: str
    trust: float | None
    race: str
    course: str


def price_card(home: Home, card: pa.Table, name: str, train: Callable[[], None]) -> list[Price]:
    """Each race's starters, likeliest first. `train` runs the race model's stage."""
    day, countries = card["date"][0].as_py(), card["country"].unique().to_pylist()
    if name != PUBLIC:
        if not held_in(home.db, Span(dt.date.min, day, countries)).races:
            raise VeloxError(
                f"Velox holds no results from {', '.join(countries)} before {day}. Run `velox import results`."
            )
        stored.ask_for_pricing(home, countries)
    span = Span(day, day, None) if name == PUBLIC else stored.history(home, day)
    version = _version_for(home, span, train) if name in (BEST, BEST_NO_ODDS) else None
    runners, workouts = read_runners(home.db, span, card), read_workouts(home.db, span)
    entries = runners.slice(len(runners) - len(card))
    past, priced = runners.slice(0, len(runners) - len(card)), entries["public"].null_count == 0
    if name in LEARNED_MODELS and len(past.filter(past["public"].is_valid())["race_no"].unique()) < FEWEST_RACES:
        name += NO_ODDS
    if name == PUBLIC and not priced:
        raise VeloxError("The model public needs odds for every starter. Fill them in, or choose another model.")

    # A fit on the spot is kept, since a day's races are often priced one by one.
    recipe = fingerprint(stored.recipe(home, span), held_in(home.db, span), name, priced)
    key = f"build/race_fits/{recipe}.safetensors"
    fitted, most = version is not None or home.store.exists(key), home.settings.racing.training_races
    if not fitted and name != PUBLIC:
        say(f"Fitting {name} on the races before {day}...")
    fields = describe(runners, workouts, since=day, races_before=0 if fitted else most, models=[name])
    today = fields.run_no >= entries["run_no"][0].as_py()
    if not fitted:
        home.store.write(key, pack(fit_models(fields.where(~today), [name], most, twins=not priced)))
    models = stored.load_models(home, version) if version else unpack(Models, home.store.read(key))
    refused = version is not None and version.alias is None
    if name != PUBLIC:
        for note in _notes(past, entries, card):
            say(note)
    if version and refused:
        say(f"There is no champion, so this is version {version.version}, with a trust of 0. {version.verdict}")
    return _prices(entries, fields.where(today), models, name, trusted=not refused)


def _version_for(home: Home, span: Span, train: Callable[[], None]) -> Any:
    """The registry's version, unless it may have seen the card's day."""
    version = stored.version_in_use(home)
    untrained = version is None or version.alias is None or version.recipe != stored.recipe(home, span)
    is_past = held_in(home.db, Span(span.end, dt.date.max, span.countries)).races > 0
    if untrained and not is_past and stored.training_due(home, dt.date.today()):
        train()
        version = stored.version_in_use(home)
    return version if version and stored.last_race_seen(home, version.version) < span.end else None


def _prices(entries: pa.Table, fields: Fields, models: Models, name: str, *, trusted: bool) -> list[Price]:
    chances, rows = models.chances(name, fields), entries.to_pylist()
    prices = []
    for at in np.lexsort((-chances, fields.race_no)):
        row, chance = rows[at], float(chances[at])
        answering = models.answering(name, priced=bool(fields.priced[at]))
        model = models.by_name.get(answering)
        if model is None and name != PUBLIC:
            other = "" if answering.endswith(NO_ODDS) or not fields.priced[at] else " that have odds"
            raise VeloxError(
                f"{answering} needs {FEWEST_RACES} earlier races{other} to learn from, with horses that ran before "
                "or their jockeys, weights or draws. Import more results."
            )
        trust = model.trust if model and trusted else 0.0
        horse = row["horse"] or row["source_id"]
        prices.append(Price(row["number"], horse, chance, 1 / chance, answering, trust, row["race"], row["course"]))
    # Race keys are text, in which 10 comes before 2.
    return sorted(prices, key=lambda price: (price.course, len(price.race), price.race))


def _notes(past: pa.Table, entries: pa.Table, card: pa.Table) -> Iterator[str]:
    """What a user would want to know before trusting the prices: a misspelt name looks like a debutant."""
    if not len(past):
        return
    if (days := entries["day"][0].as_py() - past["day"][-1].as_py()) > _STALE_DAYS:
        yield f"The latest result is from {past['date'][-1]}, {days:,} days before this card. Import any since."
    for key, shown, what in (
        ("horse_no", "horse", "Priced as debutants"),
        ("jockey", "jockey_name", "Jockeys with no results"),
        ("trainer", "trainer_name", "Trainers with no results"),
        ("track", "course", "No results on this surface at"),
    ):
        known = set(past[key].unique().drop_null().to_pylist())
        new = [row for row in entries.to_pylist() if row[key] is not None and row[key] not in known]
        if known and (names := sorted({row[shown] or row["source_id"] for row in new})):
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            yield f"{what}: {', '.join(names[:_NAMES_SHOWN])}{more}."
    usual = [name for name in _USEFUL if past[name].null_count < len(past) / 2]
    if lacking := [name for name in usual if card[name].null_count == len(card)]:
        yield f"The card gives no {', '.join(lacking)}. The results do, and prices are better with them."
    if card["surface"].null_count and (surfaces := sorted(set(entries["surface"].to_pylist()) - {""})):
        yield f"Where the card names no surface, the course's usual one is taken: {', '.join(surfaces)}."
    if 0 < entries["odds"].null_count < len(entries):
        yield "A race in which any starter has no odds is priced without odds."
