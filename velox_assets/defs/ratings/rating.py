"""From starts to career ratings."""

import dagster as dg

from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.ratings.identity import horses
from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.storage.ratings import load_working, save_working, store_reference, stored_reference


@dg.asset(deps=[horses], group_name="ratings", kinds={"duckdb"})
def season_indices(home: HomeResource) -> dg.MaterializeResult:
    """Each horse's share of the purses in a season, against its cohort's."""
    from velox_ml.ratings.indices import STARTS_COLUMNS, index_seasons, shown_indices

    rules = home.settings.ratings
    indexed = index_seasons(
        load_working(home, "starts", STARTS_COLUMNS),
        load_working(home, "horses", ["horse_no", "sex", "birth_year"]),
        rules,
    )
    for name in ("indices", "races", "norms"):
        save_working(home, name, getattr(indexed, name))
    home.db.replace("build.season_indices", shown_indices(indexed.indices))
    home.db.execute(
        """drop table if exists build.rating_rules;
           create table build.rating_rules as select %s::float8 as purse_exponent, %s::text as basis""",
        [rules.purse_exponent, rules.basis],
    )
    table = table_metadata(home.db, "build.season_indices", rows=len(indexed.indices))
    return dg.MaterializeResult(metadata={"races": len(indexed.races), **table})


@dg.asset(deps=[season_indices], group_name="ratings", kinds={"duckdb"})
def season_coverage(home: HomeResource) -> dg.MaterializeResult:
    """Whether each country's season is whole. Only a whole season gives labels."""
    from velox_ml.ratings.coverage import CARD_COLUMNS, judge_coverage
    from velox_ml.ratings.indices import Indexed

    indexed = Indexed(*(load_working(home, name) for name in ("indices", "races", "norms")))
    coverage = judge_coverage(load_working(home, "starts", CARD_COLUMNS), indexed, home.settings.ratings)
    home.db.replace("build.season_coverage", coverage)
    whole = coverage["whole"].to_pylist().count(True)
    return dg.MaterializeResult(metadata={"whole": whole, **table_metadata(home.db, "build.season_coverage")})


@dg.asset(deps=[season_indices, season_coverage], group_name="ratings", kinds={"scipy"})
def country_weights(home: HomeResource) -> dg.MaterializeResult:
    """What a performance in each country is worth, from horses that raced in several."""
    from velox_ml.ratings.weights import NoSuchReference, choose_reference, fit_country_weights

    rules, answers = home.settings.ratings, load_working(home, "answers")
    coverage = home.db.read("select * from build.season_coverage")
    try:
        reference = choose_reference(coverage, answers, rules, stored_reference(home.db))
    except NoSuchReference as error:
        raise VeloxError(str(error)) from None
    if reference and reference.settled:
        store_reference(home.db, reference.country)
    country = reference.country if reference else None
    weights = fit_country_weights(load_working(home, "indices"), coverage, rules, country, answers)
    home.db.replace("build.country_weights", weights)
    by_country = {row["country"]: row["weight"] for row in weights.to_pylist()}
    table = table_metadata(home.db, "build.country_weights")
    return dg.MaterializeResult(metadata={"reference": country or "none", "weights": by_country, **table})


@dg.asset(deps=[season_indices, season_coverage, country_weights], group_name="ratings", kinds={"duckdb"})
def ratings(home: HomeResource) -> dg.MaterializeResult:
    """Each horse's career rating on the worldwide scale, and whether it can bear a label."""
    from velox_ml.ratings.careers import rate_careers

    rated = rate_careers(
        load_working(home, "horses"),
        load_working(home, "indices"),
        home.db.read("select * from build.season_coverage"),
        home.db.read("select * from build.country_weights"),
        home.settings.ratings,
        min_starts=home.settings.labels.min_starts,
        sightings=load_working(home, "sightings", ["horse_no", "answer"]),
        answers=load_working(home, "answers"),
    )
    home.db.replace("build.horse_ratings", rated)
    table = table_metadata(home.db, "build.horse_ratings", rows=len(rated))
    return dg.MaterializeResult(metadata={"fit for a label": rated["unlabelled_reason"].null_count, **table})
