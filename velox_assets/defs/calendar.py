"""The date that everything derived is built for."""

import datetime as dt

import dagster as dg

from velox_assets.defs.resources import HomeResource
from velox_assets.storage.home import Home
from velox_assets.upkeep.work import FIRST_MONTH, wanted_date

# Dagster's months turn by UTC, so east of Greenwich the user's month is for some hours the one after Dagster's.
MONTHS = dg.MonthlyPartitionsDefinition(start_date=FIRST_MONTH, end_offset=2)


def built_date(home: Home) -> dt.date:
    """The date that the tables in `build` are being built for."""
    return home.db.value("select as_of from build.as_of")


@dg.asset(group_name="ratings", kinds={"postgres"})
def as_of_date(home: HomeResource) -> dg.MaterializeResult:
    """Today, or the date given to `velox update --as-of`. Ratings and labels use no later fact."""
    day = wanted_date(home)
    home.db.execute("create table if not exists build.as_of (as_of date not null)")
    home.db.execute("delete from build.as_of; insert into build.as_of values (%s)", [day])
    return dg.MaterializeResult(metadata={"as of": day.isoformat()})
