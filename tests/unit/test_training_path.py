import dataclasses

import numpy as np
import pytest
from populations import ELITE_ABOVE, population, view
from scipy.stats import norm

from velox_ml.clustering.scenes import fit_clusters
from velox_ml.evaluation.gate import beats_chance
from velox_ml.evaluation.review import review
from velox_ml.evaluation.skill import Trial
from velox_ml.evaluation.splits import unseen
from velox_ml.models.base import cross_fit
from velox_ml.models.bundle import Bundle
from velox_ml.models.packing import pack, unpack
from velox_ml.models.population import one_take_each
from velox_ml.models.rules import TrainingRules
from velox_ml.stacking.calibration import calibrate
from velox_ml.stacking.stack import cross_fit_stack
from velox_ml.video.features import WalkFeatures

RULES = TrainingRules(clusters=2)


def fit(horses, views):
    splits = horses.splits(RULES)
    clusters = fit_clusters(views["scene"][horses.may_train], RULES.clusters, seed=0)
    cluster = clusters.assign(views["scene"])
    fits = {name: cross_fit(views[name], cluster, clusters.count, horses.examples, splits, 5) for name in "ab"}
    logits = np.stack([each.logits for each in fits.values()], axis=-1)
    stacked = cross_fit_stack(logits, cluster, horses.examples, splits, seed=0)
    curves = calibrate(unseen(stacked.scores, splits), horses, seed=0)
    bundle = Bundle(clusters, {name: each.model for name, each in fits.items()}, stacked.stack, curves, "test", None)
    return bundle, stacked.scores, fits


def chances_of(bundle, views, takes=None):
    walks = WalkFeatures([str(row) for row in range(len(views["a"]))], views)
    return bundle.chances(walks, takes or [[walk_id] for walk_id in walks.walk_ids])


def judge(horses, views):
    bundle, scores, fits = fit(horses, views)
    record = review(horses, horses.splits(RULES), scores, fits, bundle.calibration, RULES)
    return record, beats_chance(record, RULES)


def archive(count, signal, seed, **options):
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=count)
    trace = signal * ability + np.sqrt(1 - signal**2) * rng.normal(size=count)
    views = {"a": view(trace, rng), "b": view(0 * trace, rng), "scene": rng.normal(size=(count, 4))}
    return population(ability, rng, **options), views, trace


def test_probabilities_match_the_truth_on_new_horses():
    horses, views, _ = archive(6000, 0.7, seed=1, starter_share=0.6)
    bundle = fit(horses, views)[0]
    _, new_views, trace = archive(4000, 0.7, seed=2)
    truth = 0.6 * norm.sf(ELITE_ABOVE, loc=0.7 * trace, scale=np.sqrt(1 - 0.7**2))
    chances = chances_of(bundle, new_views)
    assert chances.probability.mean() == pytest.approx(0.6 * 0.06, abs=0.006)
    assert np.corrcoef(chances.probability, truth)[0, 1] > 0.85
    assert (chances.low < chances.probability).all()
    assert (chances.probability < chances.high).all()


def test_a_real_signal_passes_the_gate_and_the_empty_view_is_seen_to_be_empty():
    record, verdict = judge(*archive(1000, 0.8, seed=3)[:2])
    assert verdict.passed
    assert record.metrics["a/auc"] > 0.8
    assert record.metrics["b/auc"] == pytest.approx(0.5, abs=0.12)


def test_too_few_elite_horses_are_refused_however_good_the_scores():
    record, verdict = judge(*archive(300, 0.99, seed=4)[:2])
    assert record.metrics["auc"] > 0.9
    assert not verdict.passed
    assert "needs 30" in verdict.reason


def test_a_backdrop_that_tracks_quality_is_not_skill():
    rng = np.random.default_rng(5)
    day = rng.integers(4, size=1500)
    horses = population(rng.normal(size=1500) * 0.8 + 0.55 * (day - 1.5), rng, sale_day=day)
    backdrop = day + 0.0
    views = {"a": view(backdrop, rng), "b": view(backdrop, rng), "scene": rng.normal(size=(1500, 4))}
    scores = unseen(fit(horses, views)[1], horses.splits(RULES))
    assert Trial(scores, horses.elite, np.zeros(1500)).ranking().auc > 0.7
    assert not judge(horses, views)[1].passed


def test_the_holdout_changes_nothing_in_the_bundle():
    horses, views, _ = archive(800, 0.8, seed=6)
    flipped = dataclasses.replace(horses, elite=np.where(horses.held_out, 1 - horses.elite, horses.elite))
    moved = {name: np.where(horses.held_out[:, None], values + 5, values) for name, values in views.items()}
    before, after = fit(horses, views)[0], fit(flipped, moved)[0]
    np.testing.assert_allclose(chances_of(after, views).probability, chances_of(before, views).probability)


def test_a_folds_scores_do_not_depend_on_its_own_labels():
    horses, views, _ = archive(800, 0.8, seed=7)
    splits, cluster = horses.splits(RULES), np.zeros(800, dtype=int)
    tested = splits[0].test

    def scores(elite):
        examples = dataclasses.replace(horses.examples, elite=elite)
        logits = cross_fit(views["a"], cluster, 1, examples, splits, 5).logits[..., None]
        return cross_fit_stack(logits, cluster, examples, splits, seed=0).scores

    before, after = scores(horses.elite), scores(np.where(tested, 1 - horses.elite, horses.elite))
    np.testing.assert_array_equal(after[tested, 0], before[tested, 0])
    assert not np.allclose(after[tested, 1], before[tested, 1])


def test_an_archive_of_keypoint_files_alone_trains():
    horses, views, _ = archive(800, 0.8, seed=8)
    views["b"][:], views["scene"][:] = np.nan, np.nan
    record, verdict = judge(horses, views)
    assert verdict.passed
    assert np.isnan(record.metrics["b/auc"])
    assert np.isnan(chances_of(fit(horses, views)[0], views).probability).mean() < 0.01


def test_an_archive_with_no_settled_crop_trains_and_is_refused():
    horses, views, _ = archive(60, 0.8, seed=9)
    verdict = judge(dataclasses.replace(horses, settled=np.zeros(60, dtype=bool)), views)[1]
    assert "tested on 0 elite horses" in verdict.reason


def test_a_foreign_take_is_left_out_and_a_packed_bundle_scores_the_same():
    horses, views, _ = archive(800, 0.8, seed=10)
    bundle = fit(horses, views)[0]
    walks = {name: values[:4].copy() for name, values in views.items()}
    walks["scene"][1] += 50
    walks["a"][2] += 50
    walks["scene"][3] = np.nan
    takes = [["0"], ["0", "1"], ["1"], ["2"], ["3"], [], ["unusable"]]
    probability = chances_of(unpack(Bundle, pack(bundle)), walks, takes).probability
    assert np.isnan(probability).tolist() == [False, False, True, True, True, True, True]
    assert probability[0] == probability[1] == chances_of(bundle, walks).probability[0]


def test_a_horse_trains_once_on_a_take_with_video_if_it_has_one():
    views = {"scene": np.array([[1.0], [np.nan], [5.0]]), "tracks": np.array([[10.0], [20.0], [30.0]])}
    chosen = one_take_each(WalkFeatures(["x", "y", "z"], views), [["y", "z", "x"], ["y"], [], ["unusable", "x"]])
    np.testing.assert_array_equal(chosen["tracks"][:, 0], [30, 20, np.nan, 10])
