"""From results to the champion race model. Each step hands its work to the next through the store."""

import dataclasses
import datetime as dt
import math
from contextlib import suppress
from typing import TypeVar

import dagster as dg

from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.metadata import PREVIEW_ROWS, mlflow_links, rows_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.storage import race_models as stored
from velox_assets.storage.bundles import DamagedBundle
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.race_history import Span, held_in, read_runners, read_workouts
from velox_assets.storage.registry import BUNDLE_FILE, Provenance, Registry
from velox_assets.storage.versions import champion_of, latest_of
from velox_assets.upkeep.work import wanted_date
from velox_ml.models.packing import pack, unpack
from velox_ml.racing.rules import BEST, FEATURES

T = TypeVar("T")


def _save(home: Home, work: object) -> None:
    home.store.write(f"build/race_{type(work).__name__.lower()}.safetensors", pack(work))


def _load(home: Home, kind: type[T]) -> T:
    return unpack(kind, home.store.read(f"build/race_{kind.__name__.lower()}.safetensors"))


def _history(home: Home) -> Span:
    return stored.history(home, wanted_date(home) + dt.timedelta(days=1))


@dg.asset(deps=["results", "workouts"], group_name="racing", kinds={"duckdb"}, partitions_def=MONTHS)
def race_features(home: HomeResource) -> dg.MaterializeResult:
    """What was known of each runner of the latest races before its day."""
    from velox_ml.racing.features import describe

    span = _history(home)
    runners, workouts = read_runners(home.db, span), read_workouts(home.db, span)
    fields = describe(runners, workouts, since=span.end, races_before=home.settings.racing.training_races)
    if not fields.decided.any():
        raise VeloxError("No flat race in the results has a winner and a loser. Import whole races.")
    _save(home, fields)
    types = dict.fromkeys(fields.names, str(fields.values.dtype))
    return dg.MaterializeResult(metadata=rows_metadata(types, fields.values[-PREVIEW_ROWS:].tolist(), len(fields)))


@dg.asset(deps=[race_features], group_name="racing", kinds={"lightgbm", "pytorch"}, partitions_def=MONTHS)
def race_backtest(home: HomeResource) -> dg.MaterializeResult:
    """The latest fifth of the races, predicted from earlier days only."""
    from velox_ml.racing.fields import Fields
    from velox_ml.racing.gate import try_latest

    trial = try_latest(_load(home, Fields), home.settings.racing)
    _save(home, trial)
    known = {name: value for name, value in trial.metrics().items() if not math.isnan(value)}
    return dg.MaterializeResult(metadata=known)


@dg.asset(deps=[race_features, race_backtest], group_name="racing", kinds={"mlflow"}, partitions_def=MONTHS)
def race_model(home: HomeResource) -> dg.MaterializeResult:
    """`best` and `best_no_odds` as one bundle in MLflow's registry, with the backtest's record."""
    from velox_assets.reports.race_review import calibration_plot, gain_plot, race_card
    from velox_ml.racing.fields import Fields
    from velox_ml.racing.gate import Trial
    from velox_ml.racing.models import fit_models

    rules, simulated, span, trial = home.settings.racing, home.settings.demo, _history(home), _load(home, Trial)
    models = fit_models(_load(home, Fields), [BEST], rules.training_races)
    card = race_card(trial, models.races, simulated=simulated)
    artifacts = {
        BUNDLE_FILE: pack(models),
        "model_card.md": card.encode(),
        "calibration.png": calibration_plot(trial, simulated=simulated),
        "gain.png": gain_plot(trial, simulated=simulated),
    }
    origin = Provenance(
        predictor=stored.RACE,
        as_of=str(wanted_date(home)),
        simulated=simulated,
        recipe=stored.recipe(home, span),
        training_table=fingerprint(held_in(home.db, span)),
        target="winning a race",
        extractor=FEATURES,
    )
    version = Registry(home).register(origin, dataclasses.asdict(rules), trial.metrics(), artifacts, card)
    stored.note_training(home, version, span)
    links = mlflow_links(home, stored.RACE, version)
    return dg.MaterializeResult(metadata={"version": version, "card": dg.MetadataValue.md(card), **links})


@dg.asset(deps=[race_backtest, race_model], group_name="racing", kinds={"mlflow"}, partitions_def=MONTHS)
def race_champion(home: HomeResource) -> dg.MaterializeResult:
    """The gate: the alias `champion` moves to the new version only if that beats chance and is no worse."""
    from velox_ml.racing.gate import Trial, judge

    rivals = {}
    for row in stored.past_champions(home):
        with suppress(DamagedBundle):
            rivals[row.version] = stored.load_models(home, row)
    verdict = judge(_load(home, Trial), rivals, home.settings.racing)
    version = latest_of(home.db, stored.RACE).version
    Registry(home).record_verdict(stored.RACE, version, promote=verdict.passed, reason=verdict.reason)
    say(f"  race version {version} is {'the champion' if verdict.passed else 'not promoted'}. {verdict.reason}")
    holder = champion_of(home.db, stored.RACE)
    facts = {"champion": str(holder.version) if holder else "none", "gate": verdict.reason}
    return dg.MaterializeResult(metadata=facts | mlflow_links(home, stored.RACE, version))
