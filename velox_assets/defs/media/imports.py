"""Media files: landed, audited, published."""

from dataclasses import astuple

import dagster as dg

from velox_assets.defs.gatekeeping import suite_check
from velox_assets.defs.metadata import table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress
from velox_assets.readers.faults import UNFORESEEN, reason_of
from velox_assets.storage.intake import queued_files, set_aside
from velox_assets.storage.media_records import KIND, land_media, media_profile, publish_media
from velox_assets.upkeep.inbox import inbox_folder
from velox_expectations.media import media_suite


@dg.asset(group_name="media", kinds={"postgres"}, deps=["catalogues", "dropped_media"])
def landed_media(home: HomeResource) -> dg.MaterializeResult:
    """Queued walks, photos and scans that are whole, of the right kind and named for one hip."""
    from velox_assets.readers.media import UnreadableMedia, inspect_media

    rows, refused = [], {}
    for file in progress(queued_files(home.db, KIND, "waiting"), "Checking files", unit="file"):
        try:
            medium, fps = file.options.get("medium", "walk"), file.options.get("fps")
            facts = inspect_media(home.store.local_path(file.key), file.path, medium, fps)
        except (UnreadableMedia, *UNFORESEEN) as error:
            refused[file.file_id] = file.options.get("refused") or reason_of(error)
            continue
        if problem := file.options.get("problem"):
            refused[file.file_id] = problem
        else:
            rows.append((file.file_id, *astuple(facts)))
    set_aside(home.db, refused)
    land_media(home, rows)
    table = table_metadata(home.db, "landing.media")
    return dg.MaterializeResult(metadata={"files": len(rows), "set aside": len(refused), **table})


landed_media_suite = suite_check(landed_media, KIND, media_profile, media_suite)


@dg.asset(group_name="media", kinds={"postgres"}, deps=[landed_media])
def media(home: HomeResource) -> dg.MaterializeResult:
    """records.walks, in which a video and its keypoint file are paired, and records.takes: photos and scans."""
    files = publish_media(home, inbox_folder(home))
    return dg.MaterializeResult(metadata={"files": files, **table_metadata(home.db, "records.takes_in_use")})
