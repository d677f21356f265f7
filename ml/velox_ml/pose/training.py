"""Training through DeepLabCut's runner, targets and losses, with no project folder or window."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save

from velox_ml.pose.augmentation import vary
from velox_ml.pose.examples import MAX_HEIGHT_PX, MIN_LABEL_LIKELIHOOD, Example
from velox_ml.pose.model import PoseModel, PoseSettings, TrainingBudget
from velox_ml.pose.network import build_network
from velox_ml.video.runtime import best_device, standardised

BATCH_SIZE = 8
_LEARNING_RATE = 3e-3
# DeepLabCut's flags for a point: leave it out of the loss, teach that it is absent, or teach it.
_UNKNOWN, _ABSENT, _VISIBLE = -1, 0, 2
# A few horses face the wrong way and have no points, so the network's confidence tells direction.
_WRONG_WAY_SHARE = 0.04


def _batch(
    examples: Sequence[Example], chosen: np.ndarray, height_px: int, strength: float, rng: np.random.Generator
) -> dict[str, Any]:
    images, keypoints = [], []
    for example in (examples[index] for index in chosen):
        varied = vary(example, examples[int(rng.integers(len(examples)))], height_px, strength, rng)
        flags = np.where(example.likelihood >= MIN_LABEL_LIKELIHOOD, _VISIBLE, _UNKNOWN)
        flags[~varied.in_view & np.isfinite(varied.xy[:, 0])] = _ABSENT
        wrong_way = rng.random() < _WRONG_WAY_SHARE
        images.append(varied.image[:, ::-1] if wrong_way else varied.image)
        keypoints.append(np.column_stack([np.nan_to_num(varied.xy), np.where(wrong_way, _ABSENT, flags)]))
    return {
        "image": standardised(torch.from_numpy(np.stack(images)).to(best_device())),
        "annotations": {"keypoints": torch.from_numpy(np.array(keypoints, np.float32)[:, None])},
        "context": {},
    }


def _strength(views_per_frame: float) -> float:
    """Variety slows learning, so it is added only as fast as the frames would be learnt by heart."""
    return float(np.clip(np.log(views_per_frame / 5) / np.log(20), 0, 1))


def _settings(examples: Sequence[Example]) -> PoseSettings:
    native_px = np.median([example.native_height_px for example in examples])
    # Multiples of 12 give crops whose sides the network's strides divide. Enlarging adds cost and no detail.
    height_px = int(np.clip(native_px / 12 + 0.25, 3, MAX_HEIGHT_PX / 12)) * 12
    picture_heights = np.median([example.picture_heights for example in examples])
    return PoseSettings(examples[0].names, height_px, round(float(picture_heights), 2), mirrors_every_pair=True)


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
    strength = _strength(steps * BATCH_SIZE / len(examples))
    with tempfile.TemporaryDirectory() as folder:
        runner = build_training_runner(config, Path(folder), Task.BOTTOM_UP, network, best_device())
        network.train()
        # The runner's own loop moves the learning rate once an epoch, too seldom for so short a run.
        for batch in order[: steps * BATCH_SIZE].reshape(steps, BATCH_SIZE):
            runner.step(_batch(examples, batch, settings.height_px, strength, rng))
            runner.scheduler.step()
            on_step()
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return PoseModel(settings, save(weights))
