"""Sires' and dams' records, as they stood on each sale day."""

import dagster as dg

from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.ratings.identity import lot_links
from velox_assets.defs.ratings.rating import season_coverage, season_indices
from velox_assets.defs.resources import HomeResource
from velox_assets.storage.ratings import load_working


@dg.asset(deps=[season_indices, season_coverage, lot_links], group_name="ratings", kinds={"duckdb"})
def pedigrees(home: HomeResource) -> dg.MaterializeResult:
    """What each lot's sire, dam and their earlier foals had done before the month of its sale."""
    from velox_ml.pedigree.figures import OLDEST, family_figures
    from velox_ml.ratings.indices import STARTS_COLUMNS, Indexed

    lots = home.db.read(
        """select sale, hip, horse, sex, birth_year, foaled, sire, dam, date as sale_date
           from records.lots join records.sales using (sale)"""
    )
    # A runner that was catalogued only later in life, as a mare or in training, still teaches as a yearling.
    links = home.db.read(
        """select horse_id from build.lot_links join records.lots using (sale, hip) join records.sales using (sale)
           where horse_id is not null and extract(year from date) - birth_year <= %s""",
        [OLDEST],
    )
    # Until a catalogue comes there is nothing to score, and so nothing to learn.
    rows = None if len(lots) else 0
    figures = family_figures(
        load_working(home, "starts", STARTS_COLUMNS).slice(0, rows),
        Indexed(*(load_working(home, name) for name in ("indices", "races", "norms"))),
        home.db.read("select country, season, whole from build.season_coverage"),
        load_working(home, "horses").slice(0, rows),
        lots,
        links,
        home.settings.ratings,
        home.settings.labels,
    )
    home.db.replace("build.pedigrees", figures)
    known = figures["known"].to_pylist().count(True)
    table = table_metadata(home.db, "build.pedigrees", rows=len(figures))
    return dg.MaterializeResult(metadata={"with a record": known, **table})
