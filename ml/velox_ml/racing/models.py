"""Every win model, by name: learners fitted on folds of the past, and weighed on the races that each did not see."""

import importlib
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.trust import earned_trust
from velox_ml.racing.elo import elo_learner
from velox_ml.racing.fields import Fields
from velox_ml.racing.inputs import Arrays, Design, Inputs
from velox_ml.racing.likelihood import Choice, Lesson
from velox_ml.racing.linear import LOGIT, PROBIT
from velox_ml.racing.logit import fit_logit
from velox_ml.racing.matching import MATCHING
from velox_ml.racing.network import NETWORK
from velox_ml.racing.rules import BEST, BEST_NO_ODDS, ELO_MODELS, LEARNED_MODELS, NO_ODDS, PUBLIC
from velox_ml.racing.trees import TREES
from velox_ml.video.runtime import usable_cores

FEWEST_RACES = 30
"""With fewer to learn from, a model gives the public's chances or, failing those, equal ones."""
_FOLDS = 3
# Each holds its own copy of its training races.
_MOST_AT_ONCE = 3
_LEARNERS = {
    "matching": MATCHING,
    "logit": LOGIT,
    "probit": PROBIT,
    "network": NETWORK,
    "lightgbm": TREES,
    **{name: elo_learner(name) for name in ELO_MODELS},
}
_BLENDS = {BEST: ["logit", "network"], BEST_NO_ODDS: ["lightgbm", "network"]}
# How firmly the weights are held to: the odds as they are, the learners' mean as it is, and the learners equal.
_ODDS_RIDGE, _MEAN_RIDGE, _APART_RIDGE = 20.0, 2.0, 20.0


@dataclass(frozen=True)
class Model:
    design: Design
    folds: dict[str, dict[str, dict[str, np.ndarray]]]
    """By learner and by fold, what was fitted."""
    weights: np.ndarray
    trust: float | None
    """Its weight against the pool, from races that it did not see. None where they had no odds."""

    def chances(self, fields: Fields) -> np.ndarray:
        inputs = self.design.inputs(fields)
        scores = [
            np.mean([_LEARNERS[learner].score(fitted, inputs) for fitted in folds.values()], axis=0)
            for learner, folds in self.folds.items()
        ]
        usual, terms = _terms(inputs, np.column_stack(scores))
        return fields.races.softmax(usual + terms @ self.weights)


@dataclass(frozen=True)
class Models:
    """Models that learned from the same races. This is what the registry holds."""

    by_name: dict[str, Model]
    races: int
    last_day: int

    def answering(self, name: str, *, priced: bool) -> str:
        """The model that speaks for `name`: without odds to use, its twin."""
        return name + NO_ODDS if name in LEARNED_MODELS and not priced else name

    def chances(self, name: str, fields: Fields) -> np.ndarray:
        """Each runner's chance of winning. The public has none, NaN, for a race without odds."""
        if name == PUBLIC:
            return fields.public
        chances = fields.races.shares(np.ones(len(fields)))
        for rows, priced in ((fields.priced, True), (~fields.priced, False)):
            answering = self.answering(name, priced=priced)
            if rows.any() and answering in self.by_name:
                chances[rows] = self.by_name[answering].chances(fields.where(rows))
            elif answering in LEARNED_MODELS:
                chances[rows] = fields.public[rows]
        return chances


def fit_models(past: Fields, names: Iterable[str], most_races: int, *, twins: bool = True) -> Models:
    """Fit on the latest decided races. `twins` adds the model without odds for each that uses them."""
    past = past.where(past.decided).latest(most_races)
    wanted = [name for name in names if name != PUBLIC]
    wanted += [name + NO_ODDS for name in wanted if twins and name in LEARNED_MODELS]
    fitted = {}
    for name in dict.fromkeys(wanted):
        with_odds = name in LEARNED_MODELS
        races = past.where(past.priced) if with_odds else past
        if len(races.races) >= FEWEST_RACES and (design := Design.of(races, with_odds=with_odds)).names:
            fitted[name] = _fit(design, races, _BLENDS.get(name, [name.removesuffix(NO_ODDS)]))
    return Models(fitted, len(past.races), int(past.day.max(initial=0)))


def _terms(inputs: Inputs, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score under the usual weights, and the ways in which it may depart from them."""
    mean = scores.mean(axis=1)
    return inputs.offset + mean, np.column_stack([inputs.offset, mean, scores - mean[:, None]])


@contextmanager
def _side_by_side(learners: list[str]) -> Iterator[ThreadPoolExecutor]:
    """A core to each fit, since one fit is too small to share between cores."""
    from threadpoolctl import ThreadpoolController

    for library in ("scipy.sparse", *(each for learner in learners for each in _LEARNERS[learner].libraries)):
        importlib.import_module(library)
    loaded = ThreadpoolController()
    # OpenMP's limit belongs to a thread, and that of BLAS to the process.
    openmp = loaded.select(user_api="openmp")
    pool = ThreadPoolExecutor(min(usable_cores(), _MOST_AT_ONCE), initializer=lambda: openmp.limit(limits=1))
    with loaded.select(user_api="blas").limit(limits=1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _fit(design: Design, fields: Fields, learners: list[str]) -> Model:
    """Folds are stretches of time, so that the weights allow for how racing changes."""
    inputs, races = design.inputs(fields), fields.races
    fold_of = races.each(np.arange(len(races)) * _FOLDS // len(races))
    folds: dict[str, dict[str, dict[str, np.ndarray]]] = {learner: {} for learner in learners}
    unseen = np.zeros((len(fields), len(learners)))

    def fit_without(learner: str, fold: int) -> Arrays:
        held = fold_of == fold
        fitted = _LEARNERS[learner].fit(inputs.where(~held))
        unseen[held, learners.index(learner)] = _LEARNERS[learner].score(fitted, inputs.where(held))
        return fitted

    with _side_by_side(learners) as pool:
        fits = {pair: pool.submit(fit_without, *pair) for pair in itertools.product(learners, range(_FOLDS))}
        for (learner, fold), fit in fits.items():
            folds[learner][str(fold)] = fit.result()
    usual, terms = _terms(inputs, unseen)
    ridge = np.array([_ODDS_RIDGE, _MEAN_RIDGE, *[_APART_RIDGE] * len(learners)])
    weights = fit_logit(terms, Lesson(races, [Choice(fields.won, usual)]), ridge)
    trust = None
    if np.count_nonzero(fields.priced[races.starts]) >= FEWEST_RACES:
        rows = (fields.race_no, races.softmax(usual + terms @ weights), fields.public, fields.won > 0)
        trust = earned_trust(*(column[fields.priced] for column in rows))
    return Model(design, folds, weights, trust)
