"""Training, as one stage with a partition per month."""

from velox_assets.defs.stages import Stage
from velox_assets.defs.training import fitting, promotion
from velox_assets.defs.training.schedule import training_waiting

_ASSETS = [
    fitting.training_data,
    fitting.clip_clusters,
    *fitting.BASE_MODELS,
    fitting.out_of_fold_probabilities,
    fitting.stack,
    fitting.calibration,
    promotion.model_version,
    promotion.gate,
    promotion.champion,
]
STAGE = Stage("train", "Training the biomechanics predictor", _ASSETS, waiting=training_waiting)
