"""What is derived from each photo and scan: its files in the store, and their index in the database."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from psycopg2.extras import execute_values

from velox_assets.storage.home import Home
from velox_ml.cardio import features as cardio
from velox_ml.photo import features as photo

EXTRACTORS = {"photo": photo.EXTRACTOR, "cardio": cardio.EXTRACTOR}
_WIDTHS = {"photo": photo.WIDTHS, "cardio": cardio.WIDTHS}

PICTURE = "picture.jpg"
SECTOR_VIDEO = "sector.mp4"
_EMBEDDINGS = "embeddings.safetensors"
# Written last, so a folder that has it is complete.
_OUTCOME = "outcome.json"


@dataclass(frozen=True)
class TakeWork:
    """One photo or scan to be processed."""

    take_id: str
    medium: str
    sale: str
    file: str
    sha256: str
    stated_fps: float | None

    @property
    def key(self) -> str:
        digest = hashlib.sha256(repr((self.sha256, self.stated_fps)).encode()).hexdigest()[:32]
        return f"{self.medium}/{EXTRACTORS[self.medium]}/{digest[:2]}/{digest}"


def due_takes(home: Home, medium: str, sale: str | None = None) -> list[TakeWork]:
    rows = home.db.rows(
        """select take_id, medium, sale, file, sha256, stated_fps from records.takes
           where medium = %s and sale = coalesce(%s, sale) and not exists (
               select from records.take_features as done where (done.take_id, done.extractor) = (takes.take_id, %s)
           )
           order by sale, take_id""",
        [medium, sale, EXTRACTORS[medium]],
    )
    return [TakeWork(*row) for row in rows]


def is_processed(home: Home, work: TakeWork) -> bool:
    return home.store.exists(f"{work.key}/{_OUTCOME}")


def save_take(
    home: Home,
    work: TakeWork,
    files: Mapping[str, bytes],
    embeddings: dict[str, NDArray[np.float32]],
    measures: Mapping[str, float],
) -> None:
    for name, content in {**files, _EMBEDDINGS: safetensors.numpy.save(embeddings)}.items():
        home.store.write(f"{work.key}/{name}", content)
    _save_outcome(home, work, None, {name: value for name, value in measures.items() if np.isfinite(value)})


def save_unusable_take(home: Home, work: TakeWork, reason: str) -> None:
    _save_outcome(home, work, reason, {})


def _save_outcome(home: Home, work: TakeWork, reason: str | None, measures: Mapping[str, float]) -> None:
    home.store.write(f"{work.key}/{_OUTCOME}", json.dumps({"reason": reason, "measures": measures}).encode())


def index_takes(home: Home, done: Sequence[TakeWork]) -> int:
    """Record processed takes, and give the number that are usable."""
    rows = []
    outcomes = home.store.each(home.store.read, (f"{work.key}/{_OUTCOME}" for work in done))
    for work, outcome in zip(done, map(json.loads, outcomes), strict=True):
        reason, measures = outcome["reason"], json.dumps(outcome["measures"])
        rows.append((work.take_id, EXTRACTORS[work.medium], reason is None, reason, work.key, measures))
    with home.db.transaction() as cursor:
        execute_values(
            cursor,
            """insert into records.take_features values %s on conflict (take_id) do update set
               (extractor, usable, reason, key, measures)
                   = (excluded.extractor, excluded.usable, excluded.reason, excluded.key, excluded.measures)""",
            rows,
        )
    return sum(usable for _, _, usable, _, _, _ in rows)


def load_take_features(
    home: Home, medium: str, take_ids: Sequence[str]
) -> tuple[list[str], dict[str, NDArray[np.float32]]]:
    """The usable photos or scans among `take_ids`, in their order, and a row for each in every view."""
    keys = dict(
        home.db.rows(
            "select take_id, key from records.take_features where usable and extractor = %s", [EXTRACTORS[medium]]
        )
    )
    found = [take_id for take_id in take_ids if take_id in keys]
    views = {view: np.empty((len(found), width), np.float32) for view, width in _WIDTHS[medium].items()}
    files = home.store.each(home.store.read, (f"{keys[take_id]}/{_EMBEDDINGS}" for take_id in found))
    for row, file in enumerate(files):
        for view, values in safetensors.numpy.load(file).items():
            views[view][row] = values
    return found, views
