"""Takes a batch of walks from their original files to their derived ones, on every core."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import torch

from velox_assets.errors import VeloxError
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.storage.home import Home
from velox_assets.storage.media import KEYPOINTS, Extraction, is_extracted, save_unusable, save_views
from velox_assets.storage.pose import load_pose_model
from velox_assets.storage.store import original_key
from velox_ml.gait.images import load_pyts
from velox_ml.pose.agreement import MISMATCH, misses_the_horse
from velox_ml.video.backbone import WeightsUnavailable, embedding_network
from velox_ml.video.clips import UnreadableVideo, decode_clip
from velox_ml.video.extraction import extract_views
from velox_ml.video.features import UnusableWalk

if TYPE_CHECKING:
    from velox_ml.pose.tracking import PoseTracker

# Each worker holds one decoded clip, so this bounds memory.
_MAX_WORKERS = 4


def _extract(home: Home, work: Extraction, trackers: Mapping[str, "PoseTracker"]) -> None:
    try:
        clip = None
        if work.video_sha256:
            with home.store.local_path(original_key(work.video_sha256)).open("rb") as stream:
                clip = decode_clip(stream, work.stated_fps)
        if work.keypoints_sha256:
            keypoints = read_keypoints(home.store.read(original_key(work.keypoints_sha256)))
            if clip and misses_the_horse(keypoints, clip):
                raise UnusableWalk(MISMATCH)
        else:
            assert clip is not None
            keypoints = trackers[work.pose_model].track(clip)
            home.store.write(f"{work.key}/{KEYPOINTS}", keypoints.to_csv(f"velox_{work.pose_model}").encode())
        save_views(home, work, extract_views(keypoints, clip, work.stated_fps))
    except (UnreadableVideo, UnusableWalk) as error:
        save_unusable(home, work, str(error))


def _trackers(home: Home, names: set[str]) -> dict[str, "PoseTracker"]:
    if not names:
        return {}
    from velox_ml.pose.tracking import PoseTracker

    return {name: PoseTracker(load_pose_model(home, name)) for name in names}


def extract_walks(home: Home, batch: Sequence[Extraction]) -> Iterator[int]:
    """Store what is not yet stored, yielding the number of walks dealt with as it goes."""
    left = {work.key: work for work in batch if not is_extracted(home, work)}.values()
    yield len(batch) - len(left)
    if not left:
        return
    try:
        embedding_network()
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None
    load_pyts()
    trackers = _trackers(home, {work.pose_model for work in left} - {""})
    # The networks are too small to keep several cores busy, so each core takes a walk of its own.
    threads = torch.get_num_threads()
    workers = min(_MAX_WORKERS, threads, len(left))
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        for _ in pool.map(lambda work: _extract(home, work, trackers), left):
            yield 1
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
