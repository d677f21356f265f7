"""Each lot's picture and video. A video is made once, and kept in the store beside its walk."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from velox_assets.progress import progress, say
from velox_assets.reports.sale_cards import LotMedia, SaleReport
from velox_assets.reports.sale_folder import ReportFolder
from velox_assets.storage.home import Home
from velox_assets.storage.media import KEYPOINT_VIDEO, KEYPOINTS
from velox_assets.storage.sale_day import takes_by_hip
from velox_assets.storage.store import original_key
from velox_assets.storage.takes import PICTURE

_OVERLAY = "overlay.mp4"
_PLAIN_S, _PLAIN_FPS, _PLAIN_PX = 20, 15, 640
_MOST_WORKERS = 4


def place_media(home: Home, report: SaleReport, folder: ReportFolder, videos: int) -> dict[str, LotMedia]:
    """By hip. Videos are made for the buyer's own lots and the best `videos`; any made before are used too."""
    takes = takes_by_hip(home.db, report.sale, report.as_of)
    walks = {card.hip: walk for card in report.cards if (walk := _best_walk(takes.get(card.hip, [])))}
    wanted = {*list(walks)[:videos], *report.marked}
    due = {_video_key(walk): walk for hip, walk in walks.items() if hip in wanted}
    due = {key: walk for key, walk in due.items() if not home.store.exists(key)}
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS))
    try:
        made = pool.map(lambda walk: _make_video(home, walk), due.values())
        for problem in filter(None, progress(made, "Making videos", total=len(due), unit="video")):
            say(problem)
    finally:
        pool.shutdown(cancel_futures=True)

    def placed(key: str | None) -> str | None:
        return folder.add_media(key, home.store.local_path(key)) if key and home.store.exists(key) else None

    media = {}
    for hip in (card.hip for card in report.cards if card.hip in takes):
        walk = walks.get(hip)
        media[hip] = LotMedia(
            placed(_picture_key(takes[hip])), placed(walk and _video_key(walk)), bool(walk and walk.usable)
        )
    return media


def _best_walk(takes: Sequence[Any]) -> Any:
    walks = [take for take in takes if take.medium == "walk" and (take.usable or take.video_sha256)]
    return min(walks, key=lambda walk: (not walk.usable, not walk.video_sha256, bool(walk.retake)), default=None)


def _picture_key(takes: Sequence[Any]) -> str | None:
    order: Mapping[str, int] = {"photo": 0, "walk": 1}
    shown = [take for take in takes if take.medium in order and (take.usable or take.picture)]
    best = min(shown, key=lambda take: (not take.usable, bool(take.retake), order[take.medium]), default=None)
    return best and (f"{best.key}/{PICTURE}" if best.usable else best.picture)


def _video_key(walk: Any) -> str:
    if not walk.usable:
        return f"previews/{walk.take_id}.mp4"
    return f"{walk.key}/{_OVERLAY if walk.video_sha256 else KEYPOINT_VIDEO}"


def _make_video(home: Home, walk: Any) -> str | None:
    """Gives the reason, if it cannot be made."""
    from velox_assets.readers.keypoints import read_keypoints
    from velox_assets.reports.gait_overlay import overlay_of_clip
    from velox_ml.video.container import UnreadableVideo
    from velox_ml.video.features import UnusableWalk

    try:
        if walk.usable:
            points = original_key(walk.keypoints_sha256) if walk.keypoints_sha256 else f"{walk.key}/{KEYPOINTS}"
            # Points that were tracked across a cut may not stand alone. The skeleton that was measured always does.
            video = home.store.read(f"{walk.key}/{KEYPOINT_VIDEO}")
            with suppress(UnusableWalk):
                source = home.store.local_path(original_key(walk.video_sha256))
                video = overlay_of_clip(source, read_keypoints(home.store.read(points)), walk.stated_fps)
        else:
            video = _plain_video(home, walk)
    except (UnreadableVideo, FileNotFoundError) as error:
        return f"Hip {walk.hip} has no video in the report: {error}"
    home.store.write(_video_key(walk), video)
    return None


def _plain_video(home: Home, walk: Any) -> bytes:
    """The middle of the clip, small, and without its sound or the place where it was filmed."""
    from velox_ml.video.clips import open_video
    from velox_ml.video.encoding import encode_clip

    with open_video(home.store.local_path(original_key(walk.video_sha256)), walk.stated_fps) as video:
        numbers = video.at_rate(_PLAIN_FPS)
        numbers = numbers[abs(video.times_s[numbers] - video.times_s[-1] / 2) <= _PLAIN_S / 2]
        span_s = video.times_s[numbers[-1]] - video.times_s[numbers[0]]
        pictures = (frame.picture(_PLAIN_PX) for frame in video.frames(numbers))
        even = (picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2].copy() for picture in pictures)
        return encode_clip(even, (len(numbers) - 1) / span_s if span_s else _PLAIN_FPS, preset="veryfast")
