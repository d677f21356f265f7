"""DeepLabCut's heatmap network, on a backbone light enough to train on a laptop."""

import contextlib
import copy
import io
from typing import Any

import timm
import torch
from safetensors.torch import load
from torch import nn

from velox_ml.pose.model import PoseModel, PoseSettings
from velox_ml.video.backbone import pretrained_weights

# DeepLabCut prints as it loads, and standard output is kept for data.
with contextlib.redirect_stdout(io.StringIO()):
    from deeplabcut.pose_estimation_pytorch import models as dlc

HEAD = "bodypart"
_CHANNELS = 64


@dlc.BACKBONES.register_module
class MobileNetPyramid(dlc.backbones.BaseBackbone):
    """MobileNetV3's stages merged at stride 8.

    The deep stages see enough of the horse to tell a near leg from a far one; the shallow one
    keeps the hoof's exact place.
    """

    def __init__(self, model_name: str, pretrained: bool, **options: Any) -> None:
        super().__init__(stride=8, freeze_bn_weights=False, freeze_bn_stats=False)
        model = timm.create_model(model_name)
        if pretrained:
            model.load_state_dict(pretrained_weights(model_name))
        blocks = model.blocks
        self.stages = nn.ModuleList([nn.Sequential(model.conv_stem, model.bn1, blocks[:3]), blocks[3:5], blocks[5]])
        self.laterals = nn.ModuleList(nn.Conv2d(width, _CHANNELS, 1) for width in (40, 112, 160))
        self.merge = nn.Sequential(
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, bias=False), nn.BatchNorm2d(_CHANNELS), nn.ReLU()
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = []
        x = x.contiguous(memory_format=torch.channels_last)
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            x = stage(x)
            levels.append(lateral(x))
        merged = levels.pop()
        for level in reversed(levels):
            doubled = nn.functional.interpolate(merged, scale_factor=2, mode="bilinear")
            merged = level + doubled[..., : level.shape[-2], : level.shape[-1]]
        return self.merge(merged)


def describe_network(settings: PoseSettings) -> dict[str, Any]:
    """The `model` section of a DeepLabCut configuration."""
    if settings.network is not None:
        return copy.deepcopy(settings.network)
    points = len(settings.names)
    radius_px = round(settings.height_px / 9)

    def upsampling(channels: int) -> dict[str, Any]:
        return {"channels": [_CHANNELS, channels], "kernel_size": [3], "strides": [2]}

    head = {
        "type": "HeatmapHead",
        "weight_init": "normal",
        "predictor": {
            "type": "HeatmapPredictor",
            "apply_sigmoid": False,
            "clip_scores": True,
            "locref_std": radius_px,
        },
        "target_generator": {
            "type": "HeatmapGaussianGenerator",
            "num_heatmaps": points,
            "pos_dist_thresh": radius_px,
            "locref_std": radius_px,
        },
        "criterion": {
            "heatmap": {"type": "WeightedMSECriterion", "weight": 1.0},
            "locref": {"type": "WeightedHuberCriterion", "weight": 0.05},
        },
        "heatmap_config": upsampling(points),
        "locref_config": upsampling(2 * points),
    }
    backbone = {"type": MobileNetPyramid.__name__, "model_name": settings.backbone}
    return {"backbone": backbone, "backbone_output_channels": _CHANNELS, "heads": {HEAD: head}}


def build_network(settings: PoseSettings, pretrained: bool) -> Any:
    return dlc.PoseModel.build(describe_network(settings), pretrained_backbone=pretrained)


class PointPlacer(nn.Module):
    """A model's network with DeepLabCut's reading of its heatmaps: images to (image, point, x y likelihood)."""

    def __init__(self, model: PoseModel) -> None:
        super().__init__()
        self.network = build_network(model.settings, pretrained=False)
        self.network.load_state_dict(load(model.weights))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network.get_predictions(self.network(images))[HEAD]["poses"][:, 0]
