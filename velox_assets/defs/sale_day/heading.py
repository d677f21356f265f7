"""What stands on top of a report: the model and its record, and what to do next."""

import math
import shlex
from collections.abc import Sequence
from typing import Any

from velox_assets.reports.sale_cards import Card, ModelRecord
from velox_assets.storage.home import Home
from velox_assets.storage.media import pose_model_in_use
from velox_assets.storage.media_queue import loose_ends
from velox_assets.storage.needs import why_no_champion
from velox_assets.storage.sale_day import results_await_update
from velox_assets.storage.shortlist import price_note
from velox_assets.storage.versions import EXTRACTORS, leading_champion, metrics_of, version_of

_PLURALS = {"walk": "walks", "photo": "photos", "cardio": "heart scans", "pedigree": "pedigrees"}


def model_record(home: Home, scoring: Any) -> ModelRecord:
    model = version_of(home.db, scoring.predictor, scoring.version)
    # A version from an earlier release names an extractor of its own, and read walks alone.
    media = [medium for medium, name in EXTRACTORS.items() if name in model.extractor.split()] or ["walk"]
    *others, last = (_PLURALS[medium] for medium in media)
    trained_on = (
        f"The {', '.join(others)}{' and ' * bool(others)}{last} of {model.elite:,} elite "
        f"{'simulated ' * model.simulated}horses and as many slow ones, "
        f"with results up to {model.as_of.day} {model.as_of:%B %Y}."
        f"{' That is few, so it is provisional.' * model.provisional}"
    )
    metrics = metrics_of(home.db, model) if home.db.exists("mlflow.latest_metrics") else {}
    record = _record({name: value for name, value in metrics.items() if not math.isnan(value)})
    title = f"{model.predictor}, version {model.version}"
    return ModelRecord(title, model.version, model.target, scoring.base_rate, media, trained_on, record)


def _record(metrics: dict[str, float]) -> list[str]:
    lines = [
        f"Trained on earlier crops alone and tried on later ones, it put an elite horse above an ordinary one "
        f"{100 * metrics['auc_later_crop']:.0f} times in 100. A coin gets 50."
        if "auc_later_crop" in metrics
        else "It has no record on later crops yet: too few have finished racing."
    ]
    if {"precision_top5", "precision_top5_low", "elite_rate", "tested_horses"} <= metrics.keys():
        by_price = metrics.get("precision_top5_price_alone")
        lines.append(
            f"Among {metrics['tested_horses']:,.0f} runners that it had not learned from, "
            f"{metrics['precision_top5']:.0%} of its top twentieth were elite (likely "
            f"{metrics['precision_top5_low']:.0%} to {metrics['precision_top5_high']:.0%}), against "
            f"{'' if by_price is None else f'{by_price:.0%} of the dearest twentieth and '}"
            f"{metrics['elite_rate']:.0%} of all."
        )
    return lines


def next_steps(home: Home, sale: str, cards: Sequence[Card], *, scored: bool, priced: bool) -> list[str]:
    """The most useful first."""
    db, named, steps = home.db, shlex.quote(sale), loose_ends(home, sale)
    if not any(card.takes for card in cards):
        steps.append(f"Bring in the walks and photos: `velox import media FOLDER --sale {named}`.")
    unmeasured = sum(
        not card.gait and any(take.medium == "walk" and take.verdict != "retake" for take in card.takes)
        for card in cards
    )
    if unmeasured:
        cure = "Run `velox update`, or make a better pose model" if pose_model_in_use(home) else "Make a pose model"
        steps.append(
            f"Lots whose walks are not measured: {unmeasured:,}. {cure}: "
            "mark a few frames with `velox pose label FOLDER --out labels`, then run `velox pose train labels`."
        )
    if not db.value("select exists (select from records.races)"):
        steps.append(
            "For the sires' and dams' records, bring in whole seasons of results: `velox import results FOLDER`, "
            "then `velox update`."
        )
    elif results_await_update(db):
        steps.append("The sires' and dams' records are from before your last import. Run `velox update`.")
    elif not any(card.family for card in cards):
        steps.append(
            "No sire or dam has a record. Run `velox update`; if that brings none, import whole seasons from the "
            "countries where their foals race."
        )
    if not priced:
        steps.append(price_note(None))
    if not scored:
        cure = "Run `velox update`." if leading_champion(db) else why_no_champion(home)
        steps.append(f"Chances need a model that has proved itself on past horses. {cure}")
    return steps
