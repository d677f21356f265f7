"""What is derived from each walk: its files in the store, and their index in the database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from psycopg2.extras import execute_values

from velox_assets.storage.home import Home
from velox_assets.storage.takes import PICTURE
from velox_ml.video.features import EXTRACTOR, WIDTHS, WalkFeatures

if TYPE_CHECKING:
    from velox_ml.video.extraction import WalkViews

KEYPOINTS = "keypoints.csv"
KEYPOINT_VIDEO = "keypoint_video.mp4"
RECURRENCE_PLOT = "recurrence_plot.png"
ANGULAR_FIELD = "angular_field.png"
# One of these two is written last, so a folder that has it is complete.
_EMBEDDINGS = "embeddings.safetensors"
_REASON = "unusable.txt"


@dataclass(frozen=True)
class Extraction:
    """One walk to be processed, with one pose model or, where that is empty, its own keypoints."""

    walk_id: str
    sale: str
    video_sha256: str | None
    keypoints_sha256: str | None
    stated_fps: float | None
    pose_model: str

    @property
    def key(self) -> str:
        inputs = (self.video_sha256, self.keypoints_sha256, self.stated_fps, self.pose_model)
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        return f"walks/{EXTRACTOR}/{digest[:2]}/{digest}"


def pose_model_in_use(home: Home) -> str | None:
    return home.db.value("select pose_model from records.pose_models where in_use")


def due_extractions(home: Home, sale: str | None = None) -> list[Extraction]:
    """What is missing for the pose model in use, and for any that a champion was trained with."""
    rows = home.db.rows(
        """with wanted as (
               select pose_model from records.pose_models
               where in_use or pose_model in (select pose_model from models.versions where alias = 'champion')
               union select ''
           )
           select walk_id, sale, video_sha256, keypoints_sha256, stated_fps, pose_model
           from records.walks join wanted on (keypoints_sha256 is null) = (pose_model <> '')
           where sale = coalesce(%s, sale) and not exists (
               select from records.walk_features as done
               where (done.walk_id, done.pose_model, done.extractor) = (walks.walk_id, wanted.pose_model, %s)
           )
           order by sale, pose_model, walk_id""",
        [sale, EXTRACTOR],
    )
    return [Extraction(*row) for row in rows]


def is_extracted(home: Home, work: Extraction) -> bool:
    return any(home.store.exists(f"{work.key}/{name}") for name in (_EMBEDDINGS, _REASON))


def save_views(home: Home, work: Extraction, views: "WalkViews") -> None:
    home.store.write(f"{work.key}/{KEYPOINT_VIDEO}", views.keypoint_video_mp4)
    home.store.write(f"{work.key}/{RECURRENCE_PLOT}", views.recurrence_plot_png)
    home.store.write(f"{work.key}/{ANGULAR_FIELD}", views.angular_field_png)
    home.store.write(f"{work.key}/{PICTURE}", views.picture_jpg)
    home.store.write(f"{work.key}/{_EMBEDDINGS}", safetensors.numpy.save(views.embeddings))


def save_unusable(home: Home, work: Extraction, reason: str) -> None:
    home.store.write(f"{work.key}/{_REASON}", reason.encode())


def index_extractions(home: Home, done: Sequence[Extraction]) -> int:
    """Record finished extractions, and give the number that are usable."""

    def row(work: Extraction) -> tuple[str, str, str, bool, str | None, str]:
        usable = home.store.exists(f"{work.key}/{_EMBEDDINGS}")
        reason = None if usable else home.store.read(f"{work.key}/{_REASON}").decode()
        return work.walk_id, work.pose_model, EXTRACTOR, usable, reason, work.key

    rows = list(home.store.each(row, done))
    with home.db.transaction() as cursor:
        execute_values(
            cursor,
            """insert into records.walk_features values %s on conflict (walk_id, pose_model) do update set
               (extractor, usable, reason, key)
                   = (excluded.extractor, excluded.usable, excluded.reason, excluded.key)""",
            rows,
        )
    return sum(usable for _, _, _, usable, _, _ in rows)


def load_walk_features(home: Home, pose_model: str | None, walk_ids: Sequence[str] | None = None) -> WalkFeatures:
    """The usable walks among `walk_ids`, in their order, or all; tracked by `pose_model` where need be."""
    keys = dict(
        home.db.rows(
            """select walk_id, key from records.walk_features
               where usable and extractor = %s and pose_model in ('', %s) order by walk_id""",
            [EXTRACTOR, pose_model or ""],
        )
    )
    found = list(keys) if walk_ids is None else [walk_id for walk_id in walk_ids if walk_id in keys]
    views = {view: np.empty((len(found), width), np.float32) for view, width in WIDTHS.items()}
    files = home.store.each(home.store.read, (f"{keys[walk_id]}/{_EMBEDDINGS}" for walk_id in found))
    for row, file in enumerate(files):
        for view, values in safetensors.numpy.load(file).items():
            views[view][row] = values
    return WalkFeatures(found, views)
