"""The files that make a folder a DeepLabCut project, written without importing DeepLabCut."""

import datetime as dt
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tables
import yaml

from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import LEGS, POINTS

SCORER = "velox"
LABELS = f"CollectedData_{SCORER}.csv"
FRAMES_FOLDER = "labeled-data"
CHAINS = (("nose", "poll", "withers", "hip"), *LEGS.values())


def write_whole(path: Path, fill: Callable[[Path], object]) -> None:
    """A reader, or a run that is killed, finds the old file or the new one, and never half of one."""
    draft = path.with_name(f".{path.name}.part")
    fill(draft)
    draft.replace(path)


def write_labels(folder: Path, points: Mapping[str, Floats]) -> None:
    """One clip's table, from the (point, 2) of each image by name. DeepLabCut trains from the H5 copy."""
    as_csv, as_h5 = folder / LABELS, (folder / LABELS).with_suffix(".h5")
    if not points:
        as_csv.unlink(missing_ok=True)
        as_h5.unlink(missing_ok=True)
        return
    images = sorted(points)
    table = pd.DataFrame(
        np.array([points[image].ravel() for image in images]),
        index=pd.MultiIndex.from_product([[FRAMES_FOLDER], [folder.name], images]),
        columns=pd.MultiIndex.from_product([[SCORER], POINTS, ["x", "y"]], names=["scorer", "bodyparts", "coords"]),
    )
    write_whole(as_csv, table.to_csv)
    write_whole(as_h5, lambda draft: _write_h5(table, draft))


def _write_h5(table: pd.DataFrame, path: Path) -> None:
    """pandas' fixed format. Its own writer pickles some attributes, which this one can do without."""
    with tables.open_file(str(path), "w") as file:
        group = file.create_group("/", "df_with_missing")
        facts = {"pandas_type": "frame", "pandas_version": "0.15.2", "encoding": "UTF-8", "ndim": 2, "nblocks": 1}
        for axis, index in {"axis0": table.columns, "axis1": table.index, "block0_items": table.columns}.items():
            facts |= {f"{axis}_variety": "multi", f"{axis}_nlevels": index.nlevels}
            for depth, (level, codes) in enumerate(zip(index.levels, index.codes, strict=True)):
                file.create_array(group, f"{axis}_label{depth}", np.array(codes))
                names = file.create_array(group, f"{axis}_level{depth}", np.array([name.encode() for name in level]))
                names.attrs.kind = "string"
                if level.name:
                    names.attrs.name = level.name
        file.create_array(group, "block0_values", table.to_numpy()).attrs.transposed = True
        for name, value in facts.items():
            file.set_node_attr(group, name, value)


def add_videos(project: Path, sizes: Mapping[Path, tuple[int, int]]) -> None:
    """List videos in config.yaml. DeepLabCut finds each one's frames by its stem, and never needs the video."""
    path = project / "config.yaml"
    config = yaml.safe_load(path.read_bytes()) if path.exists() else _new_config(project)
    config["video_sets"] |= {
        str(video): {"crop": f"0, {width}, 0, {height}"} for video, (width, height) in sizes.items()
    }
    write_whole(path, lambda draft: draft.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8"))
    for folder in ("videos", "training-datasets", "dlc-models"):
        (project / folder).mkdir(exist_ok=True)


def _new_config(project: Path) -> dict[str, Any]:
    today = dt.date.today()
    return {
        "Task": "walk",
        "scorer": SCORER,
        "date": f"{today:%b}{today.day}",
        "multianimalproject": False,
        "project_path": str(project.resolve()),
        "engine": "pytorch",
        "video_sets": {},
        "bodyparts": list(POINTS),
        "skeleton": [list(bone) for chain in CHAINS for bone in itertools.pairwise(chain)],
        "TrainingFraction": [0.95],
        "iteration": 0,
        "default_net_type": "resnet_50",
    }
