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


def make_splits(
    fold: np.ndarray, may_train: np.ndarray, held_out: np.ndarray, crop: np.ndarray, settled: np.ndarray
) -> list[Split]:
    """The folds; then earlier crops against the last settled one; and last, everyone against the holdout."""
    splits = [Split(f"fold_{n}", may_train & (fold != n), may_train & (fold == n)) for n in np.unique(fold)]
    crops = np.unique(crop[settled])
    if len(crops) > 1:
        splits.append(Split(LATER_CROP, may_train & (crop < crops[-1]), crop == crops[-1]))
    return [*splits, Split(HOLDOUT, may_train, held_out)]


def unseen(values: np.ndarray, splits: list[Split]) -> np.ndarray:
    """From a column of values per split, each horse's from the fold or holdout split that tests it."""
    chosen = np.full(len(values), np.nan)
    for column, split in enumerate(splits):
        if split.name != LATER_CROP:
            chosen[split.test] = values[split.test, column]
    return chosen
