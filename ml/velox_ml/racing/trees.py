"""LightGBM with a softmax in each race. It starts from the logit, since trees are poor at straight lines."""

import numpy as np

from velox_ml.racing.inputs import Arrays, Inputs, Learner
from velox_ml.racing.linear import LOGIT

# Differences from the field hide what kind of race and runner this is.
_AS_THEY_ARE = ("field", "log_distance", "field_rating", "log_starts", "log_days_off", "early_recent", "merit_last")
_ROUNDS = 100
_SETTINGS = {
    "learning_rate": 0.1,
    "num_leaves": 16,
    "min_data_in_leaf": 200,
    "lambda_l2": 100,
    "feature_fraction": 0.15,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
_SETTINGS_WITH_ODDS = _SETTINGS | {"learning_rate": 0.06, "num_leaves": 6, "lambda_l2": 300}


def _matrix(inputs: Inputs, linear: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs.matrix, inputs.fields.columns(_AS_THEY_ARE), np.float32(linear + inputs.offset)])


def _fit(inputs: Inputs) -> Arrays:
    import lightgbm

    fitted, lesson = LOGIT.fit(inputs), inputs.lesson()
    linear = LOGIT.score(fitted, inputs)

    def objective(scores: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        slopes = lesson.slopes(linear + scores)
        return slopes.gradient, slopes.curvature(lesson.races)

    settings = _SETTINGS_WITH_ODDS if inputs.with_odds else _SETTINGS
    booster = lightgbm.train({**settings, "objective": objective}, lightgbm.Dataset(_matrix(inputs, linear)), _ROUNDS)
    return fitted | {"trees": np.frombuffer(booster.model_to_string().encode(), np.uint8)}


def _score(fitted: Arrays, inputs: Inputs) -> np.ndarray:
    import lightgbm

    linear = LOGIT.score(fitted, inputs)
    booster = lightgbm.Booster(model_str=fitted["trees"].tobytes().decode())
    return linear + np.asarray(booster.predict(_matrix(inputs, linear), num_threads=1))


TREES = Learner(_fit, _score, ("lightgbm",))
