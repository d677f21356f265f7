"""Media files on disk: which there are, whose they are, and what each really holds."""

import datetime as dt
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

import numpy as np

from velox_assets.progress import say
from velox_assets.readers.keypoints import KEYPOINT_SUFFIXES, read_keypoint_file
from velox_assets.readers.media_kinds import NOUNS
from velox_assets.readers.media_names import DICOM_SUFFIXES, PICTURE_SUFFIXES, VIDEO_SUFFIXES
from velox_assets.readers.pictures import probe_picture
from velox_ml.cardio.cine import Cine, cine_of
from velox_ml.cardio.sector import looks_like_ultrasound
from velox_ml.video.clips import open_video, probe_video
from velox_ml.video.container import UnreadableVideo
from velox_ml.video.unreadable import UnreadableMedia

Form = Literal["video", "keypoints", "picture", "dicom"]

_FORMS = {"walk": ("video", "keypoints"), "photo": ("picture",), "cardio": ("video", "dicom")}
_FORM_NAMES = {"video": "video", "keypoints": "table", "picture": "picture", "dicom": "DICOM file"}
_SUFFIXES: dict[Form, tuple[str, ...]] = {
    "video": VIDEO_SUFFIXES,
    "keypoints": KEYPOINT_SUFFIXES,
    "picture": PICTURE_SUFFIXES,
    "dicom": DICOM_SUFFIXES,
}
_GLANCE_PX = 192
_ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz", ".xz")
# What operating systems, phones, scanners, DeepLabCut and a sale's report leave beside media.
BY_PRODUCT = re.compile(
    r"^\.|^(thumbs\.db|desktop\.ini|__macosx|dicomdir|plot-poses|labeled-data)$|\.(aae|xmp|thm)$"
    r"|^(\$recycle\.bin|system volume information)$"
    r"|shuffle\d.*(\.pickle|_labeled\.mp4)$|^velox-[0-9a-f]{20}\.(jpg|mp4)$",
    re.I,
)


@dataclass(frozen=True)
class FoundFile:
    path: Path
    folders: tuple[str, ...]
    """From the folder that the user named, or the file's own, down to the file."""


@dataclass(frozen=True)
class MediaFacts:
    """A row of landing.media, less its file."""

    is_video: bool
    frames: int
    fps: float | None = None
    tagged: dt.date | None = None
    placed_share: float | None = None
    top_likelihood: float | None = None
    medium: str = "walk"
    shorter_side_px: int | None = None


def _files_under(top: Path) -> Iterator[Path]:
    """`rglob` passes in silence over a linked folder, and over one that it may not read."""

    def left_out(error: OSError) -> None:
        say(f"{error.filename} cannot be read ({error.strerror}), so its files are left out. Check its permissions.")

    for place, folders, files in os.walk(top, onerror=left_out, followlinks=True):
        here = Path(place)
        # A link that leads back up would be followed for ever.
        passed = [folder.resolve() for folder in (here, *here.parents) if folder.is_relative_to(top)]
        folders[:] = [
            name
            for name in folders
            if not (BY_PRODUCT.search(name) or any(past.is_relative_to((here / name).resolve()) for past in passed))
        ]
        yield from (here / name for name in files if not BY_PRODUCT.search(name) and (here / name).is_file())


def find_files(paths: Sequence[Path]) -> Iterator[FoundFile]:
    for given in paths:
        if not given.is_dir():
            yield FoundFile(given, (given.resolve().parent.name,))
            continue
        top = given.resolve().name
        for path in sorted(_files_under(given)):
            yield FoundFile(path, (top, *path.relative_to(given).parts[:-1]))


def form_of(content: Path, name: str) -> Form | None:
    """By its name, except that scanners often give DICOM files no suffix."""
    suffix = PurePath(name).suffix.lower()
    if form := next((form for form, suffixes in _SUFFIXES.items() if suffix in suffixes), None):
        return form
    try:
        with content.open("rb") as stream:
            return "dicom" if stream.read(132)[128:] == b"DICM" else None
    except OSError:
        return None


def guess_medium(path: Path) -> str:
    """Pictures are photos, and DICOM files and videos of an ultrasound screen are scans. All else is a walk."""
    form = form_of(path, path.name)
    if form == "video":
        with suppress(UnreadableVideo, OSError), open_video(path) as video:
            keys = video.key_frames
            # The middle is past any title. A key frame near it costs one decode, and any other frame many.
            middle = len(video.times_s) // 2
            nearest = keys[np.abs(keys - middle).argmin()] if len(keys) else middle
            number = nearest if abs(nearest - middle) <= middle // 2 else middle
            if any(looks_like_ultrasound(frame.picture(_GLANCE_PX)) for frame in video.frames([number])):
                return "cardio"
    return {"picture": "photo", "dicom": "cardio"}.get(form or "", "walk")


def require_form(content: Path, name: str, medium: str) -> Form:
    """The form of a file that is not empty, and could be of the medium."""
    form = form_of(content, name)
    if PurePath(name).suffix.lower() in _ARCHIVE_SUFFIXES:
        raise UnreadableMedia("It is an archive. Unpack it, and give the folder.")
    if form is None:
        raise UnreadableMedia(
            "It is not a walk, a photo or a scan. Give a video (such as .mp4 or .mov), DeepLabCut's .csv or .h5 "
            "for one, a picture (.jpg, .png or .heic) or a DICOM file."
        )
    if form not in _FORMS[medium]:
        raise UnreadableMedia(
            f"It is a {_FORM_NAMES[form]}, not a {NOUNS[medium]}. Leave out --kind to have each file taken as it is."
        )
    if not content.stat().st_size:
        raise UnreadableMedia("It is empty. Copy it again.")
    return form


def inspect_media(content: Path, name: str, medium: str = "walk", fps: float | None = None) -> MediaFacts:
    """Check that a stored file is whole, and is what its name and its medium promise."""
    form = require_form(content, name, medium)
    if form == "picture":
        picture = probe_picture(content)
        return MediaFacts(False, 1, tagged=picture.taken, medium=medium, shorter_side_px=picture.shorter_side_px)
    if form == "keypoints":
        points = read_keypoint_file(content)
        placed_share, top_likelihood = float(np.isfinite(points.xy).mean()), float(points.likelihood.max())
        return MediaFacts(False, len(points.frames), placed_share=placed_share, top_likelihood=top_likelihood)
    if form == "dicom":
        from velox_assets.readers.dicom import probe_dicom

        video = probe_dicom(content, fps)
    else:
        with content.open("rb") as stream:
            video = probe_video(stream)
    return MediaFacts(True, video.frames, video.fps, video.taken, medium=medium)


def read_scan(content: Path, name: str, fps: float | None) -> Cine:
    if form_of(content, name) == "dicom":
        from velox_assets.readers.dicom import read_dicom

        return read_dicom(content, fps)
    with open_video(content, fps) as video:
        return cine_of(video)
