import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from ratings_cases import RESULTS, lots

from velox_assets.demo.breeding import breed
from velox_assets.demo.racing import race
from velox_ml.identity.horses import identify_horses
from velox_ml.models.rules import LabelRules
from velox_ml.pedigree.figures import family_figures
from velox_ml.ratings.indices import index_seasons
from velox_ml.ratings.rules import RatingRules

SALE_DAY = pd.Timestamp("2020-09-14")


@pytest.fixture(scope="module")
def stud():
    rng = np.random.default_rng(0)
    foals = breed({"GB": 600}, range(2014, 2020), 1.0, rng)
    runs = race(foals, dt.date(2022, 12, 31), rng)
    runs["position"] = pd.to_numeric(runs["position"], errors="coerce").astype("Int32")
    runs["sex"] = runs["sex"].map({"colt": "male", "filly": "female"})
    runs = runs.assign(race=runs["race"].astype(str), source="velox", field_size=1)
    return foals[foals["birth_year"] == 2019].reset_index(), runs.assign(race_key=runs["race"])


def figures(runs, catalogue, *, whole=True, rules=None):
    rules = rules or RatingRules()
    table = pa.Table.from_pandas(runs.reindex(columns=RESULTS.names).astype(object).where(pd.notna, None))
    found = identify_horses(table.select(RESULTS.names).cast(RESULTS))
    listed = lots(*catalogue[["sire", "dam", "birth_year"]].to_dict("records"))
    listed = listed.append_column("foaled", pa.nulls(len(listed), pa.date32()))
    listed = listed.append_column("sale_date", pa.repeat(SALE_DAY.date(), len(listed)))
    coverage = pa.table({"country": ["GB"] * 10, "season": range(2014, 2024), "whole": [whole] * 10})
    no_links = pa.table({"horse_id": pa.array([], pa.string())})
    indexed = index_seasons(found.starts, found.horses, rules)
    made = family_figures(found.starts, indexed, coverage, found.horses, listed, no_links, rules, LabelRules())
    made = made.to_pandas().dropna(subset="sale").astype({"hip": int})
    return made.sort_values("hip").reset_index(drop=True)


def test_a_sires_figure_uses_only_what_was_known_on_sale_day(stud):
    catalogue, runs = stud
    later = runs["date"] >= SALE_DAY
    assert later.mean() > 0.3
    rewritten = runs.assign(purse=runs["purse"].where(~later, runs["purse"].to_numpy()[::-1]))
    everything = figures(runs, catalogue)
    pd.testing.assert_frame_equal(figures(runs[~later], catalogue), everything)
    pd.testing.assert_frame_equal(figures(rewritten, catalogue), everything)
    assert not figures(runs[runs["date"] < "2020-08-01"], catalogue).equals(everything)


def test_the_figures_follow_the_hidden_merit_and_stamina_of_the_parents(stud):
    catalogue, runs = stud
    made = figures(runs, catalogue)
    assert (made["sire_merit"] + made["dam_merit"]).corr(catalogue["page"]) > 0.55
    assert (made["sire_distance"] + made["dam_distance"]).corr(catalogue["stamina"]) > 0.55
    earlier = runs[runs["date"] < "2020-09-01"].groupby("sire")["horse"].nunique()
    assert made["sire_runners"].tolist() == catalogue["sire"].map(earlier).tolist()


def test_a_dams_own_record_is_found_however_her_name_is_written(stud):
    runs = stud[1]
    mares = (
        runs[(runs["sex"] == "female") & (runs["birth_year"] == 2014)].groupby("horse")["purse"].agg(["mean", "size"])
    )
    mares = mares[mares["size"] > 5]["mean"]
    dams = [f"{mares.idxmax().upper()} (GB)", mares.idxmin(), "Nobody"]
    made = figures(runs, pd.DataFrame({"sire": "Newcomer", "dam": dams, "birth_year": 2019}))
    assert np.sign(made["dam_own_merit"]).tolist() == [1, -1, 0]
    assert made["known"].tolist() == [True, True, False]


def test_a_season_that_is_not_whole_or_a_country_of_no_weight_gives_no_figures(stud):
    catalogue, runs = stud
    assert not figures(runs, catalogue, whole=False)["known"].any()
    assert not figures(runs, catalogue, rules=RatingRules(weights={"GB": 0}))["known"].any()
