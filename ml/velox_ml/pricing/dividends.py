"""From the money in a pool to the dividends that a tote declares: per unit, stake included."""

from dataclasses import dataclass

import numpy as np

from velox_ml.pricing.rules import PoolRules

# 0.83 x 100,000 / 4,150 is 20, and must not break to 19.90 because binary fractions fall just short of it.
_HAIR = 1e-9
_NO_MONEY = 1e-12


@dataclass(frozen=True)
class Division:
    """A net pool among its winners. Each is paid `first` on its money, and then its part of what is left."""

    first: np.ndarray | float
    parts: np.ndarray
    left: np.ndarray
    money: np.ndarray

    @property
    def unbroken(self) -> np.ndarray:
        return self.first + self.parts * self.left / self.money


def divide(rules: PoolRules, net: np.ndarray | float, money: np.ndarray, parts: np.ndarray) -> Division:
    """The last axis holds the winning combinations: the money on each, and its part of the pool, or 0 for none.

    The part of a winner that nobody backed goes to the others.
    """
    held = np.maximum(money, _NO_MONEY)
    if money.shape[-1] == 1:
        return Division(0.0, parts, np.asarray(net), held)
    parts = parts * (money > 0)
    first = paid_first(rules) * (parts > 0)
    whole = np.maximum(parts.sum(axis=-1, keepdims=True), _NO_MONEY)
    return Division(first, parts / whole, net - (first * money).sum(axis=-1, keepdims=True), held)


def paid_first(rules: PoolRules) -> float:
    """What each unit on a winner gets back before the rest is split."""
    return {"profit": 1.0, "net": 1 - rules.takeout, "pool": 0.0}[rules.split]


def declared(rules: PoolRules, unbroken: np.ndarray, *, exact: bool = True) -> np.ndarray:
    """After breakage, and no less than the minimum. If not `exact`, breakage takes its average."""
    if exact and rules.breakage:
        steps = np.floor(unbroken / rules.breakage + _HAIR + 0.5 * (rules.rounding == "nearest"))
        return np.maximum(np.round(steps * rules.breakage, 9), rules.minimum_dividend)
    return np.maximum(unbroken - mean_breakage(rules), rules.minimum_dividend)


def mean_breakage(rules: PoolRules) -> float:
    return rules.breakage / 2 if rules.rounding == "down" else 0.0


def rebate_rates(rules: PoolRules, stakes: np.ndarray) -> np.ndarray:
    """Each bet counts as a ticket of its own toward the threshold."""
    return rules.rebate * (stakes >= rules.rebate_from - _HAIR)
