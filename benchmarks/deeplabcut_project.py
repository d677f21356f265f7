"""A Velox pose model as a project that DeepLabCut itself can run, made by DeepLabCut's own commands."""

import contextlib
import io
from pathlib import Path

import cv2
import pandas as pd
import torch
import yaml
from safetensors.torch import load

from velox_assets.readers.keypoints import read_keypoints
from velox_ml.pose.model import PoseModel
from velox_ml.pose.network import describe_network
from velox_ml.video.clips import open_video


def write_project(folder: Path, model: PoseModel, video: Path, frames: int = 20) -> Path:
    """Gives the path of config.yaml. The labelled frames come from `video` and the CSV beside it."""
    import deeplabcut

    with contextlib.redirect_stdout(io.StringIO()):
        config = Path(deeplabcut.create_new_project("walk", "me", [str(video)], str(folder), copy_videos=True))
        deeplabcut.auxiliaryfunctions.edit_config(config, {"bodyparts": list(model.settings.names), "skeleton": []})
        _label(config.parent / "labeled-data" / video.stem, video, frames)
        deeplabcut.create_training_dataset(str(config), net_type="resnet_50", userfeedback=False)
    file = next(config.parent.rglob("pytorch_config.yaml"))
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"model": describe_network(model.settings)}))
    torch.save({"model": load(model.weights), "metadata": {"epoch": 1}}, file.with_name("snapshot-001.pt"))
    return config


def _label(folder: Path, video: Path, frames: int) -> None:
    points = read_keypoints(video.with_suffix(".csv").read_bytes())
    with open_video(video) as opened:
        numbers = opened.spread(frames)
        for frame in opened.frames(numbers):
            cv2.imwrite(folder / f"img{frame.number:03}.png", frame.picture()[..., ::-1])
    columns = pd.MultiIndex.from_product([["me"], points.names, ["x", "y"]], names=["scorer", "bodyparts", "coords"])
    rows = pd.MultiIndex.from_tuples([("labeled-data", folder.name, f"img{number:03}.png") for number in numbers])
    table = pd.DataFrame(points.xy[numbers].reshape(len(numbers), -1), rows, columns)
    table.to_hdf(folder / "CollectedData_me.h5", key="df_with_missing")
