"""Everything that turns a horse's takes into its chance, or its distance, promoted as one."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np

from velox_ml.models.part import Part, Reading
from velox_ml.models.predictors import PEDIGREE
from velox_ml.models.takes import Takes
from velox_ml.stacking.calibration import Calibration, Categories, Chances
from velox_ml.stacking.stack import Stack

FORMAT = 2
"""Stored bundles outlive releases: whoever changes a field, here or below, raises this and upgrades the old."""


@dataclass(frozen=True)
class Assessment:
    scores: np.ndarray
    """A standard score per horse; NaN where no part could use any of its takes."""
    readings: dict[str, Reading]


@dataclass(frozen=True)
class Bundle:
    parts: dict[str, Part]
    joiner: Stack | None
    """Over the parts' scores, where there are several."""
    calibration: Calibration | None
    categories: Categories | None
    """In the place of the calibration, for distance."""
    extractor: str
    pose_model: str | None
    """With the extractors, what its takes' views must come from."""
    unmeasured: Calibration | None = None
    """Of the pedigree part, for a lot with nothing else. Lots are filmed for their looks, so others do worse."""
    format: int = FORMAT

    @property
    def media(self) -> list[str]:
        return [part.medium for part in self.parts.values()]

    def assess(self, takes: Mapping[str, Takes]) -> Assessment:
        """`takes` has each of its media, for one list of horses."""
        readings = {name: part.read(takes[part.medium]) for name, part in self.parts.items()}
        scores = _side_by_side(readings)
        return Assessment(self.joiner.scores(scores, no_context(scores)) if self.joiner else scores[:, 0], readings)

    def pushes(self, assessment: Assessment) -> dict[str, np.ndarray]:
        """How far each part moves each horse's score. A part that it lacks is taken at what its others suggest."""
        scores = _side_by_side(assessment.readings)
        pushes = self.joiner.pushes(scores, no_context(scores)) if self.joiner else scores
        return {name: pushes[:, column] for column, name in enumerate(self.parts)}

    def chances(self, assessment: Assessment) -> Chances:
        assert self.calibration is not None
        chances = self.calibration.chances(assessment.scores)
        if self.unmeasured is None:
            return chances
        media = {name: reading for name, reading in assessment.readings.items() if name != PEDIGREE}
        bare, bred = np.isnan(_side_by_side(media)).all(axis=1), assessment.readings[PEDIGREE].scores
        return Chances(*np.where(bare, astuple(self.unmeasured.chances(bred)), astuple(chances)))

    def answers(self, assessment: Assessment) -> np.ndarray:
        """Probabilities, or distance categories."""
        return self.categories.likeliest(assessment.scores) if self.categories else self.chances(assessment).probability


@dataclass(frozen=True)
class Probe:
    """A few horses and what a bundle said of them when it was made, to try a stored copy on."""

    takes: dict[str, Takes]
    scores: np.ndarray
    answers: np.ndarray

    @classmethod
    def of(cls, bundle: Bundle, takes: Mapping[str, Takes]) -> "Probe":
        assessment = bundle.assess(takes)
        return cls(dict(takes), assessment.scores, bundle.answers(assessment))

    def reproduced_by(self, bundle: Bundle) -> bool:
        again = Probe.of(bundle, self.takes)
        pairs = ((self.scores, again.scores), (self.answers, again.answers))
        return all(np.allclose(then, now, rtol=0, atol=1e-9, equal_nan=True) for then, now in pairs)


def no_context(scores: np.ndarray) -> np.ndarray:
    """Parts are joined in one cluster."""
    return np.zeros((len(scores), 1))


def _side_by_side(readings: Mapping[str, Reading]) -> np.ndarray:
    return np.column_stack([reading.scores for reading in readings.values()])
