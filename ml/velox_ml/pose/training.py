"""Training through DeepLabCut's runner, targets and losses, with no project folder or window."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors.torch import save

from velox_ml.pose.examples import MAX_HEIGHT_PX, MIN_LABEL_LIKELIHOOD, Example
from velox_ml.pose.framing import crop_size, move_points, warp
from velox_ml.pose.model import PoseModel, PoseSettings, TrainingBudget
from velox_ml.pose.network import build_network
from velox_ml.video.backbone import as_network_input, best_device

BATCH_SIZE = 8
_LEARNING_RATE = 3e-3
# DeepLabCut's flags for a point: leave it out of the loss, teach that it is absent, or teach it.
_UNKNOWN, _ABSENT, _VISIBLE = -1, 0, 2
# A few horses face the wrong way and have no points, so the network's confidence tells direction.
_WRONG_WAY_SHARE = 0.04


def _augmented(example: Example, height_px: int, rng: np.random.Generator) -> dict[str, Any]:
    size = np.array(crop_size(height_px))
    middle = np.array(example.image.shape[1::-1]) / 2
    zoom = height_px / MAX_HEIGHT_PX * np.exp(np.clip(rng.normal(0, 0.13), -0.35, 0.35))
    matrix = np.asarray(cv2.getRotationMatrix2D(middle.tolist(), rng.normal(0, 3), zoom), dtype=float)
    matrix[:, 2] += size / 2 - middle + rng.uniform(-0.2, 0.2, 2) * height_px
    image = warp(example.image, matrix, crop_size(height_px))
    xy = move_points(example.xy, matrix)

    gain = rng.uniform(0.75, 1.25) * rng.uniform(0.9, 1.1, 3)
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.3)) * 255 * gain
    image = np.asarray(cv2.LUT(image, np.clip(levels, 0, 255).astype(np.uint8)[None]))

    flags = np.where(example.likelihood >= MIN_LABEL_LIKELIHOOD, _VISIBLE, _UNKNOWN)
    flags[~((xy >= 0) & (xy < size)).all(axis=1)] = _ABSENT
    if rng.random() < _WRONG_WAY_SHARE:
        image, flags[:] = np.ascontiguousarray(image[:, ::-1]), _ABSENT
    keypoints = np.column_stack([np.nan_to_num(xy), flags]).astype(np.float32)
    return {"image": as_network_input(image), "annotations": {"keypoints": keypoints[None]}, "context": {}}


def _settings(examples: Sequence[Example]) -> PoseSettings:
    native_px = np.median([example.native_height_px for example in examples])
    # Multiples of 12 give crops whose sides the network's strides divide.
    height_px = int(np.clip(native_px / 12 + 0.5, 3, MAX_HEIGHT_PX / 12)) * 12
    picture_heights = np.median([example.picture_heights for example in examples])
    return PoseSettings(examples[0].names, height_px, round(float(picture_heights), 2))


def training_steps(budget: TrainingBudget) -> int:
    return max(budget.frames * budget.epochs // BATCH_SIZE, 10)


def train_pose(
    examples: Sequence[Example], budget: TrainingBudget, on_step: Callable[[], object], seed: int = 0
) -> PoseModel:
    """Fit a network to examples of one skeleton. `on_step` is called `training_steps` times."""
    from deeplabcut.pose_estimation_pytorch import Task, build_training_runner

    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    settings, steps = _settings(examples), training_steps(budget)
    network = build_network(settings, pretrained=True).to(best_device(), memory_format=torch.channels_last)
    config = {
        "optimizer": {"type": "AdamW", "params": {"lr": _LEARNING_RATE, "fused": True}},
        "scheduler": {
            "type": "OneCycleLR",
            "params": {"max_lr": _LEARNING_RATE, "total_steps": steps + 1, "pct_start": 0.15},
        },
        "snapshots": {"max_snapshots": 1, "save_epochs": 1, "save_optimizer_state": False},
    }
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(steps * BATCH_SIZE // len(examples) + 1)])
    with tempfile.TemporaryDirectory() as folder:
        runner = build_training_runner(config, Path(folder), Task.BOTTOM_UP, network, best_device())
        network.train()
        # The runner's own loop moves the learning rate once an epoch, too seldom for so short a run.
        for batch in order[: steps * BATCH_SIZE].reshape(steps, BATCH_SIZE):
            pictures = [_augmented(examples[index], settings.height_px, rng) for index in batch]
            runner.step(torch.utils.data.default_collate(pictures))
            runner.scheduler.step()
            on_step()
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return PoseModel(settings, save(weights))
