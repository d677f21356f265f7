"""Whether the demo's "tracked" keypoint files can stand in for the network that it trains.

    python benchmarks/simulated_walks.py

A probe learns each simulated horse's trace from walks with tracked files. It is then applied to fresh clips
twice: with their tracked files, and with the network's own points.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from velox_assets.demo.walks import write_walk
from velox_assets.readers.footage import find_footage, read_examples
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.pose.model import TrainingBudget
from velox_ml.pose.tracking import PoseTracker
from velox_ml.pose.training import train_pose
from velox_ml.video.clips import open_video
from velox_ml.video.extraction import extract_views, walk_from_file
from velox_ml.video.features import VIEWS

TRAINING, FRESH = 100, 100


def trained_tracker(folder: Path) -> PoseTracker:
    for number, trace in enumerate(np.linspace(-2.5, 2.5, 60)):
        write_walk(folder / f"{number}.mp4", trace=trace, backdrop=number, seed=5000 + number, keypoints="exact")
    budget = TrainingBudget(frames=600, epochs=6)
    examples = read_examples(find_footage(folder), budget.frames)
    started = time.process_time()
    model = train_pose(examples, budget, lambda: None)
    print(f"Pose training: {time.process_time() - started:.0f} CPU seconds")
    return PoseTracker(model, folder / "networks")


def main() -> None:
    traces = np.random.default_rng(7).standard_normal(TRAINING + FRESH)
    from_files, from_network, file_seconds, network_seconds = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        tracker, video = trained_tracker(Path(folder)), Path(folder, "walk.mp4")
        for number, trace in enumerate(traces):
            write_walk(video, trace=trace, backdrop=number, seed=number, keypoints="tracked")
            started = time.process_time()
            with open_video(video) as opened:
                walk = walk_from_file(read_keypoints(video.with_suffix(".csv").read_bytes()), opened)
                from_files.append(extract_views(walk, opened).embeddings)
            file_seconds.append(time.process_time() - started)
            if number >= TRAINING:
                started = time.process_time()
                with open_video(video) as opened:
                    from_network.append(extract_views(tracker.track(opened).walk(), opened).embeddings)
                network_seconds.append(time.process_time() - started)

    with_file, without = (1000 * np.median(seconds) for seconds in (file_seconds, network_seconds))
    print(f"CPU ms a walk: {with_file:.0f} with its file, {without:.0f} through the network")
    print("view             r, files  r, network  shift, sd  slope")
    for view in VIEWS:
        rows = np.stack([walk[view] for walk in from_files])
        summary = StandardScaler() if view == "gait" else PCA(32, random_state=0)
        probe = make_pipeline(SimpleImputer(), summary, RidgeCV(np.logspace(-2, 4, 13)))
        files = probe.fit(rows[:TRAINING], traces[:TRAINING]).predict(rows[TRAINING:])
        network = probe.predict(np.stack([walk[view] for walk in from_network]))
        r_files, r_network = np.corrcoef([traces[TRAINING:], files, network])[0, 1:]
        slope = np.polyfit(files, network, 1)[0]
        print(f"{view:16} {r_files:8.2f} {r_network:11.2f} {np.mean(network - files):+10.3f} {slope:6.2f}")


if __name__ == "__main__":
    main()
