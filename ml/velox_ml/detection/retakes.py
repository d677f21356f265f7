"""What walks, photos and scans share in being judged."""

import cv2
import numpy as np

from velox_ml.video.colour import Image

# Levels of 255. A camera exposes a scene so that its light parts reach about 200; under 80 is three stops less.
_DIMMEST_HIGHLIGHTS = 80
TOO_DARK = "Too dark: take the horse into better light, with the sun behind the camera."


class Retake(ValueError):
    """It must be taken again. The message starts with the fault, and goes on to the cure."""


def is_dark(image: Image) -> bool:
    """Whether all but a few lamps or captions are in gloom."""
    grey = cv2.cvtColor(cv2.resize(image, (96, 64), interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    return bool(np.quantile(grey, 0.95) < _DIMMEST_HIGHLIGHTS)
