import dataclasses

import numpy as np
import pytest
from populations import ELITE_ABOVE, RULES, echo, population, takes_of, view
from scipy.stats import norm

from velox_ml.evaluation.gate import beats_chance, no_worse
from velox_ml.evaluation.skill import Trial
from velox_ml.models.challenge import Rival, challenge
from velox_ml.models.part import fit_part
from velox_ml.models.predictors import Design
from velox_ml.models.training import assemble

SIGNALS = {"walk": 0.7, "photo": 0.5, "pedigree": 0.25}
DESIGNS = {medium: Design(medium, medium, ("a",)) for medium in SIGNALS}


def media(hidden, has, rng):
    takes = {}
    for medium, signal in SIGNALS.items():
        rows = np.flatnonzero(has[medium])
        takes[medium] = takes_of({"a": view(echo(hidden[rows], signal, rng), rng)}, rows, len(hidden))
    return takes


def join(horses, takes, **options):
    fits = {medium: fit_part(design, horses, takes[medium], RULES, None) for medium, design in DESIGNS.items()}
    return assemble(fits, horses, RULES, extractor="test", **options)


@pytest.fixture(scope="module")
def overall():
    rng = np.random.default_rng(0)
    ability = rng.normal(size=15_000)
    has = {medium: rng.random(len(ability)) < share for medium, share in zip(SIGNALS, (0.7, 0.5, 1), strict=True)}
    return join(population(ability, rng), media(ability, has, rng))


def test_overall_beats_each_part_and_their_plain_average(overall):
    metrics = overall.record.metrics
    rivals = [
        metrics["auc_later_crop_plain_average"],
        *(metrics[f"{name}/auc_later_crop_on_everyone"] for name in SIGNALS),
    ]
    assert metrics["auc_later_crop"] > max(rivals)
    assert metrics["calibration_error_later_crop"] < 0.015


@pytest.mark.parametrize("held", [["pedigree"], ["photo"], ["walk"], list(SIGNALS)])
def test_the_mean_chance_is_the_same_whichever_media_a_lot_has(overall, held):
    rng = np.random.default_rng(1)
    ability = rng.normal(size=20_000)
    takes = media(ability, {medium: np.full(len(ability), medium in held) for medium in SIGNALS}, rng)
    given = overall.bundle.answers(overall.bundle.assess(takes))
    assert np.nanmean(given) == pytest.approx(norm.sf(ELITE_ABOVE), abs=0.012)


def test_where_only_the_best_lookers_are_filmed_the_rest_do_not_get_their_rate():
    rng = np.random.default_rng(4)
    ability = rng.normal(size=8000)
    filmed, everyone = echo(ability, 0.6, rng) > 0.8, population(ability, rng)
    takes = media(ability, {"walk": filmed, "photo": filmed, "pedigree": np.ones(8000, dtype=bool)}, rng)
    fits = {medium: fit_part(design, everyone, takes[medium], RULES, None) for medium, design in DESIGNS.items()}
    bundle = assemble(fits, everyone.of(filmed), RULES, extractor="test", pedigree=(fits["pedigree"], everyone)).bundle
    given = bundle.answers(bundle.assess(takes))
    assert np.nanmean(given[filmed]) == pytest.approx(everyone.elite[filmed].mean(), abs=0.02)
    assert np.nanmean(given[~filmed]) < everyone.elite.mean() < everyone.elite[filmed].mean() / 2


def test_a_lot_with_nothing_has_no_chance_given(overall):
    takes = media(
        np.zeros(2), {medium: np.array([medium == "walk", False]) for medium in SIGNALS}, np.random.default_rng(2)
    )
    assert np.isnan(overall.bundle.assess(takes).scores).tolist() == [False, True]


def test_distance_is_learned_by_the_same_path():
    rng = np.random.default_rng(3)
    stamina = rng.normal(size=2000)
    horses = dataclasses.replace(
        population(rng.normal(size=2000), rng),
        extra_distance_m=300 * stamina,
        distance_category=np.digitize(stamina, [-0.7, 0.2, 1.1]).astype(float),
    ).by_distance()
    everything = dict.fromkeys(SIGNALS, np.ones(2000, dtype=bool))
    trained = join(horses, media(stamina, everything, rng), for_distance=True)
    assert "stayers" in beats_chance(trained.record, RULES).reason
    assert trained.record.metrics["accuracy"] > trained.record.metrics["accuracy_commonest"] + 0.1
    new = np.repeat([-2.5, 2.5], 1000)
    given = trained.bundle.answers(trained.bundle.assess(media(new, everything, rng)))
    assert (np.nanmedian(given[:1000]), np.nanmedian(given[1000:])) == (0, 3)


def gaining_photos(seed, *, spoil_walks=False):
    """With about 18 elite horses held out: whether an `overall` with photos passes, and would by the holdout alone."""
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=1500)
    horses, takes = population(ability, rng), media(ability, dict.fromkeys(SIGNALS, np.ones(1500, dtype=bool)), rng)
    last_month = dataclasses.replace(horses, weight=horses.weight * (horses.number < 1450))
    old = {name: fit_part(DESIGNS[name], last_month, takes[name], RULES, None) for name in ("walk", "pedigree")}
    champion = assemble(old, last_month, RULES, extractor="test").bundle
    taught = takes | ({"walk": takes_of({"a": takes["walk"].views["a"][::-1]})} if spoil_walks else {})
    fits = {name: fit_part(DESIGNS[name], horses, taught[name], RULES, champion.parts.get(name)) for name in DESIGNS}
    trained = assemble(fits, horses, RULES, extractor="test")
    held_out = horses.of(horses.held_out)
    ours, theirs = (each.assess(takes).scores[horses.held_out] for each in (trained.bundle, champion))
    trials = (Trial(each, held_out.elite, held_out.sale_day).of(~np.isnan(ours + theirs)) for each in (ours, theirs))
    rival = Rival("the champion", champion.parts, theirs)
    return challenge(trained, fits, horses, ours, rival, RULES).passed, no_worse(*trials, RULES).passed


def test_a_small_holdout_does_not_keep_out_a_useful_part():
    passed, by_the_holdout_alone = np.sum([gaining_photos(seed) for seed in range(3)], axis=0)
    assert by_the_holdout_alone < passed == 3


def test_a_new_part_does_not_excuse_an_old_one_that_has_gone_bad():
    assert not any(gaining_photos(seed, spoil_walks=True)[0] for seed in range(2))
