"""Photos: JPEG, PNG, HEIC and WebP. Of their tags, only the orientation and the date are read."""

import datetime as dt
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from velox_ml.photo.judging import Photo
from velox_ml.video.dates import tagged_date
from velox_ml.video.unreadable import UnreadableMedia, refusing_damage

MAX_PICTURE_BYTES = 200_000_000
MAX_PICTURE_PIXELS = 110_000_000
# A horse that takes a quarter of the picture's width still fills its crop.
_WORKING_PX = 2000
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP")
_MOST_HEIF_BOXES = 20
_BEHIND_CUT_OUTS = (190, 190, 190)
_DAMAGED = "It is not a JPEG, PNG, HEIC or WebP picture, or it is cut off or damaged. Copy it from the camera again."
_TOO_LARGE = (
    f"It is over {MAX_PICTURE_PIXELS // 10**6} megapixels or {MAX_PICTURE_BYTES // 10**6} MB. Export a smaller JPEG."
)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow warns of large pictures and of odd tags, quoting them. `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True)
class PictureFacts:
    shorter_side_px: int
    taken: dt.date | None


def _heif_is_cut_off(path: Path) -> bool:
    """libheif fills missing tiles with green and says nothing, so the box that holds them is measured."""
    size, end = path.stat().st_size, 0
    with path.open("rb") as stream:
        for _ in range(_MOST_HEIF_BOXES):
            stream.seek(end)
            head = stream.read(16)
            stated = int.from_bytes(head[:4])
            end += int.from_bytes(head[8:]) if stated == 1 else stated
            if head[4:8] == b"mdat" or end >= size:
                break
    return end > size


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if path.stat().st_size > MAX_PICTURE_BYTES:
        raise UnreadableMedia(_TOO_LARGE)
    with (
        refusing_damage(UnreadableMedia(_DAMAGED), OSError, ValueError, SyntaxError, EOFError, RuntimeError),
        refusing_damage(UnreadableMedia(_TOO_LARGE), Image.DecompressionBombError),
        Image.open(path, formats=_FORMATS) as picture,
    ):
        if picture.width * picture.height > MAX_PICTURE_PIXELS:
            raise UnreadableMedia(_TOO_LARGE)
        if picture.format == "HEIF" and _heif_is_cut_off(path):
            raise UnreadableMedia("It is cut off. Copy it from the camera again.")
        yield picture


def _tag(picture: Image.Image, tag: int, within: int | None = None) -> object:
    """Editors leave damaged tags on whole pictures, and Pillow raises a dozen unrelated kinds for them."""
    with suppress(Exception):
        tags = picture.getexif()
        return (tags.get_ifd(within) if within else tags).get(tag)
    return None


def _upright(picture: Image.Image, orientation: object) -> Image.Image:
    """Pillow rewrites every tag of a picture that it turns, and fails on an odd one, so it is shown no other."""
    bare = picture.copy()
    bare.info = {}
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(bare, in_place=True)
    return bare


def probe_picture(path: Path) -> PictureFacts:
    """Check that a picture is whole and within the limits."""
    with _opened(path) as picture:
        shorter_side_px = min(picture.size)
        picture.draft(None, (1, 1))
        picture.load()
        stamp = _tag(picture, ExifTags.Base.DateTimeOriginal, ExifTags.IFD.Exif)
        return PictureFacts(shorter_side_px, tagged_date(stamp))


def read_photo(path: Path) -> Photo:
    """The picture upright, in 8-bit RGB, and no larger than is of use."""
    with _opened(path) as stored:
        zoom = min(1, _WORKING_PX / max(stored.size))
        stored.draft(None, (max(1, int(stored.width * zoom)), max(1, int(stored.height * zoom))))
        picture = stored.point(lambda level: level / 256) if stored.mode.startswith("I") else stored
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture if picture.mode == mode else picture.convert(mode)
        picture.thumbnail((_WORKING_PX, _WORKING_PX))
        picture = _upright(picture, _tag(stored, ExifTags.Base.Orientation))
        if mode == "RGB":
            return Photo(np.array(picture))
        backed = Image.new("RGB", picture.size, _BEHIND_CUT_OUTS)
        backed.paste(picture, mask=picture)
        opaque = np.asarray(picture.getchannel("A")) >= 128
        return Photo(np.array(backed), None if opaque.all() else opaque)
