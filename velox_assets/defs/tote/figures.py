"""Dividends and pools: landed, audited, then published."""

from dataclasses import asdict

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import say
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.storage import records, tote
from velox_assets.storage.home import Home
from velox_assets.storage.intake import queued_files, reject_rows, set_aside, set_status
from velox_expectations import tote as expectations


@dg.asset(group_name="tote", kinds={"postgres"}, deps=["dropped_dividends"])
def landed_dividends(home: HomeResource) -> dg.MaterializeResult:
    """The waiting files of dividends, read into the landing schema, with their rejected rows."""
    return _land(home, tote.DIVIDENDS)


dividends_are_plausible = suite_check(
    landed_dividends,
    tote.DIVIDENDS.kind,
    lambda home: expectations.dividend_profile(tote.profiles(home.db, tote.DIVIDENDS)),
    expectations.dividend_suite,
)


@dg.asset(group_name="tote", kinds={"postgres"}, deps=[landed_dividends])
def dividends(home: HomeResource) -> dg.MaterializeResult:
    """The current dividends of every race's pools."""
    return _publish(home, tote.DIVIDENDS, "Pools with dividends")


@dg.asset(group_name="tote", kinds={"postgres"}, deps=["dropped_pools"])
def landed_pools(home: HomeResource) -> dg.MaterializeResult:
    """The waiting files of pools, read into the landing schema, with their rejected rows."""
    return _land(home, tote.POOLS)


pools_are_plausible = suite_check(
    landed_pools,
    tote.POOLS.kind,
    lambda home: expectations.pool_profile(tote.profiles(home.db, tote.POOLS)),
    expectations.pool_suite,
)


@dg.asset(group_name="tote", kinds={"postgres"}, deps=[landed_pools])
def pools(home: HomeResource) -> dg.MaterializeResult:
    """The money in every race's pools: at the close, and in snapshots before it."""
    return _publish(home, tote.POOLS, "Pool totals and splits")


def _land(home: Home, figures: tote.Figures) -> dg.MaterializeResult:
    import pyarrow as pa

    from velox_assets.readers.tables import UnreadableFile
    from velox_assets.readers.tote_figures import read_dividends, read_pools

    table = f"landing.{figures.kind}"
    waiting, rows = records.files_to_land(home.db, figures.kind, [table]), 0
    for file in waiting:
        rejects = []
        try:
            path = home.store.local_path(file.key)
            for batch in (read_dividends if figures is tote.DIVIDENDS else read_pools)(path, **file.options):
                home.db.append(table, batch.rows.append_column("file_id", pa.repeat(file.file_id, len(batch.rows))))
                rejects += [(file.file_id, each.row, each.reason) for each in batch.rejects]
                rows += len(batch.rows)
        except (UnreadableFile, *UNFORESEEN) as error:
            set_aside(home.db, {file.file_id: reason_of(error)})
            continue
        with home.db.transaction() as cursor:
            cursor.execute(f"analyze {table}")
            reject_rows(cursor, rejects)
            tote.reject_repeats(cursor, figures, file.file_id)
            set_status(cursor, [file.file_id], "landed")
    return dg.MaterializeResult(metadata={"files": len(waiting), **table_metadata(home.db, table, rows=rows)})


def _publish(home: Home, figures: tote.Figures, what: str) -> dg.MaterializeResult:
    published = tote.publish(home.db, figures, queued_files(home.db, figures.kind, "accepted"))
    say(f"{what}: {published}.")
    return dg.MaterializeResult(metadata=asdict(published) | table_metadata(home.db, f"records.{figures.kind}"))
