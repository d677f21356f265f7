"""The one definition of stale, for `velox update`, `velox status` and the daemon.

The graph is cut into stages, each one Dagster job. A stage knows from the record what work it has
waiting, or is rebuilt whole whenever anything that it is built from has changed.
"""

import datetime as dt
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from velox_assets.storage import attempts
from velox_assets.storage.dbt import project_files
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.ratings_matches import read_decisions
from velox_assets.upkeep import inbox, waiting
from velox_assets.upkeep.training import training_waiting
from velox_assets.upkeep.work import Work, wanted_date, work_if
from velox_ml.models.predictors import PREDICTORS


@dataclass(frozen=True)
class Stage:
    name: str
    title: str
    """What the user reads while it runs, such as "Rating horses"."""
    waiting: Callable[[Home], Sequence[Work]] | None = None
    """The work that the record shows to be waiting. Without it, the stage is rebuilt whole."""
    after: tuple[str, ...] = ()
    """For a stage rebuilt whole: the stages whose every run makes it stale."""
    rules: Callable[[Home], object] = lambda _: None
    """For a stage rebuilt whole: whatever else it is built from, compared by repr."""
    kept_fresh: str | None = None
    """The asset whose freshness policy this stage answers for."""


def _intake(kind: str, noun: str, to_publish: Callable[[Home], Sequence[Work]] | None = None) -> list[Stage]:
    return [
        Stage(f"inbox_{kind}", f"Taking {noun} from the inbox", lambda home: work_if(inbox.ready(home, kind))),
        Stage(f"land_{kind}", f"Reading {noun}", partial(waiting.files, kind, ("waiting", "landed"))),
        Stage(f"publish_{kind}", f"Recording {noun}", to_publish or partial(waiting.files, kind, ("accepted",))),
    ]


def _rating_rules(home: Home) -> object:
    return wanted_date(home), home.settings.ratings, home.settings.labels.target, read_decisions(home.db)


def _label_rules(home: Home) -> object:
    # A new pose model or a corrected date can change which takes count, with none extracted.
    takes = """select count(*), sum(hashtextextended(concat_ws('|', sale, hip, take_id, taken), 0))
               from records.takes_in_use where usable"""
    return home.settings.labels, project_files(), home.db.rows(takes)


def _scoring_ahead(home: Home) -> Sequence[Work]:
    """A new clip need not wait for the training tables, while what is published agrees with the ratings.

    Only ahead of the labels: between two predictors' trainings it would publish scores of half the new champions.
    """
    rated, labelled = attempts.latest(home.db, "rate"), attempts.latest(home.db, "label")
    in_step = rated and labelled and labelled.succeeded and labelled.attempt_id > rated.attempt_id
    works = waiting.scoring(home) if in_step else []
    return works if works and due_work(BY_NAME["label"], home) else []


STAGES = (
    # A moved alias is followed first: features are kept for the champions' pose models, and training starts there.
    Stage("follow_champions", "Moving champions", waiting.moves),
    *_intake("results", "results", waiting.months_of_results),
    *_intake("catalogue", "catalogues"),
    Stage("expect_prices", "Estimating prices", waiting.prices),
    *_intake("dividends", "dividends"),
    *_intake("pools", "pools"),
    *_intake("workouts", "workouts"),
    *_intake("media", "media"),
    Stage("train_pose", "Training the pose model", lambda _: []),
    Stage("extract_walks", "Extracting features", partial(waiting.sales_with_new, "walk")),
    Stage("check_walks", "Checking how the walks were filmed", lambda home: work_if(waiting.unjudged_walks(home))),
    Stage("extract_photos", "Measuring photos", partial(waiting.sales_with_new, "photo")),
    Stage("extract_scans", "Measuring scans", partial(waiting.sales_with_new, "cardio")),
    Stage("ask_provider", "Asking the ratings provider", waiting.provider_round),
    *_intake("ratings", "a provider's ratings"),
    Stage(
        "rate", "Rating horses", after=("publish_results", "publish_catalogue", "publish_ratings"), rules=_rating_rules
    ),
    Stage("score", "Scoring lots", _scoring_ahead),
    Stage(
        "label",
        "Building labels and training tables",
        after=("rate",),
        rules=_label_rules,
        kept_fresh="published_labels",
    ),
    *(
        Stage(f"train_{name}", f"Training the {name} predictor", partial(training_waiting, predictor=name))
        for name in PREDICTORS
    ),
    Stage("score", "Scoring lots", waiting.scoring, kept_fresh="scores"),
    Stage("train_race", "Training the race model", waiting.race_training),
)
"""In the order in which they run. Scoring has two turns."""

BY_NAME = {stage.name: stage for stage in STAGES}


def due_work(stage: Stage, home: Home) -> Sequence[Work]:
    """The runs that would bring a stage up to date; none if it is not stale."""
    if stage.waiting is not None:
        return stage.waiting(home) or work_if(_overdue_since(stage, home))
    work = whole_work(stage, home)
    # The latest attempt decides: one that failed or was killed may have left the stage half built.
    last = attempts.latest(home.db, stage.name)
    built = last and last.succeeded and last.inputs == work.inputs
    return [] if built and not _overdue_since(stage, home) else [work]


def whole_work(stage: Stage, home: Home) -> Work:
    """What a stage that is rebuilt whole would be built from now."""
    earlier = [attempts.latest(home.db, name) for name in stage.after]
    return Work(
        inputs=fingerprint(
            version("velox-bloodstock"), [each and each.attempt_id for each in earlier], stage.rules(home)
        )
    )


def _overdue_since(stage: Stage, home: Home) -> dt.datetime | None:
    """The last materialization of an asset that violates its freshness policy, as Dagster measures that."""
    if stage.kept_fresh is None or not home.db.exists("dagster.event_logs"):
        return None
    return home.db.value(
        """select timestamp from (
               select timestamp from dagster.event_logs
               where asset_key = %s and dagster_event_type = 'ASSET_MATERIALIZATION' order by id desc limit 1
           ) as last where timestamp at time zone 'UTC' < now() - %s""",
        [json.dumps([stage.kept_fresh]), home.settings.upkeep.fresh_for],
    )
