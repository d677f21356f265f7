"""Expected prices for every sale that has earlier ones in its currency."""

import dagster as dg

from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress
from velox_assets.storage.prices import add_estimate, estimates_due, load_pages


@dg.asset(group_name="scoring", kinds={"numpy"}, deps=["catalogues"])
def expected_prices(home: HomeResource) -> dg.MaterializeResult:
    """What each lot's page should fetch, with a range. No price of its own sale is used. Append-only."""
    from velox_ml.value.prices import expect_prices

    due = estimates_due(home.db)
    for sale in progress(due, "Estimating prices", unit="sale"):
        if not sale.sources:
            add_estimate(home.db, sale, False, [])
            continue
        lots = load_pages(home.db, [sale.sale])
        expected = expect_prices(load_pages(home.db, sale.sources), lots)
        figures = (each.tolist() for each in (expected.price, expected.low, expected.high))
        add_estimate(home.db, sale, bool(expected.familiar.mean() > 0.5), zip(lots["hip"], *figures, strict=True))
    return dg.MaterializeResult(metadata={"sales": len(due)} | table_metadata(home.db, "models.expected_prices"))


ASSETS = {"expect_prices": [expected_prices]}
