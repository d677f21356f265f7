"""The ratings, and their arithmetic in plain pandas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.ratings_reference import RACE, reference_ratings
from benchmarks.table.stopwatch import timed
from velox_ml.ratings.careers import rate_careers
from velox_ml.ratings.indices import index_seasons
from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.rules import RatingRules


def whole(results: str, out: str) -> None:
    results = pq.read_table(results)
    rated = timed(lambda: rate_results(results))
    found = rated.identified
    Path(out).mkdir()
    tables = {"starts": found.starts, "horses": found.horses, "sightings": found.sightings}
    for name, table in {**tables, "coverage": rated.coverage, "weights": rated.weights, "rated": rated.ratings}.items():
        pq.write_table(table, f"{out}/{name}.parquet")


def arithmetic(out: str) -> None:
    """The part that pandas has a twin of: identity is settled, and the weights are given."""
    starts, horses, sightings, coverage, weights = (
        pq.read_table(f"{out}/{name}.parquet") for name in ("starts", "horses", "sightings", "coverage", "weights")
    )

    def work() -> None:
        indices = index_seasons(starts, horses, RatingRules()).indices
        rate_careers(horses, indices, coverage, weights, RatingRules(), min_starts=3, sightings=sightings)

    timed(work)


def in_pandas(out: str) -> None:
    horses = pd.read_parquet(f"{out}/horses.parquet", columns=["horse_no", "horse_id", "sex", "birth_year"])
    starts = pq.read_table(f"{out}/starts.parquet", columns=[*RACE, "horse_no", "position", "purse", "distance_m"])
    results = starts.to_pandas(date_as_object=False).merge(horses.drop(columns="horse_id"))
    weights = pd.read_parquet(f"{out}/weights.parquet").set_index("country")["weight"].astype(float)
    theirs = timed(lambda: reference_ratings(results, weights.to_dict(), horse="horse_no"))
    ours = pd.read_parquet(f"{out}/rated.parquet").merge(horses[["horse_id", "horse_no"]]).set_index("horse_no")
    for column in ("raw_rating", "rating") if weights.notna().all() else ("raw_rating",):
        np.testing.assert_allclose(ours.loc[theirs.index, column], theirs[column], rtol=1e-6)
