"""A trained pose model on disk: a DeepLabCut project's network, or a model's folder from another home."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from velox_assets.errors import VeloxError
from velox_assets.readers.footage import find_footage, read_examples
from velox_ml.pose.model import SETTINGS_FILE, WEIGHTS_FILE, PoseModel, PoseSettings

if TYPE_CHECKING:
    from velox_ml.pose.foreign import TrainedOn

_FRAMES_MEASURED = 60


def _snapshot_order(snapshot: Path) -> tuple[bool, int]:
    """As DeepLabCut chooses: the one that tested best, or else the last."""
    epochs = snapshot.stem.rpartition("-")[2]
    return "best" in snapshot.stem, int(epochs) if epochs.isdecimal() else 0


def _find_snapshot(path: Path) -> Path:
    if path.suffix == ".pt":
        return path
    project = path.parent if path.is_file() else path
    snapshots = [file for file in project.rglob("snapshot-*.pt") if "detector" not in file.name]
    if not snapshots:
        raise VeloxError(
            f"{project} holds no network trained by DeepLabCut 3 with PyTorch. "
            f"`velox pose train {project}` trains one from a project's labelled frames."
        )
    newest = max(snapshots, key=lambda file: file.stat().st_mtime).parent
    return max((file for file in snapshots if file.parent == newest), key=_snapshot_order)


def _trained_on(snapshot: Path) -> "TrainedOn":
    from velox_ml.pose.foreign import TrainedOn

    folders = (folder / "labeled-data" for folder in snapshot.resolve().parents)
    labelled = next((folder for folder in folders if folder.is_dir()), None)
    if labelled is None:
        raise VeloxError(
            f"{snapshot} is not in a project with a labeled-data folder, which shows the size of horse "
            "that the network knows. Copy the whole project."
        )
    examples = read_examples(find_footage(labelled), _FRAMES_MEASURED)
    return TrainedOn(
        float(np.median([example.native_height_px for example in examples])),
        float(np.median([example.picture_heights for example in examples])),
        sum(example.facing for example in examples) < 0,
    )


def _velox_model(folder: Path) -> PoseModel:
    from safetensors import SafetensorError

    from velox_ml.pose.network import PointPlacer

    try:
        settings = PoseSettings.from_json((folder / SETTINGS_FILE).read_bytes())
        model = PoseModel(settings, (folder / WEIGHTS_FILE).read_bytes())
        PointPlacer(model)
    except (OSError, RuntimeError, SafetensorError, TypeError, ValueError):
        raise VeloxError(f"The pose model in {folder} is damaged or incomplete. Copy it again.") from None
    return model


def read_pose_model(path: Path) -> tuple[PoseModel, Path]:
    """The model, and the folder or snapshot that it came from."""
    if (path / SETTINGS_FILE).is_file():
        return _velox_model(path), path
    snapshot = _find_snapshot(path)
    file = snapshot.with_name("pytorch_config.yaml")
    try:
        config = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError):
        raise VeloxError(f"{file} is missing or damaged. Copy the project again.") from None
    trained_on = _trained_on(snapshot)

    from velox_ml.pose.foreign import UnusableNetwork, adopt_network

    try:
        return adopt_network(config, snapshot, trained_on), snapshot
    except UnusableNetwork as error:
        raise VeloxError(f"{snapshot}: {error} `velox pose train` trains a network from labelled frames.") from None
