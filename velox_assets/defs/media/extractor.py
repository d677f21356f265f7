"""Takes a batch of walks from their original files to their derived ones."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache

from velox_assets.defs.media.blame import blaming
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.storage.home import Home
from velox_assets.storage.media import KEYPOINTS, Extraction, is_extracted, save_unusable, save_views
from velox_assets.storage.pose import load_tracker
from velox_assets.storage.store import original_key
from velox_ml.gait.images import load_pyts
from velox_ml.pose.tracking import PoseTracker
from velox_ml.video.clips import open_video
from velox_ml.video.extraction import extract_views, walk_from_file
from velox_ml.video.features import UnusableWalk
from velox_ml.video.unreadable import UnreadableMedia

# Decoding and the networks each use every core already. A second walk fills the moments when they
# wait for Python, and more would only add to memory.
_WORKERS = 2
# Kept from one batch to the next: the model in use, and a champion's.
_tracker = lru_cache(maxsize=2)(load_tracker)


def _extract(home: Home, work: Extraction, trackers: Mapping[str, PoseTracker]) -> None:
    file = home.store.local_path(original_key(work.video_sha256)) if work.video_sha256 else None
    try:
        with open_video(file, work.stated_fps) if file else nullcontext() as video:
            if work.keypoints_sha256:
                keypoints = read_keypoints(home.store.read(original_key(work.keypoints_sha256)))
                walk = walk_from_file(keypoints, video, work.stated_fps)
            else:
                assert video is not None
                tracking = trackers[work.pose_model].track(video)
                table = tracking.keypoints.to_csv(f"velox_{work.pose_model}")
                home.store.write(f"{work.key}/{KEYPOINTS}", table.encode())
                walk = tracking.walk()
            save_views(home, work, extract_views(walk, video))
    except (UnreadableMedia, UnusableWalk) as error:
        save_unusable(home, work, str(error))


def extract_walks(home: Home, batch: Sequence[Extraction]) -> Iterator[int]:
    """Store what is not yet stored, yielding the number of walks dealt with as it goes."""
    stored = home.store.each(lambda work: is_extracted(home, work), batch)
    left = list({work.key: work for work, done in zip(batch, stored, strict=True) if not done}.values())
    yield len(batch) - len(left)
    if not left:
        return
    load_pyts()
    trackers = {name: _tracker(home, name) for name in {work.pose_model for work in left} - {""}}

    def extract(work: Extraction) -> None:
        with blaming(home, work.walk_id):
            _extract(home, work, trackers)

    pool = ThreadPoolExecutor(_WORKERS)
    try:
        # The first goes alone, so that native libraries are not loaded while another thread is inside one.
        extract(left[0])
        yield 1
        for _ in pool.map(extract, left[1:]):
            yield 1
    finally:
        pool.shutdown(cancel_futures=True)
