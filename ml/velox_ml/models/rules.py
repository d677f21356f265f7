"""The settings of labelling, training and promotion."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LabelRules:
    """Which horses get a label, and which of them train. dbt receives each as a variable."""

    aging_days: int = 1250
    min_starts: int = 3
    elite_rating: float = 3.0
    settled_age: int = 4
    """A crop's outcomes are known once results cover it from two through the season of this age."""
    class_size: int = 1500
    provisional_below: int = 750

    def __post_init__(self) -> None:
        if min(self.aging_days, self.min_starts, self.elite_rating, self.class_size) <= 0:
            raise ValueError("aging_days, min_starts, elite_rating and class_size must be above 0")
        if self.settled_age < 2:
            raise ValueError("settled_age must be 2 or more")

    @property
    def target(self) -> str:
        """What a probability is the chance of."""
        return f"a rating of {self.elite_rating:g} with {self.min_starts} starts"


@dataclass(frozen=True)
class TrainingRules:
    """How a predictor is fitted, and what it must show before it is trusted."""

    clusters: int = 10
    cardio_types: int = 6
    heads: Literal["cluster", "global"] = "cluster"
    table: Literal["balanced", "everyone"] = "balanced"
    carry_over: float = 0.5
    """The champion's share in a challenger's heads and blend."""
    folds: int = 5
    holdout_share: float = 0.2
    gate_p: float = 0.005
    gate_min_elite: int = 30
    gate_margin_auc: float = 0.02
    """How far below the champion's AUC a challenger's lower bound may lie."""
    retry_growth: float = 0.25
    """A refused predictor waits for this much growth in its elite horses: frequent tries let noise pass."""
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.clusters, self.cardio_types) < 1 or self.folds < 2:
            raise ValueError("clusters and cardio_types must be 1 or more, and folds 2 or more")
        if not (0 <= self.holdout_share < 1 and 0 <= self.carry_over < 1 and 0 < self.gate_p < 1):
            raise ValueError("holdout_share, carry_over and gate_p must lie between 0 and 1")
