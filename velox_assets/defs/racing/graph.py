"""The assets of race pricing, by stage, and their checks. The model's stage has no work until a card is priced."""

from velox_assets.defs.racing import training, workouts

ASSETS = {
    "land_workouts": [workouts.landed_workouts],
    "publish_workouts": [workouts.workouts],
    "train_race": [training.race_features, training.race_backtest, training.race_model, training.race_champion],
}
CHECKS = [workouts.workouts_are_plausible]
