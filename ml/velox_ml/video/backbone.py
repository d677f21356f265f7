"""Pretrained timm backbones, and the embedding of images by one of them."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from safetensors.torch import load_file

from velox_ml.video.clips import Image
from velox_ml.video.features import GRID

EMBEDDING_BACKBONE = "mobilenetv3_small_100.lamb_in1k"
INPUT_SIZE = (128, 96)
# The stages up to stride 16. Later ones know what an object is, at the cost of where its parts
# are, and every image here shows the same object.
_STAGES = 4
_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1) * 255
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1) * 255


class WeightsUnavailable(ValueError):
    """A backbone is neither on disk nor reachable."""


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def pretrained_weights(name: str) -> dict[str, torch.Tensor]:
    """A timm model's weights. The hub is asked only when they are not yet in its local cache."""
    repository, file = f"timm/{name}", "model.safetensors"
    cached = try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return load_file(cached)
    try:
        return load_file(hf_hub_download(repository, file))
    except OSError as error:
        raise WeightsUnavailable(
            f"The weights of {repository} could not be downloaded from the Hugging Face hub. "
            "Connect to the internet and run the command again; they are needed only once."
        ) from error


def as_network_input(images: Image) -> torch.Tensor:
    """RGB bytes, channels last, as the standardised tensor that ImageNet backbones expect."""
    return (torch.from_numpy(images).movedim(-1, -3) - _IMAGENET_MEAN) / _IMAGENET_STD


@cache
def embedding_network() -> torch.nn.Module:
    model = timm.create_model(EMBEDDING_BACKBONE)
    model.load_state_dict(pretrained_weights(EMBEDDING_BACKBONE))
    network = torch.nn.Sequential(model.conv_stem, model.bn1, model.blocks[:_STAGES], torch.nn.AdaptiveAvgPool2d(GRID))
    return network.eval().to(best_device(), memory_format=torch.channels_last)


def embed_images(images: Sequence[Image]) -> NDArray[np.float32]:
    """Pretrained features of each RGB image on a coarse grid: (image, channel, row, column)."""
    batch = np.array([cv2.resize(image, INPUT_SIZE, interpolation=cv2.INTER_AREA) for image in images], np.uint8)
    with torch.inference_mode():
        features = embedding_network()(as_network_input(batch).to(best_device()))
    return np.ascontiguousarray(features.cpu().numpy())
