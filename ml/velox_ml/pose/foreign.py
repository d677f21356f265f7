"""Networks that DeepLabCut trained elsewhere, as pose models: a user's own project, or SuperAnimal-Quadruped."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from velox_ml.pose.framing import crop_size
from velox_ml.pose.model import PoseModel, PoseSettings
from velox_ml.pose.network import HEAD, PointPlacer
from velox_ml.pose.skeleton import missing_points
from velox_ml.video.backbone import hub_file

_SUPERANIMAL = ("mwmathis/DeepLabCutModelZoo-SuperAnimal-Quadruped", "superanimal_quadruped_hrnet_w32.pt")
# A top-down network was trained on boxes that the animal fills, and a walking horse is this many heights long.
_BOX_HEIGHTS = 2.2
# HRNet joins branches whose strides go up to this.
_SIDE_MULTIPLE_PX = 32


class UnusableNetwork(ValueError):
    """The message says what is wrong with the network, without naming its file."""


@dataclass(frozen=True)
class TrainedOn:
    """The horses of a network's training pictures. DeepLabCut's networks know only that size and direction."""

    height_px: float
    picture_heights: float
    faces_left: bool


def _settings(config: dict[str, Any], trained_on: TrainedOn) -> PoseSettings:
    names, network = tuple(config["metadata"]["bodyparts"]), config["model"]
    if missing := missing_points(names):
        raise UnusableNetwork(f"None of its points is named as the {', '.join(missing).replace('_', ' ')}.")
    if network["heads"][HEAD]["predictor"]["type"] != "HeatmapPredictor" or config["method"].lower() == "ctd":
        raise UnusableNetwork("Velox runs heatmap networks for one animal, such as ResNet and HRNet, and no other.")
    shown = config["data"]["inference"]
    altered = any(shown.get(step) for step in ("resize", "longest_max_size", "scale_to_unit_range"))
    if altered or not shown.get("normalize_images", True):
        raise UnusableNetwork("It expects its pictures resized, or not normalised as DeepLabCut's are by default.")
    if config["method"].lower() == "td":
        box = shown.get("top_down_crop") or {}
        crop_px = (box.get("width", 256), box.get("height", 256))
        height_px = round(crop_px[0] / _BOX_HEIGHTS)
    else:
        height_px = round(trained_on.height_px)
        width, height = (-(-side // _SIDE_MULTIPLE_PX) * _SIDE_MULTIPLE_PX for side in crop_size(height_px))
        crop_px = (width, height)
    return PoseSettings(
        names,
        height_px,
        round(trained_on.picture_heights, 2),
        backbone=str(config.get("net_type")),
        mirrors_every_pair=True,
        network=network,
        crop_px=crop_px,
        faces_left=trained_on.faces_left,
    )


def adopt_network(config: dict[str, Any], snapshot: Path, trained_on: TrainedOn) -> PoseModel:
    """`config` is the network's pytorch_config.yaml. Only tensors are read from the snapshot, so it can run no code."""
    try:
        settings = _settings(config, trained_on)
        state = torch.load(snapshot, map_location="cpu", weights_only=True)["model"]
        model = PoseModel(settings, save({name: tensor.contiguous().clone() for name, tensor in state.items()}))
        assert settings.crop_px is not None
        with torch.inference_mode():
            PointPlacer(model).eval()(torch.zeros(1, 3, *settings.crop_px[::-1]))
    except UnusableNetwork:
        raise
    except (
        AttributeError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
        pickle.UnpicklingError,
    ) as error:
        raise UnusableNetwork("It is damaged, or does not fit the pytorch_config.yaml beside it.") from error
    return model


def superanimal_config() -> dict[str, Any]:
    from deeplabcut.pose_estimation_pytorch.config.pose import PoseConfig

    config = PoseConfig.build_for_superanimal_inference(
        "superanimal_quadruped", model_name="hrnet_w32", detector_name="ssdlite", max_individuals=1, device="cpu"
    )
    return dict(config.model_dump(mode="json", exclude_none=True))


def superanimal() -> PoseModel:
    """Ye et al. (2024). Its weights are for non-commercial use only. Raises `WeightsUnavailable`."""
    snapshot = Path(hub_file(*_SUPERANIMAL))
    return adopt_network(superanimal_config(), snapshot, TrainedOn(0, 2.5, faces_left=False))
