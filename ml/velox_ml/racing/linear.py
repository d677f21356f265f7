"""The linear models: the conditional logit, and the probit, in which each runner's luck is normal."""

import numpy as np

from velox_ml.racing.fields import Races
from velox_ml.racing.inputs import Arrays, Inputs, Learner
from velox_ml.racing.likelihood import placings
from velox_ml.racing.logit import fit_logit, information

_RIDGE, _RIDGE_WITH_ODDS = 300.0, 1500.0
# In a field of twelve, a point of logit score is worth about this many standard deviations of normal luck.
_NORMAL_PER_LOGIT = 0.58
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


def _ridge(inputs: Inputs) -> float:
    return _RIDGE_WITH_ODDS if inputs.with_odds else _RIDGE


def _fit_logit(inputs: Inputs) -> Arrays:
    return {"coefficients": fit_logit(inputs.matrix, inputs.lesson(), _ridge(inputs))}


def probit_log_chances(strength: np.ndarray, races: Races, runner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log chance that one given runner of each race wins, and its slope by every runner's strength.

    The runner's luck is integrated out by Gauss-Hermite quadrature; given it, each rival is beaten independently.
    """
    from scipy.special import log_ndtr, logsumexp

    lead = (races.each(strength[runner]) - strength)[:, None] + _NODES
    beaten = log_ndtr(lead)
    hazard = np.exp(-(lead**2) / 2 - _LOG_ROOT_TAU - beaten)
    beaten[runner] = hazard[runner] = 0
    joint = races.total(beaten) + np.log(_WEIGHTS) - _LOG_ROOT_TAU
    log_chance = logsumexp(joint, axis=1)
    slope = -(races.each(np.exp(joint - log_chance[:, None])) * hazard).sum(axis=1)
    slope[runner] = -races.total(slope)
    return log_chance, slope


def _probit_strength(inputs: Inputs, coefficients: np.ndarray) -> np.ndarray:
    return _NORMAL_PER_LOGIT * (inputs.matrix @ coefficients.astype(np.float32) + inputs.offset)


def _fit_probit(inputs: Inputs) -> Arrays:
    """On winners alone. The logit's curvature is close to the probit's, so scaling by it leaves few steps to take."""
    from scipy.optimize import minimize

    fields, ridge = inputs.fields, _ridge(inputs)
    races, lesson = fields.races, placings(fields, 1)
    winner = races.highest(np.where(fields.won > 0, np.arange(len(fields)), 0))
    start = lesson.slopes(inputs.offset)
    curvature = information(inputs.matrix, lesson, start.chances, start.weights)
    scaling = np.linalg.inv(np.linalg.cholesky(curvature + ridge * np.eye(len(curvature)))).T

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaling @ scaled
        log_chance, slope = probit_log_chances(_probit_strength(inputs, coefficients), races, winner)
        gradient = ridge * coefficients - _NORMAL_PER_LOGIT * (slope.astype(np.float32) @ inputs.matrix)
        return ridge * coefficients @ coefficients / 2 - log_chance.sum(), gradient @ scaling

    found = minimize(loss, np.zeros(len(scaling)), jac=True, method="L-BFGS-B", options={"gtol": 0.01, "maxiter": 50})
    return {"coefficients": scaling @ found.x}


def _score_probit(fitted: Arrays, inputs: Inputs) -> np.ndarray:
    """One grid of performances serves a whole race: a runner wins at each if all the others fall below it."""
    from scipy.special import log_ndtr, logsumexp

    races, strength = inputs.fields.races, _probit_strength(inputs, fitted["coefficients"])
    above = (races.each(races.highest(strength)) - strength)[:, None] + np.linspace(-5, 5, 31)
    below = log_ndtr(above)
    return races.centred(logsumexp(races.each(races.total(below)) - below - above**2 / 2, axis=1)) - inputs.offset


LOGIT = Learner(_fit_logit, lambda fitted, inputs: inputs.matrix @ fitted["coefficients"])
PROBIT = Learner(_fit_probit, _score_probit, ("scipy.optimize", "scipy.special"))
