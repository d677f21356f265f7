"""Everything that is made from a sale's photos and scans."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from velox_assets.defs.media.batches import Medium, batched_assets
from velox_assets.defs.metadata import table_metadata
from velox_assets.storage.home import Home
from velox_assets.storage.takes import EXTRACTORS, TakeWork, due_takes, index_takes


def _extract(home: Home, batch: Sequence[TakeWork]) -> Iterator[int]:
    from velox_assets.defs.media.take_extractor import extract_takes

    return extract_takes(home, batch)


def _features(medium: str, noun: str, description: str) -> dg.AssetsDefinition:
    def due(home: Home, sale: str) -> list[TakeWork]:
        return due_takes(home, medium, sale)

    def metadata(home: Home, _: str) -> dict[str, Any]:
        table = table_metadata(home.db, "records.takes_in_use where medium = %s", [medium])
        return {"extractor": EXTRACTORS[medium], **table}

    return batched_assets(
        Medium(noun, f"Measuring {noun}s", TakeWork, due, _extract, index_takes, metadata),
        ["media"],
        {f"{noun}_features": (["pytorch", "postgres"], description)},
    )


photo_features = _features(
    "photo",
    "photo",
    "Each photo cropped to the horse, with its embedding and the horse's proportions; or why it has none.",
)
scan_features = _features(
    "cardio",
    "scan",
    "Each scan cut to its sector and cleared of writing, with its embeddings and heart rate; or why it has none.",
)
