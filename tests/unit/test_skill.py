import datetime as dt
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from velox_assets.upkeep.training import is_due
from velox_ml.evaluation.gate import no_worse
from velox_ml.evaluation.skill import Trial
from velox_ml.evaluation.splits import deal_folds
from velox_ml.models.logistic import fit_logistic
from velox_ml.models.rules import TrainingRules


def test_on_one_day_the_ranking_is_mann_whitneys_ties_included():
    rng = np.random.default_rng(0)
    elite = (rng.random(300) < 0.1).astype(float)
    scores = (rng.normal(size=300) + 0.4 * elite).round(1)
    ranking = Trial(scores, elite, np.zeros(300)).ranking()
    reference = mannwhitneyu(scores[elite == 1], scores[elite == 0], alternative="greater", use_continuity=False)
    assert ranking.auc == pytest.approx(roc_auc_score(elite, scores))
    assert ranking.p_value == pytest.approx(reference.pvalue)


def test_out_of_fold_noise_passes_no_more_often_than_the_stated_level():
    rng, passes, naive_passes = np.random.default_rng(1), 0, 0
    elite = (np.arange(200) < 40).astype(float)
    fold = deal_folds(elite, 5, seed=0)
    for _ in range(1000):
        features, scores = rng.normal(size=(200, 30)), np.empty(200)
        for held in (fold == number for number in range(5)):
            scores[held] = features[held] @ features[~held].T @ (elite[~held] - elite[~held].mean())
        passes += Trial(scores, elite, fold, out_of_fold=True).ranking().p_value < 0.005
        naive_passes += Trial(scores, elite, fold).ranking().p_value < 0.005
    assert passes <= 8
    assert naive_passes > 15


def test_precision_counts_the_best_twentieth():
    elite = np.isin(np.arange(100), [99, 97, 3]).astype(float)
    assert Trial(np.arange(100.0), elite, np.zeros(100)).precision_top() == 2 / 5


@pytest.mark.parametrize(("noise", "passes"), [(0.02, True), (2.0, False)])
def test_a_challenger_passes_only_if_it_is_no_worse(noise, passes):
    rng = np.random.default_rng(2)
    elite, day = (rng.random(600) < 0.1).astype(float), np.zeros(600)
    champion = 1.5 * elite + rng.normal(size=600)
    challenger = champion + noise * rng.normal(size=600)
    assert no_worse(Trial(challenger, elite, day), Trial(champion, elite, day), TrainingRules()).passed is passes


def test_the_logistic_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(3)
    features, weight = rng.normal(size=(80, 4)), rng.random(80) + 0.5
    outcome = (features[:, 0] + rng.normal(size=80) > 0).astype(float)
    reference = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-10).fit(features, outcome, weight)
    fitted = fit_logistic(features, outcome, weight, np.zeros(4), np.full(4, 3.0))[0]
    np.testing.assert_allclose(fitted, reference.coef_[0], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "has_champion", "due"),
    [
        ({}, False, False),
        ({"elite": 49, "training_table": "b", "month": dt.date(2026, 9, 1)}, False, False),
        ({"elite": 50}, False, True),
        ({"settled_elite": 25}, False, True),
        ({"recipe": "b"}, False, True),
        ({"pose_model": "b"}, False, False),
        ({"pose_model": "b"}, True, True),
        ({"training_table": "b"}, True, False),
        ({"month": dt.date(2026, 4, 1)}, True, False),
        ({"training_table": "b", "month": dt.date(2026, 4, 1)}, True, True),
    ],
)
def test_a_refused_predictor_waits_for_growth_and_a_champion_for_the_next_month(change, has_champion, due):
    same = {"elite": 40, "settled_elite": 20, "recipe": "a", "training_table": "a", "pose_model": "a"}
    last = SimpleNamespace(**same, verdict="judged", as_of=dt.date(2026, 3, 9))
    now = SimpleNamespace(**same | {"month": dt.date(2026, 3, 1)} | change)
    assert is_due(now, last, has_champion, retry_growth=0.25) is due
