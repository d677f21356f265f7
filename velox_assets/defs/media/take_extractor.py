"""Takes photos and scans from their original files to their derived ones, on every core."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from velox_assets.defs.media.blame import blaming
from velox_assets.readers.media import UnreadableMedia, read_scan
from velox_assets.readers.pictures import read_photo
from velox_assets.storage.home import Home
from velox_assets.storage.store import original_key
from velox_assets.storage.takes import PICTURE, SECTOR_VIDEO, TakeWork, is_processed, save_take, save_unusable_take
from velox_ml.cardio.extraction import extract_scan
from velox_ml.detection.retakes import Retake
from velox_ml.photo.extraction import extract_photo
from velox_ml.video.encoding import encode_jpeg
from velox_ml.video.runtime import usable_cores

# Each worker holds one decoded file, so this bounds memory.
_MAX_WORKERS = 4


def _extract(home: Home, work: TakeWork) -> None:
    original = home.store.local_path(original_key(work.sha256))
    try:
        if work.medium == "photo":
            photo = extract_photo(read_photo(original))
            save_take(home, work, {PICTURE: encode_jpeg(photo.crop)}, photo.embeddings, photo.proportions)
        else:
            scan = extract_scan(read_scan(original, work.file, work.stated_fps))
            files = {PICTURE: encode_jpeg(scan.picture), SECTOR_VIDEO: scan.sector_mp4}
            save_take(home, work, files, scan.embeddings, scan.measures)
    except (UnreadableMedia, Retake) as error:
        save_unusable_take(home, work, str(error))


def extract_takes(home: Home, due: Sequence[TakeWork]) -> Iterator[int]:
    """Store what is not yet stored, yielding the number of takes dealt with as it goes."""
    stored = home.store.each(lambda work: is_processed(home, work), due)
    left = {work.key: work for work, done in zip(due, stored, strict=True) if not done}.values()
    yield len(due) - len(left)

    def extract(work: TakeWork) -> None:
        with blaming(home, work.take_id):
            _extract(home, work)

    pool = ThreadPoolExecutor(min(_MAX_WORKERS, usable_cores()))
    try:
        for _ in pool.map(extract, left):
            yield 1
    finally:
        pool.shutdown(cancel_futures=True)
