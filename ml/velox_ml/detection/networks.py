"""The detector and the segmenter: fetched, converted and run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from velox_ml.video.apart import NetworkConvertedApart
from velox_ml.video.backbone import WeightsUnavailable, hub_file
from velox_ml.video.runtime import Outputs

DETECTOR_REPOSITORY, SEGMENTER_REPOSITORY = "facebook/detr-resnet-50", "facebook/sam-vit-base"
# A horse worth filming is a large part of the picture, so the picture can be small.
DETECTOR_SIZE = (384, 256)
SEGMENTER_SIDE_PX = 224
SEGMENTER_MARGIN = 0.08


def model_folder(repository: str) -> Path:
    """A model's files on disk, downloaded if need be. Raises `WeightsUnavailable`."""
    hub_file(repository, "config.json")
    return Path(hub_file(repository, "model.safetensors")).parent


def _detector() -> Any:
    from velox_ml.detection.pretrained import Detector

    return Detector(model_folder(DETECTOR_REPOSITORY))


def _segmenter() -> Any:
    from velox_ml.detection.pretrained import Segmenter

    return Segmenter(model_folder(SEGMENTER_REPOSITORY), SEGMENTER_SIDE_PX, SEGMENTER_MARGIN)


class _CheckingNetwork(NetworkConvertedApart):
    """It runs on the CPU even beside a GPU, since importing torch takes longer than a whole check may."""

    def __init__(self, repository: str, recipe: str, build: Callable[[], Any], place: str, size: Sequence[int]) -> None:
        super().__init__(f"{repository}-{recipe}", build, f"{__name__}:{place}", lambda: model_folder(repository))
        self.shape = (size[1], size[0], 3)

    def __call__(self, images: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Outputs:
        return self._run_compiled(images)

    def convert(self, shape: tuple[int, ...]) -> None:
        super().convert(shape)
        # Only some walks need an outline, so a check that worked at home could otherwise fail offline at the ring.
        for other in (DETECTOR, SEGMENTER):
            if not other.is_converted(other.shape):
                with suppress(WeightsUnavailable):
                    other.compiled(other.shape)


DETECTOR = _CheckingNetwork(DETECTOR_REPOSITORY, "1", _detector, "DETECTOR", DETECTOR_SIZE)
SEGMENTER = _CheckingNetwork(
    SEGMENTER_REPOSITORY, f"{SEGMENTER_SIDE_PX}-{SEGMENTER_MARGIN}-2", _segmenter, "SEGMENTER", [SEGMENTER_SIDE_PX] * 2
)
