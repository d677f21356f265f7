"""Workouts: read, audited and recorded."""

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.resources import HomeResource
from velox_assets.errors import VeloxError
from velox_assets.storage import race_workouts as stored
from velox_assets.storage.intake import queued_files, set_aside
from velox_expectations.workouts import workouts_suite


@dg.asset(group_name="racing", kinds={"postgres"}, deps=["dropped_workouts"])
def landed_workouts(home: HomeResource) -> dg.MaterializeResult:
    """Files of workouts, read and waiting for their audit."""
    from velox_assets.readers.race_workouts import read_workouts

    files = queued_files(home.db, stored.KIND, "waiting")
    stored.clear_unfinished(home.db)
    for file in files:
        try:
            if "refused" in file.options:
                raise VeloxError(file.options["refused"])
            read = read_workouts(home.store.local_path(file.key), file.options.get("dates"))
        except VeloxError as error:
            set_aside(home.db, {file.file_id: str(error)})
        else:
            stored.land_workouts(home.db, file.file_id, read.rows, read.rejects)
    return dg.MaterializeResult(metadata={"files": len(files)})


workouts_are_plausible = suite_check(landed_workouts, stored.KIND, stored.landed_profile, workouts_suite)


@dg.asset(deps=[landed_workouts], group_name="racing", kinds={"postgres"})
def workouts(home: HomeResource) -> dg.MaterializeResult:
    """Every timed workout that has been imported."""
    return dg.MaterializeResult(metadata={"added": stored.publish_workouts(home.db)})
