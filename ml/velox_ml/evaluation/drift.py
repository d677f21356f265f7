"""Whether a sale's takes, as a whole, differ from those that a model learned from."""

import numpy as np

from velox_ml.clustering.scenes import UNUSUAL
from velox_ml.models.part import Reading

_FEWEST_TAKES = 5
# In training, each of a part's views finds one take in a hundred unusual.
_USUAL_SHARE = 0.25
_FEWEST_SCORES = 30
# A select sale may be this much better than the archive. Beyond it, the camera is the likelier cause.
_SCORE_SHIFT = 1.0


def drift(medium: str, reading: Reading) -> str | None:
    """How the takes differ, in a sentence; None where they do not."""
    takes, scores = len(reading.novelty), reading.scores[~np.isnan(reading.scores)]
    unusual, refused = np.sum(reading.novelty > UNUSUAL), np.sum(reading.novelty > 1)
    if takes >= _FEWEST_TAKES and unusual > _USUAL_SHARE * takes:
        return (
            f"{unusual} of its {takes} {medium} takes differ from 99% of those in training, in setting, subject or "
            f"age, and {refused} so much that they were not used."
        )
    if len(scores) >= _FEWEST_SCORES and abs(scores.mean()) > _SCORE_SHIFT:
        return f"Its {medium} takes score {scores.mean():+.1f} standard deviations from those in training."
    return None
