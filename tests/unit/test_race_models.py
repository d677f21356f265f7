import datetime as dt
from dataclasses import replace

import numpy as np
import pytest
from racing_cases import FIRST_DAY, as_record, fields_of, simulate
from scipy.optimize import approx_fprime
from scipy.stats import norm

from velox_ml.models.packing import pack, unpack
from velox_ml.racing.backtest import refits, walk_forward
from velox_ml.racing.features import day_number, describe
from velox_ml.racing.fields import Races
from velox_ml.racing.gate import Trial, judge, try_latest
from velox_ml.racing.likelihood import placings, with_public
from velox_ml.racing.linear import probit_log_chances
from velox_ml.racing.logit import fit_logit
from velox_ml.racing.models import Models, fit_models
from velox_ml.racing.rules import MODELS, RacingRules
from velox_ml.racing.runners import list_runners
from velox_ml.racing.scoring import Betting, score

RESULTS = simulate(days=70)
RULES = RacingRules(refit_growth=10)


def day(number):
    return FIRST_DAY + dt.timedelta(days=4 * number)


def described(results):
    return describe(list_runners(as_record(results)), models=MODELS)


@pytest.fixture(scope="module")
def fields():
    return described(RESULTS)


@pytest.fixture(scope="module")
def models(fields):
    return fit_models(fields.where(fields.day < day_number(day(45))), MODELS, 1000)


@pytest.fixture(scope="module")
def later(fields):
    return fields.where(fields.day >= day_number(day(45)))


def test_scrambling_results_from_a_date_on_moves_no_prediction_up_to_and_including_it():
    results, rng = RESULTS[RESULTS["date"] <= day(18)], np.random.default_rng(1)
    scrambled, from_then = results.copy(), results["date"] >= day(15)
    for name in ("position", "time_s", "running_positions"):
        shuffled = results[from_then].groupby(["date", "race"])[name].transform(lambda own: rng.permutation(own))
        scrambled.loc[from_then, name] = shuffled
    scrambled.loc[from_then, "time_s"] += 2
    scrambled.loc[results["date"] > day(15), "odds"] = 5.0
    scrambled = scrambled.sort_values(["date", "race", "position"])

    # The second fit falls on the very day from which results are scrambled.
    first, rules = day_number(day(10)), RacingRules(refit_growth=0.5)
    whole = described(results)
    assert whole.day[refits(whole, int((whole.day < first).sum()), rules)].tolist() == [first, day_number(day(15))]
    tested, before = walk_forward(whole, first, MODELS, rules)
    _, after = walk_forward(described(scrambled), first, MODELS, rules)

    up_to = tested.day <= day_number(day(15))
    for name in MODELS:
        np.testing.assert_array_equal(before[name][up_to], after[name][up_to], err_msg=name)
        assert not np.allclose(before[name][~up_to], after[name][~up_to], rtol=1e-9), name


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("elo_jockey", "elo_trainer")])
def test_each_model_has_skill_on_later_races(models, later, name):
    chances = models.chances(name, later)
    np.testing.assert_allclose(later.races.total(chances), 1)
    assert 0.08 < score(later, chances).r2.value < 0.35


def test_a_model_with_odds_finds_the_draw_that_the_public_ignores(models, later):
    overlay = later.races.centred(np.log(models.chances("best", later) / later.public))
    # In truth a stall costs 0.2, and the feature counts stalls in sixes.
    assert -0.3 < np.polyfit(6 * later.columns(["stall"])[:, 0], overlay, 1)[0] < -0.1


def test_a_model_without_odds_never_sees_those_of_its_race(models):
    last = RESULTS["date"] == day(69)
    told, untold = (described(each).latest(6) for each in (RESULTS, RESULTS.assign(odds=RESULTS["odds"].mask(last))))
    np.testing.assert_array_equal(models.chances("best_no_odds", told), models.chances("best_no_odds", untold))
    np.testing.assert_array_equal(models.chances("best", untold), models.chances("best_no_odds", told))


def test_models_are_stored_whole(models, later):
    stored = unpack(Models, pack(models))
    for name in MODELS:
        np.testing.assert_array_equal(stored.chances(name, later), models.chances(name, later))


def test_the_gate_refuses_noise():
    noise = described(simulate(days=40, signal=0).drop(columns="odds"))
    verdict = judge(try_latest(noise, RULES), {}, RULES)
    assert not verdict.passed
    assert "did not beat chance" in verdict.reason


def test_the_gate_refuses_a_challenger_that_is_worse_than_the_champion(models, later):
    chances = {name: models.chances(name, later) for name in ("best", "best_no_odds")}
    rules = replace(RULES, gate_margin_r2=0.06)  # as wide as 150 races need
    assert judge(Trial(later, chances), {1: models}, rules).passed
    timid = chances | {"best_no_odds": later.races.shares(chances["best_no_odds"] ** 0.3)}
    refused = judge(Trial(later, timid), {1: models}, rules)
    assert not refused.passed
    assert "may be worse than version 1" in refused.reason
    assert not judge(Trial(later, chances), {}, replace(rules, gate_min_races=1000)).passed


def test_the_logit_of_one_flag_in_matches_is_the_log_odds_of_its_wins():
    matches = fields_of([2] * 10, [1, 2] * 7 + [2, 1] * 3)
    assert fit_logit(np.tile([[1.0], [0.0]], (10, 1)), placings(matches, 1)) == pytest.approx([np.log(7 / 3)])


def test_a_lesson_has_the_gradient_of_its_loss():
    races = fields_of([4, 3], [1, 1, 3, np.nan, 2, 3, 1], odds=[2, 4, 6, 9, 3, 3, 2])
    lesson, scores = with_public(placings(races, 4), races, 2.0), np.random.default_rng(0).normal(size=7)
    numeric = approx_fprime(scores, lambda tried: lesson.slopes(tried).loss)
    assert lesson.slopes(scores).gradient == pytest.approx(numeric, abs=1e-5)


def test_the_probit_of_a_match_is_the_normal_curve():
    log_chance, slope = probit_log_chances(np.array([0.9, 0.2]), Races.of(np.zeros(2)), np.array([0]))
    lead = 0.7 / np.sqrt(2)
    assert log_chance == pytest.approx([norm.logcdf(lead)])
    assert slope == pytest.approx(np.array([1, -1]) * norm.pdf(lead) / norm.cdf(lead) / np.sqrt(2))


def test_scores_by_hand_with_a_dead_heat_and_a_race_with_no_winner():
    races = fields_of([2, 4, 2], [1, 2, 1, 1, 3, 4, 2, 3], odds=[1.5, 2.5, 5, 3, 3, 3, 2, 2])
    scored = score(races, np.array([0.8, 0.2, 0.4, 0.1, 0.25, 0.25, 0.5, 0.5]), Betting())
    assert (scored.races, scored.top_pick.value, scored.bets) == (2, 1, 2)
    assert scored.r2.value == pytest.approx(1 - np.log(0.8 * np.sqrt(0.4 * 0.1)) / np.log(1 / 8))
    assert scored.roi.value == pytest.approx((1.5 + 5 / 2) / 2 - 1)


def test_no_return_is_said_to_be_worse_than_losing_every_stake():
    fields = fields_of([2] * 6, [1, 2] + [2, 1] * 5, odds=[2.0, 1.5] * 6)
    roi = score(fields, np.array([0.6, 0.4] * 6)).roi
    assert (roi.low, roi.value) == (-1, pytest.approx(-2 / 3))
