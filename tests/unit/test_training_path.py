import dataclasses

import numpy as np
import pytest
from populations import ELITE_ABOVE, RULES, WALKS, archive, population, probabilities, takes_of, train, view
from scipy.stats import norm

from velox_ml.evaluation.drift import drift
from velox_ml.evaluation.gate import beats_chance
from velox_ml.evaluation.skill import Trial
from velox_ml.evaluation.splits import unseen
from velox_ml.models.bundle import Probe
from velox_ml.models.formats import open_bundle
from velox_ml.models.packing import pack


def judge(horses, views, **options):
    record = train(horses, views, **options).record
    return record, beats_chance(record, RULES)


@pytest.fixture(scope="module")
def fitted():
    horses, views, _ = archive(800, 0.8, seed=10)
    return horses, views, train(horses, views)


def test_probabilities_match_the_truth_on_new_horses():
    horses, views, _ = archive(6000, 0.7, seed=1, starter_share=0.6)
    bundle = train(horses, views).bundle
    _, new_views, trace = archive(4000, 0.7, seed=2)
    truth = 0.6 * norm.sf(ELITE_ABOVE, loc=0.7 * trace, scale=np.sqrt(1 - 0.7**2))
    chances = bundle.calibration.chances(bundle.assess({"walk": takes_of(new_views)}).scores)
    assert chances.probability.mean() == pytest.approx(0.6 * 0.06, abs=0.006)
    assert np.corrcoef(chances.probability, truth)[0, 1] > 0.85
    assert (chances.low < chances.probability).all()
    assert (chances.probability < chances.high).all()


@pytest.mark.parametrize("choice", [{}, {"heads": "global"}, {"table": "everyone"}])
def test_a_real_signal_passes_the_gate_and_the_empty_view_is_seen_to_be_empty(choice):
    record, verdict = judge(*archive(1000, 0.8, seed=3)[:2], rules=dataclasses.replace(RULES, **choice))
    assert verdict.passed
    assert record.metrics["a/auc"] > 0.8
    assert record.metrics["b/auc"] == pytest.approx(0.5, abs=0.12)
    assert record.confusion["a"].sum() == record.metrics["tested_horses"]
    assert record.confusion["a"][0].sum() == record.metrics["tested_elite"]
    assert (record.metrics["a/auc"] == record.metrics["a/auc_global_head"]) is ("heads" in choice)


def test_too_few_elite_horses_are_refused_however_good_the_scores():
    record, verdict = judge(*archive(300, 0.99, seed=4)[:2])
    assert record.metrics["auc"] > 0.9
    assert not verdict.passed
    assert "needs 30" in verdict.reason


def test_a_backdrop_that_tracks_quality_is_not_skill():
    rng = np.random.default_rng(5)
    day = rng.integers(4, size=1500)
    horses = population(rng.normal(size=1500) * 0.8 + 0.55 * (day - 1.5), rng, sale_day=day)
    views = {"a": view(day + 0.0, rng), "b": view(day + 0.0, rng), "scene": view(day + 0.0, rng, width=4)}
    trained = train(horses, views)
    assert Trial(unseen(trained.scores, horses.splits(RULES)), horses.elite, np.zeros(1500)).auc() > 0.7
    assert not beats_chance(trained.record, RULES).passed


def test_no_horse_is_on_both_sides_of_a_split(fitted):
    horses = fitted[0]
    for split in horses.splits(RULES):
        assert split.test.any()
        assert not (split.train & (split.test | horses.held_out)).any()


def test_a_folds_scores_do_not_depend_on_its_own_labels_even_from_a_warm_start(fitted):
    horses, views, champion = fitted
    tested = horses.splits(RULES)[0].test
    flipped = dataclasses.replace(horses, elite=np.where(tested, 1 - horses.elite, horses.elite))
    before = train(horses, views, start=champion.bundle).scores
    after = train(flipped, views, start=train(flipped, views).bundle).scores
    np.testing.assert_allclose(after[tested, 0], before[tested, 0], atol=1e-9)
    assert not np.allclose(after[tested, 1], before[tested, 1])


def test_an_archive_of_keypoint_files_alone_trains():
    horses, views, _ = archive(800, 0.8, seed=8)
    views["b"][:], views["scene"][:] = np.nan, np.nan
    trained = train(horses, views)
    assert beats_chance(trained.record, RULES).passed
    assert np.isnan(trained.record.metrics["b/auc"])
    assert np.isnan(probabilities(trained.bundle, views)).mean() < 0.01


