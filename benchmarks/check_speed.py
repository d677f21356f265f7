"""How long a cold `velox check` takes, and its peak memory over one clip, a long one and many.

WALK is a real walk of a few seconds, which is enlarged to 1080p; PHOTO and SCAN are checked as they are.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip

FPS = 30


def run(*paths: Path) -> tuple[float, float, float, list[str]]:
    """Wall seconds, CPU seconds, peak megabytes and the verdicts of one fresh process."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("velox"), "check", *paths, "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        rows = process.stdout.read().splitlines()[1:]
        _, _, usage = os.wait4(process.pid, 0)
    verdicts = sorted({row.split(",")[2] for row in rows})
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, verdicts


def report(name: str, *paths: Path, repeats: int = 1) -> None:
    runs = [run(*paths) for _ in range(repeats)]
    wall_s, cpu_s, peak_mb = (statistics.median(column) for column in list(zip(*runs, strict=True))[:3])
    print(f"{name}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, {peak_mb:.0f} MB, {runs[0][3]}", flush=True)


def make_clips(walk: Path, folder: Path) -> None:
    with open_video(walk) as video:
        images = video.clip(np.searchsorted(video.times_s, np.arange(0, video.times_s[-1], 1 / FPS))).images
    there_and_back = images + [image[:, ::-1] for image in images]
    large = (cv2.resize(there_and_back[number % len(there_and_back)], (1920, 1080)) for number in range(10 * FPS))
    (folder / "1080p.mp4").write_bytes(encode_clip(large, FPS, "superfast"))
    (folder / "long.mp4").write_bytes(encode_clip(images[:1] * (290 * FPS) + images, FPS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("walk", "photo", "scan"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--many", type=int, help="instead, check WALK this many times in one process")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    run(options.photo)  # fetches and converts both networks, if need be
    if options.many:
        for count in (5, options.many):
            report(f"{count} walks", *[options.walk] * count)
        return
    with tempfile.TemporaryDirectory() as folder:
        make_clips(options.walk, Path(folder))
        for name in ("walk", "photo", "scan"):
            report(name, getattr(options, name), repeats=options.repeats)
        report("10 s at 1080p", Path(folder, "1080p.mp4"), repeats=options.repeats)
        report("5 minutes, the walk at the end", Path(folder, "long.mp4"))


if __name__ == "__main__":
    main()
