import dataclasses
import datetime as dt
from types import SimpleNamespace

import numpy as np
import pytest
from populations import RULES, archive, population, probabilities, takes_of, train, view

from velox_assets.storage.registry import Provenance
from velox_assets.upkeep.training import is_due
from velox_ml.clustering.scenes import fit_clusters
from velox_ml.evaluation.gate import beats_chance, no_worse
from velox_ml.evaluation.skill import Trial
from velox_ml.models.predictors import Design

PLAIN = Design("walks", "walk", ("a",))


def first(count, horses, views):
    return horses.of(np.arange(count)), {name: values[:count] for name, values in views.items()}


def promoted_in_a_year(size, seed):
    """The archive grows by a third, to `size`. Elite horses are many, so that their count alone refuses nothing."""
    rng = np.random.default_rng([size, seed])
    ability, held_out = rng.normal(size=size), rng.random(size) < 0.2
    views, last, tries = {"a": view(rng.permutation(ability), rng)}, None, 0
    for month, count in enumerate(np.linspace(0.75 * size, size, 12).astype(int), 1):
        horses = population(ability[:count], rng, elite_above=0.8, held_out=held_out[:count])
        elite = {"elite": int(horses.weight.sum() / 2), "settled_elite": int(horses.elite.sum())}
        now = Provenance("walks", f"2030-{month:02}-01", True, "recipe", str(count), "target", **elite)
        if is_due(now, last, has_champion=False, retry_growth=RULES.retry_growth):
            record = train(horses, {"a": views["a"][:count]}, design=PLAIN).record
            assert record.metrics["tested_elite"] >= RULES.gate_min_elite
            if beats_chance(record, RULES).passed:
                return True
            last = SimpleNamespace(**dataclasses.asdict(now) | {"as_of": dt.date(2030, month, 1), "verdict": "no"})
            tries += 1
    assert 1 <= tries <= 3
    return False


@pytest.mark.parametrize("size", [300, 1000])
def test_on_shuffled_labels_at_most_one_year_in_twenty_promotes(size):
    assert sum(promoted_in_a_year(size, seed) for seed in range(20)) <= 1


def test_no_held_out_horse_trains_through_a_chain_of_warm_starts():
    horses, views, _ = archive(900, 0.8, seed=6)

    def chain(horses, views):
        bundle = None
        for count in (700, 800, 900):
            bundle = train(*first(count, horses, views), start=bundle).bundle
        return bundle

    flipped = dataclasses.replace(horses, elite=np.where(horses.held_out, 1 - horses.elite, horses.elite))
    moved = {name: np.where(horses.held_out[:, None], values + 5, values) for name, values in views.items()}
    np.testing.assert_allclose(probabilities(chain(flipped, moved), views), probabilities(chain(horses, views), views))


def test_a_warm_start_damps_the_swing_and_does_not_sharpen_with_repeats():
    horses, views, _ = archive(1500, 0.6, seed=7)
    champion = train(*first(800, horses, views)).bundle
    cold = train(horses, views).bundle

    def logits(bundle):
        return bundle.parts["walks"].logits(takes_of(views))["a"]

    warm = train(horses, views, start=champion).bundle
    assert np.std(logits(warm) - logits(champion)) < 0.7 * np.std(logits(cold) - logits(champion))
    for _ in range(4):
        warm = train(horses, views, start=warm).bundle
    assert np.std(logits(warm)) == pytest.approx(np.std(logits(cold)), rel=0.1)


def test_a_worse_challenger_is_refused_and_a_months_growth_is_not():
    horses, views, _ = archive(6000, 0.7, seed=8)
    champion = train(*first(5800, horses, views)).bundle
    misled = views | {"a": views["a"][::-1]}

    def verdict(challenger):
        scores = [each.assess({"walk": takes_of(views)}).scores for each in (challenger, champion)]
        rows = horses.held_out & ~np.isnan(sum(scores))
        return no_worse(*(Trial(own, horses.elite, horses.sale_day).of(rows) for own in scores), RULES)

    assert verdict(train(horses, views, start=champion).bundle).passed
    assert not verdict(train(horses, misled).bundle).passed


def test_clusters_keep_their_numbers_as_the_archive_grows():
    rng = np.random.default_rng(9)
    corners = 10 * np.eye(5)
    earlier = fit_clusters(corners[rng.integers(4, size=125)] + rng.normal(size=(125, 5)), 5, seed=0)
    archive_now = corners[rng.integers(5, size=600)] + rng.normal(size=(600, 5))
    later = fit_clusters(archive_now, 5, seed=1, start=earlier)
    assert later.assign(corners).tolist() == [*earlier.assign(corners[:4]), 4]
    assert later.lineage == earlier.lineage != fit_clusters(archive_now, 3, seed=1, start=earlier).lineage
