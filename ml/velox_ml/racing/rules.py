"""The settings of race pricing, and the names of its models."""

from dataclasses import dataclass

PUBLIC, BEST, BEST_NO_ODDS = "public", "best", "best_no_odds"
NO_ODDS = "_no_odds"
ELO_MODELS = ("elo_horse", "elo_jockey", "elo_trainer")
LEARNED_MODELS = ("matching", "logit", "probit", "network", "lightgbm", BEST)
MODELS = (PUBLIC, *ELO_MODELS, *(name + ending for name in LEARNED_MODELS for ending in (NO_ODDS, "")))
DEFAULT_MODELS = (PUBLIC, BEST_NO_ODDS, BEST)
FEATURES = "race features 1"
"""Renumber it when a feature changes: stored models can then no longer be fed, and are trained again."""
FIGURE_MODELS = ("plain", "pooled", "trip")


@dataclass(frozen=True)
class RacingRules:
    """The section [racing] of velox.toml."""

    history_starts: int = 300_000
    """Form is read from at most this many of the latest starts."""
    training_races: int = 10_000
    """A model is fitted on at most this many of the latest races."""
    refit_growth: float = 0.15
    """A backtest fits its models again once the races to learn from have grown by this share."""
    gate_min_races: int = 100
    gate_p: float = 0.005
    gate_margin_r2: float = 0.01

    def __post_init__(self) -> None:
        for name in ("history_starts", "training_races", "refit_growth", "gate_min_races", "gate_p"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be above 0")
        if not self.gate_margin_r2 >= 0:
            raise ValueError("gate_margin_r2 must be 0 or more")
