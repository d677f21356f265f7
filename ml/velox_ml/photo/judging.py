"""Whether a photo shows a whole horse standing side-on."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from velox_ml.detection.horses import Box, find_horses, main_horse
from velox_ml.detection.outlines import Mask, along_edges, outline_horse
from velox_ml.detection.retakes import TOO_DARK, Retake, is_dark
from velox_ml.photo.proportions import measure_proportions
from velox_ml.photo.silhouette import Silhouette, largest_part, read_silhouette
from velox_ml.video.colour import Image

_LEAST_SIDE_PX = 100
_LEAST_HEIGHT_PX = 80
_AMPLE_SHARE = 0.6
# The rest are in heights of the back. A horse is about as long as it is tall, and half of that height is leg.
_SHORTEST_ARCH = 0.33
_SHORTEST_BODY = 0.85
_SHORTEST_LEGS = 0.35
_LONGEST_LEGS = 0.7
_WIDEST_FORELEGS = 0.55
_WIDEST_HIND_LEGS = 0.8  # a long tail counts among them
_STEEPEST_STANCE = 0.3
_LEAST_OVERHANG = 0.15
# In heights of the whole outline. A muzzle, an ear or a hoof may graze the picture's edge, and a hanging
# tail for twice as far. A cut through head, quarters or legs is wider.
_WIDEST_HOOVES = 0.1
_WIDEST_GRAZE = 0.125

_NOT_SIDE_ON = "Not side-on: stand level with the girth, square to the horse, with its legs in view."
_CUT_OFF = "Cut off: step back until there is room around its head, tail and hooves."


@dataclass(frozen=True)
class Photo:
    """An upright picture."""

    image: Image
    cut_out: Mask | None = None
    """Its opaque part, where the background has been made transparent."""


@dataclass(frozen=True)
class StandingHorse:
    outline: Mask
    faces_left: bool
    proportions: dict[str, float]


def find_standing_horse(photo: Photo) -> StandingHorse:
    """Raises `Retake`."""
    if min(photo.image.shape[:2]) < _LEAST_SIDE_PX:
        raise Retake(f"Too small: the picture is under {_LEAST_SIDE_PX} pixels a side. Use the original.")
    if is_dark(photo.image):
        raise Retake(TOO_DARK)
    if photo.cut_out is not None:
        # A cut-out in the shape of a standing horse leaves the networks nothing to find.
        with suppress(Retake):
            return judge_outline(photo.cut_out)
    if (box := main_horse(find_horses([photo.image])[0])) is None:
        raise Retake("No horse: none was found. Fill most of the picture with the whole horse, standing side-on.")
    return judge_outline(outline_horse(photo.image, _looked_at_closely(photo.image, box)))


def _looked_at_closely(image: Image, box: Box) -> Box:
    """A box is off by some pixels of the detector's, which are large beside a horse that is small in its picture."""
    if box.height > _AMPLE_SHARE * image.shape[0]:
        return box
    room = 0.25 * box.height
    left, top = max(0, int(box.left - room)), max(0, int(box.top - room))
    near = main_horse(find_horses([image[top : int(box.bottom + room) + 1, left : int(box.right + room) + 1]])[0])
    return Box(near.left + left, near.top + top, near.right + left, near.bottom + top, near.score) if near else box


def judge_outline(outline: Mask) -> StandingHorse:
    """Raises `Retake`."""
    whole = largest_part(outline)
    height_px = cv2.boundingRect(whole.view(np.uint8))[3]
    if height_px < _LEAST_HEIGHT_PX:
        raise Retake(f"Too small: the horse is under {_LEAST_HEIGHT_PX} pixels high. Come closer, or use the original.")
    horse = read_silhouette(outline)
    left, top, right, bottom = along_edges(whole)
    head, tail = (left, right) if horse and horse.mirrored else (right, left)
    if max(head, top, tail / 2) > _WIDEST_GRAZE or bottom > _WIDEST_HOOVES:
        raise Retake(_CUT_OFF)
    if horse is None:
        raise Retake(_NOT_SIDE_ON)
    proportions = measure_proportions(horse)
    _judge_stance(horse, proportions)
    return StandingHorse(whole, horse.mirrored, proportions)


def _judge_stance(horse: Silhouette, proportions: dict[str, float]) -> None:
    unit_px = horse.back_px
    if not (
        horse.elbow - horse.stifle >= _SHORTEST_ARCH * unit_px
        and proportions["body_length"] >= _SHORTEST_BODY
        and _SHORTEST_LEGS <= proportions["leg_length"] <= _LONGEST_LEGS
    ):
        raise Retake(_NOT_SIDE_ON)
    fore, hind = horse.cannons(fore=True), horse.cannons(fore=False)
    overhang_px = horse.mask.shape[1] - fore[-1]
    if max(overhang_px, len(horse.mask) - horse.ground.max() - 1.15 * unit_px) < _LEAST_OVERHANG * unit_px:
        raise Retake("Not standing up: its head is down. Have it stood up, with its head raised.")
    if (
        np.ptp(fore) > _WIDEST_FORELEGS * unit_px
        or np.ptp(hind) > _WIDEST_HIND_LEGS * unit_px
        or np.ptp(horse.ground) > _STEEPEST_STANCE * unit_px
    ):
        raise Retake("Not standing: it is moving, or its hooves are not all down. Have it stood up on level ground.")
