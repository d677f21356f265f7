"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from velox_ml.racing.fields import Fields
from velox_ml.racing.likelihood import Choice, Lesson, placings, with_public
from velox_ml.racing.logit import fit_logit

_WILDEST = 5.0
_PUBLIC_WEIGHT = 2.0
_LATER_PLACES = 0.75

# The public reads bare form well. It makes too little of weight, the draw, pace, time and the trip, so beside
# the odds every other feature is shrunk much harder.
_UNDERRATED = """
    weight_lb weight_drop_recent well_in body_gain_first_up second_up log_starts
    stall_extreme rail_draw draw_curve draw_edge draw_unpriced stall_wins style_by_stall must_cross pace_pressure
    pace_luck_last pace_luck_recent shape_luck_recent early_luck_last stall_luck_last draw_help_last
    tempo_last tempo_recent tempo_when_good_recent speed_recent speed_usual figure_recent merit_horse market_best
    jockey_beats_market jockey_from_stall_beats_market trainer_here_beats_market trainer_lately_beats_market
    works work_last work_usual"""
_WELL_READ = 0.15

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Inputs:
    fields: Fields
    matrix: np.ndarray
    with_odds: bool

    @property
    def offset(self) -> np.ndarray:
        """What a learner's scores are added to."""
        return log_public(self.fields) if self.with_odds else np.zeros(len(self.fields))

    def where(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.fields.where(rows), self.matrix[rows], self.with_odds)

    def lesson(self) -> Lesson:
        fields = self.fields
        if not self.with_odds:
            return with_public(placings(fields, 4), fields, _PUBLIC_WEIGHT)
        # Minor places follow the odds less closely than the win does, and go more often to horses of known form.
        # Each place gets an offset of its own, or the features would learn that and apply it to the win.
        known = np.column_stack([_odds_curve(fields), fields.races.centred(fields.columns(["merit_doubt"]))])
        choices = []
        for behind, choice in enumerate(placings(fields, 5).choices):
            prior = choice.offset + choice.discount * self.offset
            fitted = known @ fit_logit(known, Lesson(fields.races, [Choice(choice.chosen, prior)]), ridge=10)
            choices.append(Choice(choice.chosen * _LATER_PLACES**behind, prior + fitted, choice.discount))
        return Lesson(fields.races, choices)


@dataclass(frozen=True)
class Learner:
    """The interface of every model. Scores are added to the offset, and a softmax in each race gives its chances."""

    fit: Callable[[Inputs], Arrays]
    score: Callable[[Arrays, Inputs], np.ndarray]
    libraries: tuple[str, ...] = ()
    """What it imports as it runs. Folds are fitted side by side, and a first import is not safe in two threads."""


@dataclass(frozen=True)
class Design:
    """Features as differences from the field, in standard deviations; with odds, less what the odds say of them."""

    names: list[str]
    scales: np.ndarray
    emphasis: np.ndarray
    by_odds: np.ndarray
    with_odds: bool

    @classmethod
    def of(cls, fields: Fields, *, with_odds: bool) -> "Design":
        """Of the features that tell runners apart in these races. Elo ratings are left to their own models."""
        squares = [np.square(part.races.centred(part.values), dtype=float).sum(axis=0) for part in fields.pieces()]
        scales = np.sqrt(np.sum(squares, axis=0) / len(fields)).astype(np.float32)
        kept = [at for at, name in enumerate(fields.names) if scales[at] > 1e-4 and not name.startswith("elo_")]
        names = [fields.names[at] for at in kept]
        emphasis = np.where(np.isin(names, _UNDERRATED.split()) | (not with_odds), 1, _WELL_READ).astype(np.float32)
        design = cls(names, scales[kept], emphasis, np.zeros((2, len(kept)), np.float32), with_odds)
        if with_odds:
            curve = _odds_curve(fields)
            weighted = curve.T * (fields.public + 0.03)
            design.by_odds[:] = np.linalg.solve(weighted @ curve + np.eye(2), weighted @ design.inputs(fields).matrix)
        return design

    def inputs(self, fields: Fields) -> Inputs:
        columns = [fields.names.index(name) for name in self.names]

        def matrix_of(part: Fields) -> np.ndarray:
            matrix = np.clip(part.races.centred(part.values.take(columns, axis=1)) / self.scales, -_WILDEST, _WILDEST)
            if self.with_odds:
                matrix = matrix * self.emphasis - _odds_curve(part).astype(np.float32) @ self.by_odds
            return matrix

        return Inputs(fields, np.concatenate([matrix_of(part) for part in fields.pieces()]), self.with_odds)


def log_public(fields: Fields) -> np.ndarray:
    return fields.races.centred(np.log(fields.public))


def _odds_curve(fields: Fields) -> np.ndarray:
    races = fields.races
    relative = np.log(fields.public * races.each(races.sizes))
    return races.centred(np.column_stack([relative, relative**2]))
