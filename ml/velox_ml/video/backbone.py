"""Pretrained timm backbones, and the embedding of images by one of them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from velox_ml.video.apart import NetworkConvertedApart
from velox_ml.video.colour import Image
from velox_ml.video.features import GRID

EMBEDDING_BACKBONE = "mobilenetv3_small_100.lamb_in1k"
INPUT_SIZE = (128, 96)
# The stages up to stride 16. Later ones know what an object is, at the cost of where its parts
# are, and every image here shows the same object.
_STAGES = 4


class WeightsUnavailable(ValueError):
    """A network's weights are neither on disk nor reachable."""


def hub_file(repository: str, file: str) -> str:
    """The path of a file of the Hugging Face hub, which is asked only when the file is not yet in its cache."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return cached
    try:
        return huggingface_hub.hf_hub_download(repository, file)
    except Exception as error:  # a download that breaks off raises the HTTP library's own kinds, and no OSError
        raise WeightsUnavailable(
            f"The weights of {repository} could not be downloaded from the Hugging Face hub. "
            "Connect to the internet, run `velox prepare` once, and try again."
        ) from error


def backbone_file(name: str) -> str:
    return hub_file(f"timm/{name}", "model.safetensors")


def pretrained_weights(name: str) -> dict[str, Any]:
    """A timm model's tensors."""
    from safetensors.torch import load_file

    return load_file(backbone_file(name))


def embedding_module() -> Any:
    import timm
    from torch import nn

    model = timm.create_model(EMBEDDING_BACKBONE)
    model.load_state_dict(pretrained_weights(EMBEDDING_BACKBONE))
    return nn.Sequential(model.conv_stem, model.bn1, model.blocks[:_STAGES], nn.AdaptiveAvgPool2d(GRID))


EMBEDDING_NETWORK = NetworkConvertedApart(
    f"{EMBEDDING_BACKBONE} {_STAGES} {GRID}",
    embedding_module,
    f"{__name__}:EMBEDDING_NETWORK",
    lambda: backbone_file(EMBEDDING_BACKBONE),
)


def embed_images(images: Sequence[Image]) -> NDArray[np.float32]:
    """Pretrained features of each RGB image on a coarse grid: (image, channel, row, column)."""
    resized = [np.asarray(cv2.resize(image, INPUT_SIZE, interpolation=cv2.INTER_AREA), np.uint8) for image in images]
    return np.ascontiguousarray(EMBEDDING_NETWORK(resized)[0])


def mean_and_spread(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """What stays and what moves, over the embedded phases of a stride or a heartbeat."""
    return np.concatenate([features.mean(axis=0).ravel(), features.std(axis=0).ravel()])
