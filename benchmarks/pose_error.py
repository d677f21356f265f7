"""Keypoint error on horses that the pose model never saw.

    python benchmarks/pose_error.py FOLDER --hold-out NAME [NAME ...] [--frames N] [--out MODEL]

FOLDER holds videos beside their keypoint files. Those with a NAME in their file name are tested on, and the
others train, with the default settings on up to N of their frames. Errors are measured against the file's own
confident points, which may be a network's too. MODEL is a folder to keep the model in, for `velox pose use`.
"""

import argparse
import tempfile
import time
from pathlib import Path

from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.pose_trials import try_model
from velox_assets.settings import load_settings
from velox_ml.pose.evaluation import PointErrors
from velox_ml.pose.model import SETTINGS_FILE, WEIGHTS_FILE, TrainingBudget
from velox_ml.pose.tracking import PoseTracker
from velox_ml.pose.training import train_pose


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hold-out", nargs="+", required=True)
    parser.add_argument("--frames", type=int, default=TrainingBudget.frames)
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()

    load_settings()
    footage = find_footage(arguments.folder)
    tested = [clip for clip in footage if any(name in clip.labels.name for name in arguments.hold_out)]
    examples = read_examples([clip for clip in footage if clip not in tested], arguments.frames)
    started, started_cpu = time.perf_counter(), time.process_time()
    model = train_pose(examples, TrainingBudget(), lambda: None)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - started_cpu
    print(f"Trained on {len(examples)} frames in {seconds:.0f} s ({cpu_seconds:.0f} CPU s).")
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
        (arguments.out / SETTINGS_FILE).write_bytes(model.settings.to_json())
        (arguments.out / WEIGHTS_FILE).write_bytes(model.weights)

    with tempfile.TemporaryDirectory() as cache:
        tracker = PoseTracker(model, Path(cache))
        trials = [try_model(tracker, clip) for clip in tested]
    for clip, trial in zip(tested, trials, strict=True):
        stride = trial.reason or f"stride {trial.stride_s:.3f} s, reference {trial.reference_stride_s or 0:.3f} s"
        print(f"{clip.labels.stem}: {trial.errors.matched:.1%} matched; {stride}")
    errors = PointErrors.pooled([trial.errors for trial in trials])
    print(f"{errors.count} points: {errors.matched:.1%} within 5% of body length, median error {errors.median:.2%}")


if __name__ == "__main__":
    main()
