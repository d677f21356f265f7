"""What a bundle's scores rest on."""

import numpy as np

from velox_ml.gait.names import MEASURES
from velox_ml.models.bundle import Bundle
from velox_ml.pedigree.features import VIEWS
from velox_ml.photo.features import PROPORTIONS

_MEASURE_NAMES = {"gait": MEASURES, "proportions": PROPORTIONS, **VIEWS}


def importance(bundle: Bundle, influence: np.ndarray) -> dict[str, dict[str, float]]:
    """Under a heading each: the last stack's inputs, then the measures of every base model that has named ones."""
    first = next(iter(bundle.parts.values()))
    if bundle.joiner:
        inputs = list(bundle.parts)
    else:
        cluster = "cluster" if len(first.clusters.centres) else ""
        inputs = [*first.base_models, cluster, *(name for view in first.stack_sees for name in _MEASURE_NAMES[view])]
    stacked = {name: float(value) for name, value in zip(inputs, influence, strict=False) if name}
    groups = {"Mean push on the score, in standard deviations": stacked}
    for part in bundle.parts.values():
        for view, model in part.base_models.items():
            if view in _MEASURE_NAMES and model.heads.size and np.isfinite(model.heads).all():
                slopes = model.projection.axes @ model.heads.mean(axis=0) * model.projection.spread
                title = f"{view.replace('_', ' ').capitalize()}: log odds for one standard deviation more"
                groups[title] = dict(zip(_MEASURE_NAMES[view], slopes.tolist(), strict=True))
    return groups