def test_measures_of_any_scale_and_with_gaps_make_a_base_model():
    horses, views, trace = archive(1500, 0.8, seed=11)
    rng = np.random.default_rng(0)
    measures = np.column_stack([trace / 1000, rng.normal(size=1500) * 1000, np.full(1500, np.nan), np.ones(1500)])
    measures[rng.random(measures.shape) < 0.1] = np.nan
    design = dataclasses.replace(WALKS, embeddings=("b",), measures=("a",), stack_sees=("a",))
    bundle = train(horses, views | {"a": measures}, design=design).bundle
    odd = {name: values[[0, 0, 0]] for name, values in views.items()}
    odd["a"] = np.array([[-0.001, 0, 7, 1], [0.002, 0, np.nan, 1], [0.002, 1e9, np.nan, 1]])
    poor, good, wild = probabilities(bundle, odd)
    assert good > 20 * poor
    assert wild > 5 * poor


def test_an_archive_with_no_settled_crop_trains_and_is_refused():
    horses, views, _ = archive(60, 0.8, seed=9)
    verdict = judge(dataclasses.replace(horses, settled=np.zeros(60, dtype=bool)), views)[1]
    assert "tested on 0 elite horses" in verdict.reason


def test_with_no_past_catalogue_six_in_ten_are_taken_to_make_their_starts(fitted):
    horses, views, _ = fitted
    runners = dataclasses.replace(horses, catalogued=np.zeros(800, bool), made_starts=np.full(800, np.nan))
    assert train(runners, views).bundle.calibration.makes_starts.at(np.array([-1.0, 2.0])) == pytest.approx(0.6)


def test_a_foreign_take_is_left_out_and_a_stored_bundle_scores_the_same(fitted):
    _, views, trained = fitted
    takes = {name: values[[0, 0, 1, 1, 2, 3]].copy() for name, values in views.items()}
    takes["scene"][2:4] += 50
    takes["a"][4] += 50
    takes["scene"][5] = np.nan
    given = probabilities(open_bundle(pack(trained.bundle)), takes, horse=[0, 1, 1, 2, 3, 4], horses=6)
    assert np.isnan(given).tolist() == [False, False, True, True, True, True]
    assert given[0] == given[1] == pytest.approx(probabilities(trained.bundle, views)[0], rel=1e-12)


def test_the_bundle_gives_the_scores_that_were_reviewed_and_a_second_training_gives_it_again(fitted):
    horses, views, trained = fitted
    scores = trained.bundle.assess({"walk": takes_of(views)}).scores
    np.testing.assert_allclose(scores[horses.held_out], trained.scores[horses.held_out, -1], atol=1e-9)
    assert pack(train(horses, views).bundle) == pack(trained.bundle)


def test_a_probe_tells_a_changed_bundle(fitted):
    _, views, trained = fitted
    probe = Probe.of(trained.bundle, {"walk": takes_of(views).of(np.arange(10))})
    changed = open_bundle(pack(trained.bundle))
    assert probe.reproduced_by(changed)
    changed.calibration.elite_given_starts.coefficients[0] += 1e-4
    assert not probe.reproduced_by(changed)


def test_a_sale_filmed_otherwise_is_flagged_before_its_takes_are_refused(fitted):
    part = fitted[2].bundle.parts["walks"]
    views = archive(200, 0.8, seed=12)[1]
    assert drift("walk", part.read(takes_of(views))) is None
    reading = part.read(takes_of(views | {"scene": views["scene"] + [3.5, 0, 0, 0]}))
    assert np.isnan(reading.scores).mean() < 0.25
    assert "differ from 99% of those in training" in drift("walk", reading)


def test_a_horse_trains_once_on_a_take_with_video_if_it_has_one():
    views = {"scene": np.array([[np.nan], [5.0], [1.0], [np.nan], [2.0]]), "tracks": np.arange(5.0)[:, None]}
    chosen = takes_of(views, horse=[0, 0, 0, 1, 3], horses=4).one_each(np.arange(5) < 4)
    assert (chosen.horse.tolist(), chosen.views["tracks"][:, 0].tolist()) == ([0, 1], [1, 3])


@pytest.mark.parametrize("horses", [0, 3])
def test_a_sale_with_no_lots_or_no_takes_gets_no_chances(fitted, horses):
    _, views, trained = fitted
    nothing = dataclasses.replace(takes_of(views).of(np.arange(0)), horses=horses)
    given = trained.bundle.answers(trained.bundle.assess({"walk": nothing}))
    assert np.isnan(given).tolist() == [True] * horses


@pytest.mark.parametrize("earlier", [0, 1, 2, 5])
def test_an_archive_of_one_sale_day_and_next_to_no_earlier_crop_trains(earlier):
    horses, views, _ = archive(700, 0.8, seed=13, sale_day=np.zeros(700))
    later = ~np.isin(np.arange(700), np.flatnonzero(horses.weight)[:earlier])
    assert judge(dataclasses.replace(horses, later=later), views)[1].passed
