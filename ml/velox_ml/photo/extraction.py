"""From a photo to what the models see of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.photo.features import CROP_SIZE, PROPORTIONS
from velox_ml.photo.judging import Photo, StandingHorse, find_standing_horse
from velox_ml.video.backbone import embed_images
from velox_ml.video.colour import Image
from velox_ml.video.frames import Frame

_FILLED = 0.92


@dataclass(frozen=True)
class PhotoViews:
    crop: Image
    embeddings: dict[str, NDArray[np.float32]]
    proportions: dict[str, float]


def crop_to_horse(image: Image, horse: StandingHorse) -> Image:
    """The horse in the middle, facing right, as large as fits without stretching."""
    left, top, width, height = cv2.boundingRect(horse.outline.view(np.uint8))
    zoom = _FILLED * min(CROP_SIZE[0] / width, CROP_SIZE[1] / height)
    scale = np.array([-zoom if horse.faces_left else zoom, zoom])
    shift = (np.array(CROP_SIZE) - 1) / 2 - scale * (left + (width - 1) / 2, top + (height - 1) / 2)
    return Frame.of_still(image).warp(np.column_stack([np.diag(scale), shift]), CROP_SIZE)


def extract_photo(photo: Photo) -> PhotoViews:
    """Raises `Retake`."""
    horse = find_standing_horse(photo)
    crop = crop_to_horse(photo.image, horse)
    proportions = np.array([horse.proportions[name] for name in PROPORTIONS], np.float32)
    return PhotoViews(crop, {"photo": embed_images([crop]).ravel(), "proportions": proportions}, horse.proportions)
