"""From a scan to what the models see of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.cardio.cine import Cine
from velox_ml.cardio.features import LAYOUT_GRID
from velox_ml.cardio.judging import find_beating_heart
from velox_ml.video.backbone import embed_images, mean_and_spread
from velox_ml.video.colour import Image
from velox_ml.video.encoding import encode_clip
from velox_ml.video.features import SCENE

_PHASES = 6
# Puts the layout on the scale of the embedding beside it, so that k-means weighs both.
_LAYOUT_WEIGHT = 4


@dataclass(frozen=True)
class ScanViews:
    picture: Image
    """The sector when it holds the most blood."""
    sector_mp4: bytes
    embeddings: dict[str, NDArray[np.float32]]
    measures: dict[str, float]


def extract_scan(cine: Cine) -> ScanViews:
    """Raises `Retake`."""
    heart = find_beating_heart(cine)
    times_s, brightness = heart.times_s, heart.sector.mean(axis=(1, 2))
    # The beat that starts when the chambers are fullest, which is when the sector is darkest.
    start = int(brightness[times_s <= times_s[-1] - heart.beat_s].argmin())
    phases_s = times_s[start] + heart.beat_s * np.arange(_PHASES) / _PHASES
    beat = heart.sector[np.abs(times_s - phases_s[:, None]).argmin(axis=1)]
    # Gain is the operator's choice, and says nothing of the heart.
    gain = 230 / max(1.0, float(np.quantile(beat[:, ::2, ::2], 0.995)))
    beat = np.minimum(beat * np.float32(gain), 255).astype(np.uint8)
    features = embed_images([_in_rgb(grey) for grey in beat])
    layout = cv2.resize(beat.mean(axis=0) / 255, LAYOUT_GRID[::-1], interpolation=cv2.INTER_AREA)
    embeddings = {
        "cardio_video": mean_and_spread(features),
        SCENE: np.concatenate([features.mean(axis=(0, 2, 3)), _LAYOUT_WEIGHT * layout.ravel()]).astype(np.float32),
    }
    span_s = float(np.ptp(times_s))
    return ScanViews(
        _in_rgb(beat[0]),
        encode_clip(map(_in_rgb, heart.sector), (len(times_s) - 1) / span_s),
        embeddings,
        {"heart_rate_bpm": 60 / heart.beat_s, "beats": span_s / heart.beat_s},
    )


def _in_rgb(grey: NDArray[np.uint8]) -> Image:
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
