"""From a video, a photo or a scan to its views; a bare decode; and stock DeepLabCut. Networks are loaded beforehand."""

from pathlib import Path

from benchmarks import walk_speed
from benchmarks.table.stopwatch import timed
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.readers.media import read_scan
from velox_assets.readers.pictures import read_photo
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.storage.pose import load_pose_model, tracker_in_use
from velox_ml.cardio.extraction import extract_scan
from velox_ml.photo.extraction import extract_photo


def walk(film: str, demo: str) -> None:
    tracker = tracker_in_use(Home(load_settings(demo=True, home=Path(demo))))
    walk_speed.whole_path(tracker, Path(film, "parts/Hip 1.mp4"))
    timed(lambda: walk_speed.whole_path(tracker, Path(film, "video/Hip 1.mp4")))


def decode(film: str) -> None:
    timed(lambda: all(image.size for image in walk_speed.decoded(Path(film, "video/Hip 1.mp4"), (288, 162))))


def in_deeplabcut(film: str, demo: str, work: str) -> None:
    home = Home(load_settings(demo=True, home=Path(demo)))
    model, clip = load_pose_model(home, tracker_in_use(home).name), Path(film, "joined.mp4")
    Path(work).mkdir()
    reference = read_keypoints(clip.with_suffix(".csv").read_bytes())
    stock = walk_speed.StockPath(model, clip, reference, Path(film, "parts/Hip 1.mp4"), Path(work))

    def whole_path() -> None:
        stock.shrink()
        stock.analyse(autocast=False)

    whole_path()
    timed(whole_path)


def photos_and_scans(folder: str) -> None:
    load_settings()

    def extract(photos: list[Path]) -> None:
        for photo in photos:
            extract_photo(read_photo(photo))
            extract_scan(read_scan(scan := photo.with_suffix(".dcm"), scan.name, None))

    photos = sorted(Path(folder).glob("*.png"))
    extract(photos[:1])
    timed(lambda: extract(photos))
