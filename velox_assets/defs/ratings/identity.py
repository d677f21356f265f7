"""Which horse is which."""

import dagster as dg

from velox_assets.defs.calendar import built_date
from velox_assets.defs.metadata import arrow_metadata, table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.storage.ratings import load_working, read_answers, read_flat_starts, read_lots, save_working
from velox_assets.storage.ratings_matches import read_decisions


@dg.asset(deps=["as_of_date", "results", "provider_ratings"], group_name="ratings", kinds={"duckdb"})
def horses(home: HomeResource) -> dg.MaterializeResult:
    """One record for each horse, however its sources name it, and the matches that are in doubt."""
    from velox_ml.identity.horses import identify_horses
    from velox_ml.identity.matches import Decision

    as_of = built_date(home)
    answers = read_answers(home.db, as_of)
    decisions = [Decision(*decision) for decision in read_decisions(home.db)]
    found = identify_horses(read_flat_starts(home.db, as_of), answers, decisions)
    for name in ("horses", "sightings", "starts"):
        save_working(home, name, getattr(found, name))
    save_working(home, "answers", answers)
    home.db.replace("build.sightings", found.sightings_by_horse())
    home.db.replace("build.horse_matches", found.matches)
    doubtful = found.matches["status"].to_pylist().count("doubtful")
    return dg.MaterializeResult(
        metadata={"starts": len(found.starts), "in doubt": doubtful, **arrow_metadata(found.horses)}
    )


@dg.asset(deps=[horses, "catalogues"], group_name="ratings", kinds={"duckdb", "postgres"})
def lot_links(home: HomeResource) -> dg.MaterializeResult:
    """The career that each lot went on to have, where that is sure."""
    from velox_ml.identity.lots import link_lots
    from velox_ml.identity.matches import Decision

    linked = link_lots(
        read_lots(home.db),
        load_working(home, "sightings"),
        load_working(home, "horses", ["horse_no", "horse_id"]),
        [Decision(*decision) for decision in read_decisions(home.db)],
    )
    home.db.replace("build.lot_links", linked.links)
    home.db.replace("build.lot_matches", linked.matches)
    return dg.MaterializeResult(
        metadata={
            **table_metadata(home.db, "build.lot_links"),
            "linked": len(linked.links) - linked.links["horse_id"].null_count,
            "in doubt": linked.links["doubtful"].to_pylist().count(True),
        }
    )
