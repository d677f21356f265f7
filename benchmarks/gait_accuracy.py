"""The gait measures against what is known: a periodogram of real tracks, and a simulated walker's true gait.

PYTHONPATH=tests python benchmarks/gait_accuracy.py HORSE10_TRACKS
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lombscargle
from walkers import by_hand, filmed, jittered, true_measures

from velox_assets.demo.walks_gait import draw_gait
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.gait.measures import measure
from velox_ml.gait.names import MEASURES
from velox_ml.gait.tracks import clean_walk, find_walk
from velox_ml.pose.keypoints import Keypoints
from velox_ml.pose.skeleton import HIP, HOOVES, WITHERS

SIMULATED_WALKS = 100


def periodogram_frames(keypoints: Keypoints) -> float:
    """The peak of SciPy's Lomb-Scargle periodograms of the distances between paired hooves."""
    x, periods = keypoints.confident_points()[:, HOOVES, 0], np.geomspace(20, 100, 600)
    power = np.zeros(len(periods))
    for apart in (x[:, :2] - x[:, 2:]).T:
        seen = np.isfinite(apart)
        power += lombscargle(
            keypoints.frames[seen].astype(float), apart[seen] - apart[seen].mean(), 2 * np.pi / periods
        )
    return float(periods[power.argmax()])


def stride_errors(keypoints: Keypoints, rng: np.random.Generator) -> dict[str, float]:
    """As a share of the periodogram's stride, for a track as it is and as it might be damaged."""
    expected, row = periodogram_frames(keypoints), np.arange(len(keypoints.frames))
    versions = {
        "as labelled": keypoints,
        "mirrored": replace(keypoints, xy=keypoints.xy * (-1, 1)),
        "a third of frames lost": keypoints.rows(np.flatnonzero(rng.random(len(row)) > 1 / 3)),
        "half of frames blank": replace(keypoints, likelihood=keypoints.likelihood * (rng.random((len(row), 1)) > 0.5)),
        "every third frame kept": keypoints.rows(row[::3]),
        "half a stride lost": keypoints.rows(np.flatnonzero(np.abs(row - len(row) // 2) > expected / 4)),
    }
    return {name: find_walk(points, points.frames / 1.0).stride_s / expected - 1 for name, points in versions.items()}


def print_errors(keypoints: Keypoints) -> list[float] | None:
    """Stride length and overtrack less those read off the hoofprints. None unless the camera stands still."""
    walk = find_walk(keypoints, None)
    points = keypoints.confident_points()[walk.rows]
    body_px = 2 * np.nanmedian(np.linalg.norm(points[:, WITHERS] - points[:, HIP], axis=1))
    prints = []
    for x in points[:, HOOVES, 0].T / body_px:
        rests = np.split(x, np.flatnonzero(~(np.abs(np.diff(x)) < 0.004)) + 1)
        places = np.array([np.median(rest) for rest in rests if len(rest) > 0.15 * len(x) / walk.strides])
        prints.append(places[np.diff(places, prepend=-np.inf) > 0.3])
    if min(map(len, prints)) < 2:
        return None
    length = np.median(np.concatenate([np.diff(places) for places in prints]))
    beyond = np.concatenate([(hind[:, None] - fore).ravel() for fore, hind in (prints[:2], prints[2:])])
    found = measure(walk).values
    return [found["stride_length_body"] - length, found["overtrack_body"] - beyond[np.abs(beyond) < length / 2].mean()]


def simulated_errors(fps: int, camera: str, noise: float) -> np.ndarray:
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(SIMULATED_WALKS):
        gait = draw_gait(rng.standard_normal(), rng)
        points, times_s = filmed(fps, 5, gait=gait)
        points = jittered(by_hand(points, rng) if camera == "hand-held" else points, 200 * noise, rng)
        errors.append(measure(clean_walk(points, times_s)).vector() - [true_measures(gait)[name] for name in MEASURES])
    return np.array(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", type=Path)
    rng = np.random.default_rng(0)
    tracks = [read_keypoints(path.read_bytes()) for path in sorted(parser.parse_args().tracks.iterdir())]
    found = [stride_errors(keypoints, rng) for keypoints in tracks]
    print(f"Stride time against a periodogram, {len(found)} tracks")
    for name in found[0]:
        errors = np.abs([each[name] for each in found])
        print(f"  {name:24} median {np.median(errors):.1%}, worst {errors.max():.1%}")
    errors = np.array(list(filter(None, map(print_errors, tracks))))
    length, overtrack = np.sqrt(np.mean(errors**2, axis=0))
    print(f"Against the hoofprints of {len(errors)} tracks: stride length {length:.3f}, overtrack {overtrack:.3f}")

    setups = ((30, "fixed", 0.0), (30, "hand-held", 0.01), (15, "hand-held", 0.02))
    errors = [simulated_errors(*setup) for setup in setups]
    print(f"Simulated walker, root mean square error (and walks left empty), for (fps, camera, noise) of {setups}")
    for column, name in enumerate(MEASURES):
        cells = (
            f"{np.sqrt(np.nanmean(each[:, column] ** 2)):8.3f} ({np.isnan(each[:, column]).sum()})" for each in errors
        )
        print(f"  {name:24}{''.join(cells)}")

    points, times_s = filmed(15, 32 / 15)
    started = time.process_time()
    walks = [clean_walk(points, times_s) for _ in range(SIMULATED_WALKS)]
    cleaned = time.process_time()
    list(map(measure, walks))
    spent_ms = 1000 * np.diff([started, cleaned, time.process_time()]) / SIMULATED_WALKS
    print(f"32 frames: {spent_ms[0]:.1f} ms to clean, {spent_ms[1]:.1f} ms to measure")


if __name__ == "__main__":
    main()
