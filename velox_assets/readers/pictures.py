"""Photos: JPEG, PNG, HEIC and WebP. Of their tags, only the orientation and the date are read."""

import datetime as dt
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from velox_assets.readers.media_kinds import UnreadableMedia
from velox_ml.photo.judging import Photo

MAX_PICTURE_BYTES = 200_000_000
MAX_PICTURE_PIXELS = 110_000_000
# A horse that takes a quarter of the picture's width still fills its crop.
_WORKING_PX = 2000
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP")
_MOST_HEIF_BOXES = 20
_BEHIND_CUT_OUTS = (190, 190, 190)
_TOO_LARGE = (
    f"It is over {MAX_PICTURE_PIXELS // 10**6} megapixels or {MAX_PICTURE_BYTES // 10**6} MB. Export a smaller JPEG."
)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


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
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise UnreadableMedia(_TOO_LARGE)
        # Pillow warns of large pictures and of odd tags, quoting them.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PICTURE_PIXELS:
                raise UnreadableMedia(_TOO_LARGE)
            if picture.format == "HEIF" and _heif_is_cut_off(path):
                raise UnreadableMedia("It is cut off. Copy it from the camera again.")
            yield picture
    except UnreadableMedia:
        raise
    except Image.DecompressionBombError:
        raise UnreadableMedia(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise UnreadableMedia(
            "It is not a JPEG, PNG, HEIC or WebP picture, or it is cut off or damaged. Copy it from the camera again."
        ) from None


def _date_taken(picture: Image.Image) -> dt.date | None:
    stamp = picture.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        taken = dt.date.fromisoformat(str(stamp)[:10].replace(":", "-"))
    except ValueError:
        return None
    return taken if taken.year > 1980 else None  # an unset clock reads 1970 or 1980


def probe_picture(path: Path) -> PictureFacts:
    """Check that a picture is whole and within the limits."""
    with _opened(path) as picture:
        shorter_side_px = min(picture.size)
        picture.draft(None, (1, 1))
        picture.load()
        return PictureFacts(shorter_side_px, _date_taken(picture))


def read_photo(path: Path) -> Photo:
    """The picture upright, in 8-bit RGB, and no larger than is of use."""
    with _opened(path) as stored:
        zoom = min(1, _WORKING_PX / max(stored.size))
        stored.draft(None, (max(1, int(stored.width * zoom)), max(1, int(stored.height * zoom))))
        picture = stored.point(lambda level: level / 256) if stored.mode.startswith("I") else stored
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture if picture.mode == mode else picture.convert(mode)
        picture.thumbnail((_WORKING_PX, _WORKING_PX))
        picture = ImageOps.exif_transpose(picture)
        if mode == "RGB":
            return Photo(np.array(picture))
        backed = Image.new("RGB", picture.size, _BEHIND_CUT_OUTS)
        backed.paste(picture, mask=picture)
        opaque = np.asarray(picture.getchannel("A")) >= 128
        return Photo(np.array(backed), None if opaque.all() else opaque)
