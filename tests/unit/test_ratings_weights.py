"""Country weights and coverage, on simulated horses."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from ratings_cases import by_horse

from velox_ml.ratings.answers import NO_ANSWERS
from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.simulation import SIX_COUNTRIES, simulate_world
from velox_ml.ratings.weights import NoSuchReference, Reference, choose_reference, fit_country_weights


def weights_of(table):
    return table.to_pandas().set_index("country")


@pytest.mark.parametrize("seed", [4101, 4102, 4103])
def test_every_weight_of_a_six_country_world_is_within_a_tenth_of_the_truth(seed):
    world = simulate_world(1_000_000, seed)
    fitted = weights_of(rate_results(world.results).weights)
    assert fitted["weight"].to_dict() == pytest.approx(world.weights, rel=0.1)
    estimated = fitted.drop("USA")
    truth = estimated.index.map(world.weights)
    assert ((estimated["low"] < truth) & (truth < estimated["high"])).all()
    assert (estimated["high"] / estimated["low"] < 1.3).all()


def two_seasons(moves, true_weights, seed=0, stayers=4000):
    """Indices and coverage in which only horses that had a lucky season move, as `moves` counts them."""
    rng, rows = np.random.default_rng(seed), []
    for country in true_weights:
        going = [to for (home, to), count in moves.items() if home == country for _ in range(count)]
        ability = rng.normal(0, 0.6, stayers + len(going))
        first, second = ability + rng.normal(0, 0.5, (2, len(ability)))
        leavers = dict(zip(rng.permutation(np.flatnonzero(first > 0.3)), going, strict=False))
        for horse in range(len(ability)):
            to, number = leavers.get(horse, country), len(rows)
            later = np.exp(second[horse]) * true_weights[country] / true_weights[to]
            for season, place, index in ((2018, country, np.exp(first[horse])), (2019, to, later)):
                days = {"first_start": dt.date(season, 3, 1), "last_start": dt.date(season, 10, 1)}
                spell = {"horse_no": number, "country": place, "season": season, "index_per_start": index}
                rows.append(spell | days | {"paid_starts": 5})
    seasons = [{"country": c, "season": s, "whole": True, "starts": 1} for c in true_weights for s in (2018, 2019)]
    return pa.Table.from_pylist(rows), pa.Table.from_pylist(seasons)


def test_one_way_traffic_after_lucky_seasons_does_not_flatter_the_destination():
    indices, coverage = two_seasons({("IRE", "GB"): 800}, {"GB": 1, "IRE": 0.8})
    spells = indices.to_pandas().pivot(index="horse_no", columns="season")
    moved = spells["index_per_start"][spells["country"][2018] != spells["country"][2019]]
    assert np.exp(np.log(moved[2019] / moved[2018]).mean()) < 0.8 * 0.8, "the plain ratio is well off"
    fitted = weights_of(fit_country_weights(indices, coverage, RatingRules(), "GB"))
    assert fitted.loc["IRE", "weight"] == pytest.approx(0.8, rel=0.07)


def test_intervals_hold_the_truth_and_narrow_with_travellers():
    def interval(count, seed):
        tables = two_seasons({("IRE", "GB"): count, ("GB", "IRE"): count}, {"GB": 1, "IRE": 0.8}, seed, stayers=1000)
        return weights_of(fit_country_weights(*tables, RatingRules(), "GB")).loc["IRE", ["low", "high"]].to_numpy()

    few = np.array([interval(20, seed) for seed in range(20)], float)
    assert ((few[:, 0] < 0.8) & (few[:, 1] > 0.8)).sum() >= 17
    assert np.ptp(interval(320, 0)) < np.ptp(few, axis=1).mean() / 2


@pytest.fixture(scope="module")
def two_blocs():
    moves = {("IRE", "GB"): 30, ("FR", "IRE"): 200, ("USA", "GB"): 29, ("CAN", "USA"): 300}
    return two_seasons(moves, {"GB": 1, "IRE": 1, "FR": 1, "USA": 1, "CAN": 0.5}, stayers=1500)


def test_a_country_needs_thirty_travellers_on_its_way_to_the_reference(two_blocs):
    fitted = weights_of(fit_country_weights(*two_blocs, RatingRules(), "GB"))
    sources = {"GB": "reference", "IRE": "estimated", "FR": "estimated", "USA": "none", "CAN": "none"}
    assert fitted["source"].to_dict() == sources
    assert fitted.loc[["USA", "CAN"], "weight"].isna().all()
    assert fitted.loc["USA", "travellers"] == 329


def test_an_override_carries_over_to_countries_tied_only_to_it(two_blocs):
    fitted = weights_of(fit_country_weights(*two_blocs, RatingRules(weights={"usa": 2.0, "IRE": 0}), "GB"))
    assert fitted.loc[["USA", "IRE"], ["weight", "source"]].to_numpy().tolist() == [[2, "override"], [0, "override"]]
    assert fitted.loc["CAN", "weight"] == pytest.approx(1.0, rel=0.15)


def test_the_reference_is_kept_once_stored_and_is_never_fixed_by_a_few_days():
    def coverage(**countries):
        return pa.Table.from_pylist([{"country": c, "starts": n, "whole": w} for c, (n, w) in countries.items()])

    both, rules = coverage(NZ=(100, True), GB=(900, True)), RatingRules()
    assert choose_reference(both, NO_ANSWERS, rules, None) == Reference("GB", settled=True)
    assert choose_reference(both, NO_ANSWERS, rules, "NZ").country == "NZ"
    assert choose_reference(both, NO_ANSWERS, RatingRules(reference_country="gb"), "NZ").country == "GB"
    assert not choose_reference(coverage(GB=(900, False)), NO_ANSWERS, rules, None).settled
    assert choose_reference(coverage(NZ=(100, True), GB=(900, False)), NO_ANSWERS, rules, None).country == "NZ"
    with pytest.raises(NoSuchReference, match="GB, NZ"):
        choose_reference(both, NO_ANSWERS, RatingRules(reference_country="UK"), None)


def test_a_weight_of_zero_leaves_horses_unlabelled_and_slows_no_traveller():
    world = simulate_world(30_000, 3, countries=SIX_COUNTRIES[:2]).results
    rated = by_horse(rate_results(world, RatingRules(weights={"AUS": 0})))
    raced = world.to_pandas().groupby("horse")["country"].agg(frozenset)
    only_there = rated[raced == frozenset({"AUS"})]
    assert set(only_there["unlabelled_reason"]) == {"AUS has a weight of 0"}
    assert only_there["rating"].isna().all()
    assert only_there["raw_rating"].notna().all()
    travellers = raced.index[raced.map(len) == 2]
    without = by_horse(rate_results(world.filter(pc.field("country") == "USA")))
    assert len(travellers) > 30
    assert rated.loc[travellers, "rating"].to_numpy() == pytest.approx(without.loc[travellers, "rating"].to_numpy())


@pytest.fixture(scope="module")
def country():
    return simulate_world(90_000, 2, countries=SIX_COUNTRIES[:1], seasons=range(2017, 2020)).results


def kept(results, choose):
    return results.filter(choose(results.to_pandas(date_as_object=False)).to_numpy())


@pytest.mark.parametrize(
    "choose",
    [
        pytest.param(lambda r: r["date"] <= "2019-01-10", id="cut ten days into a season"),
        pytest.param(lambda r: r["date"] >= "2017-12-10", id="begun late in a season"),
        pytest.param(lambda r: ~r["date"].between("2018-04-01", "2018-06-10"), id="a shutdown"),
    ],
)
def test_seasons_that_are_whole(country, choose):
    rated = rate_results(kept(country, choose))
    assert rated.coverage["reason"].to_pylist() == [None] * 3
    assert rated.ratings["unlabelled_reason"].null_count == len(rated.ratings)


@pytest.mark.parametrize(
    ("choose", "reason"),
    [
        (lambda r: r["date"].dt.dayofweek == 5, "on Saturdays"),
        (lambda r: r["purse"] > r["purse"].quantile(0.9), "race numbers show"),
        (lambda r: r["position"] <= 3, "starters are listed"),
        (lambda r: r["sex"] == "female", "starters are listed"),
        (lambda r: r["date"].between("2018-05-15", "2018-06-05"), "only 4 weeks"),
        (lambda r: r["date"].dt.month.isin([1, 6, 12]), "weeks that it spans"),
    ],
)
def test_a_filtered_season_is_rated_but_gives_no_labels_and_says_why(country, choose, reason):
    rated = rate_results(kept(country, choose))
    assert all(reason in text for text in rated.coverage["reason"].to_pylist())
    assert set(rated.ratings["unlabelled_reason"].to_pylist()) == {"the results of its seasons in USA are not whole"}
    assert rated.ratings["rating"].null_count == 0


def test_a_season_of_only_the_rich_races_is_found_by_its_neighbours_where_races_have_no_numbers(country):
    rich = kept(country, lambda r: (r["date"].dt.year < 2019) | (r["purse"] > r["purse"].quantile(0.85)))
    coverage = rate_results(renumbered(rich)).coverage
    assert coverage["whole"].to_pylist() == [True, True, False]
    assert "far fewer races than USA 2018" in coverage["reason"][2].as_py()


def renumbered(results):
    """With no race numbers to show a gap in a card."""
    return results.set_column(results.column_names.index("race"), "race", results["race_key"])


def reasons(results):
    return rate_results(results).coverage["reason"].to_pylist()


@pytest.mark.parametrize("weeks_apart", [1, 4])
def test_a_country_that_races_only_on_saturdays_is_whole(country, weeks_apart):
    days, step = country["date"].cast(pa.int32()).to_numpy(), 7 * weeks_apart
    saturdays = pa.array((days - (days - 2) % step).astype(np.int32), pa.date32())
    keys = pc.binary_join_element_wise(country["race_key"], country["date"].cast(pa.string()), " ")
    moved = country.drop_columns(["date", "race_key"]).append_column("date", saturdays).append_column("race_key", keys)
    assert reasons(kept(renumbered(moved), lambda r: r["date"].dt.year > 2016)) == [None] * 3


def test_every_third_day_is_found_by_the_horses_seen_once(country):
    thirds = kept(country, lambda r: r["date"].dt.dayofyear % 3 == 0)
    assert all("start only once" in text for text in reasons(thirds))


def test_winners_that_leave_for_missing_races_give_the_filter_away(country):
    def until_promoted(r):
        won = r["date"].where(r["position"] == 1).groupby([r["horse"], r["date"].dt.year]).transform("min")
        return ~(r["date"] > won)

    assert all("as if better races were missing" in text for text in reasons(kept(country, until_promoted)))


def test_official_ratings_show_missing_races_only_if_they_move_like_a_handicappers(country):
    def rated(marks):
        return country.drop_columns("official_rating").append_column("official_rating", pa.array(marks.astype(float)))

    runs = country.to_pandas(date_as_object=False).sort_values("date")
    won = runs["position"] == 1
    handicapped = rated(60 + 5 * (won.groupby(runs["horse"]).cumsum() - won).sort_index())
    assert reasons(handicapped) == [None] * 3
    assert reasons(rated(np.random.default_rng(0).normal(60, 3, len(country)).round())) == [None] * 3
    odd_days = kept(handicapped, lambda r: r["date"].dt.dayofyear % 2 == 1)
    assert all("higher official rating" in text for text in reasons(odd_days))
    no_midweek = kept(handicapped, lambda r: ~r["date"].dt.dayofweek.isin([2, 3]))
    assert all("higher official rating" in text for text in reasons(no_midweek))


def test_results_of_only_the_regular_runners_are_not_whole_but_a_few_lost_rows_are(country):
    season = kept(country, lambda r: r["date"].dt.year == 2018)
    regulars = kept(season, lambda r: r.groupby("horse")["date"].transform("size") >= 3)
    assert "ran only once are missing" in reasons(regulars)[0]
    assert reasons(kept(season, lambda r: r.index.to_series() % 50 > 0)) == [None]


def test_a_season_declared_whole_gives_labels(country):
    saturdays = kept(country, lambda r: r["date"].dt.dayofweek == 5)
    rated = rate_results(saturdays, RatingRules(whole_seasons={"USA": (2018,)}))
    assert rated.coverage["whole"].to_pylist() == [False, True, False]
    assert rated.ratings["unlabelled_reason"].null_count > 0


def test_a_few_days_of_a_later_season_move_no_rating_and_make_no_horse_eligible(country):
    before = by_horse(rate_results(kept(country, lambda r: r["date"].dt.year < 2019)))
    more = kept(country, lambda r: (r["date"].dt.year < 2019) | r["date"].between("2019-09-01", "2019-09-21"))
    after = by_horse(rate_results(more)).loc[before.index]
    assert after["rating"].to_numpy() == pytest.approx(before["rating"].to_numpy())
    assert ((before["starts"] < 3) & (after["starts"] >= 3)).any()
    assert (((after["starts"] >= 3) & after["unlabelled_reason"].isna()) == (before["starts"] >= 3)).all()
