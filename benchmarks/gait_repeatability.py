"""How repeatable each gait measure is over horses filmed on several days.

python benchmarks/gait_repeatability.py TRACKS [--fps 15], where files are named date_horse_time.csv.
"""

import argparse
from pathlib import Path

import numpy as np

from velox_assets.readers.keypoints import read_keypoints
from velox_ml.gait.measures import measure
from velox_ml.gait.names import MEASURES
from velox_ml.gait.repeatability import at_one_speed, repeatability
from velox_ml.gait.tracks import Walk, clean_walk
from velox_ml.video.features import UnusableWalk

RESAMPLES = 500


def read_walks(folder: Path, fps: float) -> tuple[list[Walk], np.ndarray, np.ndarray]:
    """The usable walks, with each one's day and horse."""
    walks, names = [], []
    for path in sorted(folder.glob("*.csv")):
        points = read_keypoints(path.read_bytes())
        try:
            walks.append(clean_walk(points, points.frames / fps))
        except UnusableWalk:
            continue
        names.append(path.stem.split("_")[:2])
    days, horses = np.array(names).T
    return walks, days, horses


def interval(values: np.ndarray, horses: np.ndarray) -> np.ndarray:
    """A 95% interval of the ICC, by resampling horses."""
    rng = np.random.default_rng(0)
    rows = [np.flatnonzero(horses == horse) for horse in np.unique(horses)]
    draws = []
    for _ in range(RESAMPLES):
        drawn = [rows[index] for index in rng.integers(len(rows), size=len(rows))]
        renamed = np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
        draws.append(repeatability(values[np.concatenate(drawn)], renamed).icc)
    return np.quantile(draws, [0.025, 0.975])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path)
    parser.add_argument("--fps", type=float, default=15)
    options = parser.parse_args()
    walks, _, horses = read_walks(options.tracks, options.fps)
    table = np.array([measure(walk).vector() for walk in walks], float)
    speeds = table[:, MEASURES.index("speed_body_s")]
    print(f"{len(walks)} usable walks of {len(set(horses))} horses")
    print("measure                   median  walks horses    ICC  95% interval  at one speed  within SD")
    for name, values in zip(MEASURES, table.T, strict=True):
        plain, (low, high) = repeatability(values, horses), interval(values, horses)
        steady = np.nan if name == "speed_body_s" else repeatability(at_one_speed(values, speeds, horses), horses).icc
        print(
            f"{name:24}{np.nanmedian(values):8.3f}{plain.walks:7}{plain.horses:7}{plain.icc:7.2f}"
            f"{low:7.2f}{high:7.2f}{steady:14.2f}{plain.within_sd:11.3f}"
        )


if __name__ == "__main__":
    main()
