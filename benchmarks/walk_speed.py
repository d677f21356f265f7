"""The time and memory of the whole path from a walk video to its views.

    python benchmarks/walk_speed.py FOLDER --horses NAME [NAME ...] --model MODEL --work SCRATCH [--memory]

FOLDER holds real videos at 15 frames a second, beside their keypoint files. Those with a NAME in their file name are
joined into 10 seconds of 1080p H.264 at 30 frames a second, with a blend of its neighbours as every other frame. MODEL
is a pose model's folder. Times are the median of three runs in a warm process. For AVX2 alone, set
ONEDNN_MAX_CPU_ISA=AVX2 and ATEN_CPU_CAPABILITY=avx2.

`--memory` instead watches the resident memory over that clip repeated for `--minutes`, and over `--clips` short ones.
"""

import argparse
import contextlib
import io
import itertools
import statistics
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from velox_assets.readers.keypoints import read_keypoints
from velox_assets.settings import load_settings
from velox_ml.gait.images import angular_field, recurrence_plot
from velox_ml.gait.tracks import clean_walk
from velox_ml.pose.evaluation import point_errors
from velox_ml.pose.framing import frame_horse
from velox_ml.pose.keypoints import Keypoints
from velox_ml.pose.model import SETTINGS_FILE, WEIGHTS_FILE, PoseModel, PoseSettings
from velox_ml.pose.skeleton import mirrored_columns
from velox_ml.pose.tracking import PoseTracker
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip
from velox_ml.video.extraction import extract_views
from velox_ml.video.runtime import best_device, standardised

SIZE, FPS, FRAMES = (1920, 1080), 30, 300


def enlarged(videos: list[Path]) -> Iterator[tuple[np.ndarray, Keypoints]]:
    for path in videos:
        points = read_keypoints(path.with_suffix(".csv").read_bytes())
        with open_video(path) as video:
            for frame in video.frames(points.frames):
                zoom = SIZE[0] / frame.size[0]
                row = points.rows(np.array([frame.number]))
                yield cv2.resize(frame.picture(), SIZE), replace(row, xy=(row.xy + 0.5) * zoom - 0.5)


