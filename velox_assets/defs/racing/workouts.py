"""Workouts: read, audited and recorded."""

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.storage import race_workouts as stored
from velox_assets.storage.intake import set_aside
from velox_assets.storage.records import files_to_land
from velox_expectations.workouts import workouts_suite


@dg.asset(group_name="racing", kinds={"postgres"}, deps=["dropped_workouts"])
def landed_workouts(home: HomeResource) -> dg.MaterializeResult:
    """Files of workouts, read and waiting for their audit."""
    from velox_assets.readers.race_workouts import read_workouts

    files = files_to_land(home.db, stored.KIND, [stored.LANDING])
    for file in files:
        path = home.store.local_path(file.key)
        try:
            read = read_workouts(path, file.options.get("dates"))
        except (VeloxError, *UNFORESEEN) as error:
            set_aside(home.db, {file.file_id: reason_of(error)})
        else:
            stored.land_workouts(home.db, file.file_id, read.rows, read.rejects)
    return dg.MaterializeResult(metadata={"files": len(files), **table_metadata(home.db, "landing.workouts")})


workouts_are_plausible = suite_check(landed_workouts, stored.KIND, stored.landed_profile, workouts_suite)


@dg.asset(deps=[landed_workouts], group_name="racing", kinds={"postgres"})
def workouts(home: HomeResource) -> dg.MaterializeResult:
    """Every timed workout that has been imported."""
    added = stored.publish_workouts(home.db)
    return dg.MaterializeResult(metadata={"added": added, **table_metadata(home.db, "records.workouts")})
