"""The checks and stages of race pricing. The model's stage has no work until a card has been priced."""

from dataclasses import replace

import dagster as dg

from velox_assets.defs.calendar import month_of, wanted_date
from velox_assets.defs.racing import training, workouts
from velox_assets.defs.runner import Runner
from velox_assets.defs.stages import Stage, Work, files_in
from velox_assets.storage.home import Home
from velox_assets.storage.race_models import training_due
from velox_assets.storage.race_workouts import KIND


def _training_waiting(home: Home) -> list[Work]:
    return [Work(month_of(wanted_date(home)))] if training_due(home, wanted_date(home)) else []


INTAKE_CHECKS = [workouts.workouts_are_plausible]
INTAKE_STAGES = [
    Stage("land_workouts", "Reading workouts", [workouts.landed_workouts], waiting=files_in(KIND, "waiting", "landed")),
    Stage("publish_workouts", "Recording workouts", [workouts.workouts], waiting=files_in(KIND, "accepted")),
]
_TRAINING = Stage(
    "train_race",
    "Training the race model",
    [training.race_features, training.race_backtest, training.race_model, training.race_champion],
    waiting=_training_waiting,
)
CHECKS: list[dg.AssetChecksDefinition] = []
STAGES = [_TRAINING]


def train_if_due(intake: Runner) -> None:
    """Run the model's stage from a runner of the intake stages, so that a card does not wait for dbt to load."""
    own = dg.Definitions(assets=_TRAINING.assets, jobs=[_TRAINING.job()])
    replace(intake, definitions=dg.Definitions.merge(intake.definitions, own), stages=STAGES).run_due()
