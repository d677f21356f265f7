"""Race results: landed, audited, then published by month."""

import shutil
import warnings
from dataclasses import asdict
from typing import TYPE_CHECKING

import dagster as dg

from velox_assets.defs.calendar import MONTHS
from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import say
from velox_assets.storage import records
from velox_assets.storage.home import Home
from velox_assets.storage.intake import QueuedFile, queued_files, set_aside, set_status
from velox_assets.storage.store import original_key
from velox_expectations import results as expectations

if TYPE_CHECKING:
    from velox_assets.readers.results import ResultsFile

KIND = "results"

warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)


@dg.asset(group_name="records", kinds={"duckdb", "postgres"}, deps=["dropped_results"])
def landed_results(home: HomeResource) -> dg.MaterializeResult:
    """The waiting files of results, read into the landing schema, with their rejected rows."""
    from velox_assets.readers.races import read_races

    waiting = records.files_to_land(home.db, KIND, records.RESULT_TABLES)
    files = [_results_file(home, file) for file in waiting]
    # One run holds the home at a time, so anything here was left by one that was killed.
    shutil.rmtree(home.folder("landing"))
    with read_races(files, home.folder("landing")) as races:
        rows = races.count()
        records.land_results(home.db, races.results(), rows)
        home.db.append("landing.races", races.races())
        home.db.append("landing.rejects", races.rejects())
        home.db.append("landing.result_profiles", races.profiles())
    refused = races.unreadable
    set_aside(home.db, refused)
    set_status(home.db, [file.file_id for file in waiting if file.file_id not in refused], "landed")
    table = table_metadata(home.db, "landing.results", rows=rows)
    return dg.MaterializeResult(metadata={"files": len(waiting), "unreadable": len(refused), **table})


results_are_plausible = suite_check(
    landed_results, KIND, lambda home: expectations.profile(records.result_profiles(home.db)), expectations.suite
)


@dg.asset(
    group_name="records",
    kinds={"postgres"},
    deps=[landed_results],
    partitions_def=MONTHS,
    backfill_policy=dg.BackfillPolicy.single_run(),
)
def results(home: HomeResource) -> dg.MaterializeResult:
    """The current version of every race. A file is published whole, so a run covers all of its months."""
    files = queued_files(home.db, KIND, "accepted")
    races = records.publish_results(home.db, files) if files else records.Published(0, 0, 0)
    say(f"Races: {races}.")
    table = table_metadata(home.db, "records.results", rows=home.db.value("select sum(runners) from records.races"))
    return dg.MaterializeResult(metadata={f"{what} races": count for what, count in asdict(races).items()} | table)


def _results_file(home: Home, file: QueuedFile) -> "ResultsFile":
    from velox_assets.readers.layouts import Layout
    from velox_assets.readers.results import ResultsFile

    layout, races = file.options.get("layout"), file.options.get("races")
    return ResultsFile(
        file.file_id,
        home.store.local_path(file.key),
        layout=layout and Layout(**layout),
        dates=file.options.get("dates"),
        races=races and home.store.local_path(original_key(races)),
    )
