"""Everything that is made from a sale's photos and scans."""

import dagster as dg

from velox_assets.defs.media.features import SALES
from velox_assets.defs.resources import HomeResource
from velox_assets.progress import progress
from velox_assets.storage.home import Home
from velox_assets.storage.takes import EXTRACTORS, due_takes, index_takes


def _extract_sale(home: Home, medium: str, sale: str, noun: str) -> dg.MaterializeResult:
    from velox_assets.defs.media.take_extractor import extract_takes

    due = due_takes(home, medium, sale)
    with progress(None, f"Measuring {noun}s", total=len(due), unit=noun) as bar:
        for done in extract_takes(home, due):
            bar.update(done)
    usable = index_takes(home, due)
    return dg.MaterializeResult(metadata={f"{noun}s": len(due), "usable": usable, "extractor": EXTRACTORS[medium]})


@dg.asset(group_name="media", kinds={"pytorch", "postgres"}, deps=["media"], partitions_def=SALES)
def photo_features(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
    """Each photo cropped to the horse, with its embedding and the horse's proportions; or why it has none."""
    return _extract_sale(home, "photo", context.partition_key, "photo")


@dg.asset(group_name="media", kinds={"pytorch", "postgres"}, deps=["media"], partitions_def=SALES)
def scan_features(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
    """Each scan cut to its sector and cleared of writing, with its embeddings and heart rate; or why it has none."""
    return _extract_sale(home, "cardio", context.partition_key, "scan")
