"""Who trains and who tests. A row is a horse, so no horse is ever on both sides."""

from dataclasses import dataclass

import numpy as np

LATER_CROP, HOLDOUT = "later_crop", "holdout"


@dataclass(frozen=True)
class Split:
    name: str
    train: np.ndarray
    test: np.ndarray


def deal_folds(strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold number per row, with each stratum dealt round like cards, however few it has."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    fold = np.empty(len(strata), dtype=int)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % folds
    return fold


def unseen(values: np.ndarray, splits: list[Split]) -> np.ndarray:
    """From a column of values per split, each horse's from the fold or holdout split that tests it."""
    chosen = np.full(len(values), np.nan)
    for column, split in enumerate(splits):
        if split.name != LATER_CROP:
            chosen[split.test] = values[split.test, column]
    return chosen


def on_later_crop(values: np.ndarray, splits: list[Split]) -> np.ndarray:
    """The column of the split that trains on earlier crops alone, for the horses that it tests."""
    column = [split.name for split in splits].index(LATER_CROP)
    return np.where(splits[column].test, values[:, column], np.nan)
