"""Sale catalogues: landed, audited, then published."""

import datetime as dt
from dataclasses import asdict

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import say
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.storage import records
from velox_assets.storage.intake import queued_files, reject_rows, set_aside, set_status
from velox_assets.storage.sales import twin_of
from velox_assets.upkeep import inbox
from velox_expectations import catalogues as expectations

KIND = "catalogue"


@dg.asset(group_name="records", kinds={"postgres"}, deps=["dropped_catalogues"])
def landed_catalogues(home: HomeResource) -> dg.MaterializeResult:
    """The waiting catalogues, read into the landing schema, with their rejected rows."""
    from velox_assets.readers.catalogues import Sale, read_catalogue
    from velox_assets.readers.layouts import Layout
    from velox_assets.readers.tables import UnreadableFile

    waiting, lots = records.files_to_land(home.db, KIND, ["landing.lots"]), 0
    for file in waiting:
        given = file.options
        sale = Sale(given["sale"], dt.date.fromisoformat(given["date"]), given.get("currency"), given.get("born"))
        layout = Layout(**given["layout"]) if "layout" in given else None
        try:
            catalogue = read_catalogue(home.store.local_path(file.key), sale, layout, given.get("dates"))
        except (UnreadableFile, *UNFORESEEN) as error:
            set_aside(home.db, {file.file_id: reason_of(error)})
            continue
        # A dropped file names its sale itself, and a word added to its name must not make a second sale.
        if inbox.is_in_inbox(home, file.path) and (twin := twin_of(home.db, sale.name, catalogue.lots)):
            why = f'It lists the lots of the sale "{twin}", but is named for a new one. Name it for "{twin}".'
            set_aside(home.db, {file.file_id: why})
            continue
        with home.db.transaction() as cursor:
            origin = {"sale": sale.name, "file_id": file.file_id}
            records.land_lots(cursor, [origin | asdict(lot) for lot in catalogue.lots])
            reject_rows(cursor, [(file.file_id, each.row, each.reason) for each in catalogue.rejects])
            set_status(cursor, [file.file_id], "landed")
        lots += len(catalogue.lots)
    return dg.MaterializeResult(metadata={"files": len(waiting), **table_metadata(home.db, "landing.lots", rows=lots)})


catalogues_are_plausible = suite_check(
    landed_catalogues, KIND, lambda home: expectations.profile(records.lot_profiles(home.db)), expectations.suite
)


@dg.asset(group_name="records", kinds={"postgres"}, deps=[landed_catalogues])
def catalogues(home: HomeResource) -> dg.MaterializeResult:
    """Every sale, and the current version of each of its lots."""
    lots = records.publish_lots(home.db, queued_files(home.db, KIND, "accepted"))
    inbox.retry_after_catalogues(home)
    say(f"Lots: {lots}.")
    counts = {f"{what} lots": count for what, count in asdict(lots).items()}
    return dg.MaterializeResult(metadata=counts | table_metadata(home.db, "records.lots"))
