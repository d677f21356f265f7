"""Keypoint error on horses that the pose model never saw.

    python benchmarks/pose_error.py FOLDER --hold-out NAME [NAME ...]

FOLDER holds videos beside their keypoint files. Those with a NAME in their file name are tested on, and the
others train. Errors are measured against the file's own confident points, which may be a network's too.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.gait.tracks import clean_walk
from velox_ml.pose.examples import MIN_LABEL_LIKELIHOOD
from velox_ml.pose.model import TrainingBudget
from velox_ml.pose.skeleton import HIP, WITHERS
from velox_ml.pose.tracking import PoseTracker
from velox_ml.pose.training import train_pose
from velox_ml.video.clips import decode_clip
from velox_ml.video.features import UnusableWalk


def errors_on(tracker: PoseTracker, video: Path, labels: Path) -> np.ndarray:
    """Each confident point's error, as a share of withers to hip. A clip with no horse found misses all."""
    reference = read_keypoints(labels.read_bytes())
    with video.open("rb") as stream:
        clip = decode_clip(stream)
    points = reference.confident_points()
    trunk_px = np.linalg.norm(points[:, WITHERS] - points[:, HIP], axis=1)[clip.kept, None]
    judged = (reference.likelihood[clip.kept] >= MIN_LABEL_LIKELIHOOD) & np.isfinite(trunk_px)
    errors = np.full(judged.shape, np.inf)
    try:
        placed = tracker.track(clip)
        errors = np.linalg.norm(placed.xy - reference.xy[clip.kept], axis=2) / trunk_px
        verdict = f"stride {clean_walk(placed, clip.times_s[clip.kept]).stride_s:.2f} s"
        verdict += f", reference {clean_walk(reference, clip.times_s).stride_s:.2f} s"
    except UnusableWalk as error:
        verdict = str(error)
    print(f"{video.name}: {np.mean(errors[judged] < 0.1):.0%} within a tenth; {verdict}")
    return errors[judged]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hold-out", nargs="+", required=True)
    parser.add_argument("--epochs", type=int, default=TrainingBudget.epochs)
    arguments = parser.parse_args()

    footage = find_footage(arguments.folder)
    tested = [clip for clip in footage if any(name in clip.labels.name for name in arguments.hold_out)]
    budget = TrainingBudget(epochs=arguments.epochs)
    examples = read_examples([clip for clip in footage if clip not in tested], budget.frames)
    started = time.process_time()
    model = train_pose(examples, budget, lambda: None)
    print(f"Trained on {len(examples)} frames in {time.process_time() - started:.0f} CPU seconds.")
    tracker = PoseTracker(model)
    errors = np.concatenate([errors_on(tracker, clip.video, clip.labels) for clip in tested])
    print(f"{len(errors)} points: median error {np.median(errors):.1%} of withers to hip")
    print(f"{np.mean(errors < 0.1):.1%} within a tenth")


if __name__ == "__main__":
    main()