def write_clip(videos: list[Path], path: Path, grain: float) -> None:
    rows = []
    noise = itertools.cycle(np.random.default_rng(0).normal(0, grain, (7, *SIZE[::-1], 1)).astype(np.int8).repeat(3, 3))

    def pictures() -> Iterator[np.ndarray]:
        for (picture, row), (following, _) in itertools.islice(itertools.pairwise(enlarged(videos)), FRAMES // 2):
            rows.append(row)
            for image in (picture, cv2.addWeighted(picture, 0.5, following, 0.5, 0)):
                yield cv2.add(image, next(noise), dtype=cv2.CV_8U)

    content = encode_clip(pictures(), FPS, preset="veryfast")
    xy, likelihood = np.concatenate([row.xy for row in rows]), np.concatenate([row.likelihood for row in rows])
    path.with_suffix(".csv").write_text(Keypoints(rows[0].names, 2 * np.arange(len(rows)), xy, likelihood).to_csv("x"))
    path.write_bytes(content)


def decoded(path: Path, size: tuple[int, int] | None = None) -> Iterator[np.ndarray | None]:
    scaler = av.video.reformatter.VideoReformatter()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            yield scaler.reformat(frame, *size, "rgb24", interpolation="AREA").to_ndarray() if size else None


def whole_path(tracker: PoseTracker, path: Path) -> Keypoints:
    with open_video(path) as video:
        tracking = tracker.track(video)
        extract_views(tracking.walk(), video)
    return tracking.keypoints


class StockPath:
    """DeepLabCut does not rescale or mirror, so its video is shrunk and turned to suit the network beforehand."""

    def __init__(self, model: PoseModel, clip: Path, reference: Keypoints, labelled: Path, work: Path) -> None:
        from benchmarks.deeplabcut_project import write_project
        from velox_ml.video.backbone import embedding_module

        framing = frame_horse(reference.confident_points())
        zoom = model.settings.height_px / np.nanmedian(framing.height)
        self.size = (2 * round(SIZE[0] * zoom / 2), 2 * round(SIZE[1] * zoom / 2))
        self.facing = int(np.sign(np.nansum(framing.facing)))
        self.clip, self.small, self.work = clip, work / "small.mp4", work
        self.project = write_project(work / f"project{time.time_ns()}", model, labelled)
        self.embedder = embedding_module().eval().to(best_device())

    def shrink(self) -> None:
        turned = (np.ascontiguousarray(image[:, :: self.facing]) for image in decoded(self.clip, self.size))
        self.small.write_bytes(encode_clip(turned, FPS))

    def analyse(self, autocast: bool) -> Keypoints:
        import deeplabcut
        import torch

        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            options = {"inference_cfg": {"autocast": {"enabled": autocast}}, "device": best_device()}
            deeplabcut.analyze_videos(str(self.project), [str(self.small)], overwrite=True, **options)
        points = read_keypoints(next(self.work.glob("smallDLC*.h5")).read_bytes())
        walk = clean_walk(points, points.frames / FPS)
        images = [np.dstack([grey] * 3) for grey in (recurrence_plot(walk), angular_field(walk))]
        images += itertools.islice(decoded(self.small, (128, 96)), 0, None, 10)
        with torch.inference_mode():
            batch = torch.from_numpy(np.stack([cv2.resize(image, (128, 96)) for image in images]))
            self.embedder(standardised(batch.to(best_device()))).cpu()
        if self.facing < 0:
            order = mirrored_columns(points.names)
            xy = points.xy[:, order] * (-1, 1) + (self.size[0] - 1, 0)
            points = replace(points, xy=xy, likelihood=points.likelihood[:, order])
        return replace(points, xy=(points.xy + 0.5) * np.divide(SIZE, self.size) - 0.5)


def timed(name: str, work: Callable[[], object], reference: Keypoints, runs: int = 3) -> float:
    result, seconds = work(), []
    started_cpu = time.process_time()
    for _ in range(runs):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    line = f"{name:32} {statistics.median(seconds):6.2f} s {(time.process_time() - started_cpu) / runs:6.2f} CPU s"
    if isinstance(result, Keypoints):
        errors = point_errors(result.rows(np.searchsorted(result.frames, reference.frames)), reference)
        line += f"   matched {errors.matched:.1%}, median error {errors.median:.2%} of body length"
    print(line, flush=True)
    return statistics.median(seconds)


def compare_speeds(model: PoseModel, tracker: PoseTracker, clip: Path, labelled: Path, work: Path) -> None:
    reference = read_keypoints(clip.with_suffix(".csv").read_bytes())
    others = {
        "decode alone": timed("decode alone", lambda: list(decoded(clip)), reference),
        "decode and scale": timed(
            "decode and scale", lambda: all(i.size for i in decoded(clip, (288, 162))), reference
        ),
    }
    ours = timed(f"Velox ({best_device()})", lambda: whole_path(tracker, clip), reference)
    stock = StockPath(model, clip, reference, labelled, work)
    shrinking = timed("stock: shrinking", stock.shrink, reference, runs=1)
    for name, autocast in (("stock", False), ("stock with autocast", True)):
        others[name] = shrinking + timed(f"{name}: the rest", lambda on=autocast: stock.analyse(on), reference, runs=1)
    for name, seconds in others.items():
        print(f"Velox takes {ours / seconds:.2f} of the time of {name} ({seconds / ours:.1f} times as fast)")


def write_repeated(clip: Path, times: int, path: Path) -> None:
    with av.open(path, "w") as longer:
        for turn in range(times):
            with av.open(clip) as source:
                stream = longer.streams.video[0] if turn else longer.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    shift = int(turn * FRAMES / FPS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    longer.mux(packet)


def watch_memory(name: str, work: Callable[[], object]) -> None:
    worker, samples = threading.Thread(target=work), []
    worker.start()
    while worker.is_alive():
        samples.append(psutil.Process().memory_info().rss / 1e6)
        worker.join(0.05)
    print(f"{name}: peak MB in each fifth", [round(part.max()) for part in np.array_split(samples, 5)], flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--horses", nargs="+", required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--grain", type=int, default=0, help="Sensor noise in levels of 255, to raise the bit rate.")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--clips", type=int, default=200)
    arguments = parser.parse_args()

    warnings.simplefilter("ignore")
    load_settings(home=arguments.work)
    videos = [path for path in sorted(arguments.folder.glob("*.mp4")) if any(n in path.name for n in arguments.horses)]
    settings = PoseSettings.from_json((arguments.model / SETTINGS_FILE).read_bytes())
    model = PoseModel(settings, (arguments.model / WEIGHTS_FILE).read_bytes())
    tracker, clip = PoseTracker(model, arguments.work / "networks"), arguments.work / f"walk{arguments.grain:.0f}.mp4"
    arguments.work.mkdir(parents=True, exist_ok=True)
    if not clip.exists():
        write_clip(videos, clip, arguments.grain)
    print(f"The clip has {clip.stat().st_size * 8e-6 * FPS / FRAMES:.1f} Mbit/s.")
    if not arguments.memory:
        compare_speeds(model, tracker, clip, videos[0], arguments.work)
        return
    write_repeated(clip, round(arguments.minutes * 60 * FPS / FRAMES), long := arguments.work / "long.mp4")
    watch_memory(f"{arguments.minutes} minutes of 1080p", lambda: whole_path(tracker, long))
    with ThreadPoolExecutor(2) as pool:
        clips = itertools.islice(itertools.cycle(videos), arguments.clips)
        watch_memory(
            f"{arguments.clips} clips", lambda: all(pool.map(lambda path: bool(whole_path(tracker, path)), clips))
        )
    print("torch was imported, to convert a network" if "torch" in sys.modules else "torch was not imported")


if __name__ == "__main__":
    main()
