"""Throughput of one process, one worker and two, and what a clip costs the parts that workers share.

    python benchmarks/farm.py [--clips N] [--model FOLDER]

Each of the three is held to one core, which stands for a machine; the servers run beside them on loopback. The clips
are copies of one simulated walk at 1080p, each with its own hash. With a pose model's FOLDER they are tracked, and
otherwise they bring their keypoints. Linux only.
"""

import argparse
import os
import re
import shutil
import struct
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import cv2
import psutil
from botocore.endpoint import Endpoint

from velox_assets.cli.main import velox
from velox_assets.cli.session import import_files, open_runner
from velox_assets.defs.media.batches import batch_size
from velox_assets.defs.media.offers import media_offers
from velox_assets.demo import walks
from velox_assets.readers.keypoints import read_keypoints
from velox_assets.readers.media import find_files
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.storage.pose import save_pose_model
from velox_ml.pose.model import SETTINGS_FILE, WEIGHTS_FILE, PoseModel, PoseSettings
from velox_ml.video.clips import open_video
from velox_ml.video.encoding import encode_clip

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from farm_servers import redis_server, s3_server, velox_process, wait_to_hear

SIZE, FRAMES = (1920, 1080), 150


def write_clips(folder: Path, count: int, *, with_keypoints: bool) -> list[Path]:
    with patch.object(walks, "FRAMES", FRAMES):
        walks.write_walk(small := folder / "small.mp4", trace=0.0, backdrop=1, seed=1, keypoints="tracked")
    points = read_keypoints(small.with_suffix(".csv").read_bytes())
    with open_video(small) as video:
        pictures = [frame.picture() for frame in video.frames(points.frames)]
    clip = encode_clip((cv2.resize(picture, SIZE) for picture in pictures), walks.FPS, preset="veryfast")
    points = replace(points, xy=points.xy * SIZE / pictures[0].shape[1::-1])
    folders = [folder / "first", *[folder / "rest"] * count]
    for hip, place in enumerate(folders, 1):
        place.mkdir(exist_ok=True)
        (place / f"{hip}.mp4").write_bytes(clip + struct.pack(">I4sI", 12, b"free", hip))
        if with_keypoints:
            (place / f"{hip}.csv").write_text(points.to_csv(f"copy{hip}"))
    print(f"{count} simulated clips of {len(pictures)} frames at 1080p, {len(clip) / 1e6:.1f} MB each")
    return folders[:2]


def take_in(home: Home, folder: Path) -> float:
    started = time.monotonic()
    unstated = dict.fromkeys(["kind", "taken", "fps", "manifest"])
    import_files(home, "media", media_offers(home, find_files([folder]), "autumn", folder.parent, **unstated))
    return time.monotonic() - started


def extract(home: Home) -> float:
    started = time.monotonic()
    with open_runner(home) as runner:
        runner.run_due(["extract_walks"])
    return time.monotonic() - started


def forget(home: Home, but: str) -> None:
    for row in home.db.rows("delete from records.walk_features where walk_id <> %s returning key", [but]):
        home.store.remove(row.key)


def watch_connections(worker: psutil.Process, until: threading.Event, most: Counter[int]) -> None:
    """By the server's port."""
    while not until.wait(0.2):
        most |= Counter(each.raddr.port for each in worker.net_connections() if each.status == psutil.CONN_ESTABLISHED)


def measure(folder: Path, clips: int, model: Path | None, stack: ExitStack) -> None:
    bucket, broker = stack.enter_context(s3_server(folder / "s3")), stack.enter_context(redis_server(folder))
    server = Home(load_settings(home=folder / "server"))
    stack.callback(server.server.stop)
    shared = {"VELOX_DATABASE_URL": server.db.url, "VELOX_STORE_URL": bucket.url}
    os.environ.update(shared, VELOX_HOME=str(folder / "main"))
    alone = Home(load_settings())
    spread = Home(replace(alone.settings, broker_url=broker.url))
    first, rest = write_clips(folder, clips, with_keypoints=model is None)
    (folder / "lots.csv").write_text("hip,sex,sire,dam\n" + "".join(f"{n},colt,S,D{n}\n" for n in range(1, clips + 2)))
    sale = ["--sale", "autumn", "--date", "2024-09-09"]
    velox(["import", "catalogue", str(folder / "lots.csv"), *sale], standalone_mode=False)
    if model:
        settings = PoseSettings.from_json((model / SETTINGS_FILE).read_bytes())
        save_pose_model(alone, PoseModel(settings, (model / WEIGHTS_FILE).read_bytes()), "benchmark")

    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    take_in(alone, first)
    extract(alone)
    warm_up = alone.db.value("select walk_id from records.walks")
    print(f"Copying in and checking, on the main machine: {take_in(alone, rest) / clips:.3f} s a clip")

    requests: Counter[str] = Counter()
    send = Endpoint._send
    with patch.object(
        Endpoint, "_send", lambda self, request: requests.update([request.method]) or send(self, request)
    ):
        seconds = extract(alone)
    usable = alone.db.value("select count(*) - 1 from records.walk_features where usable")
    derived = sum(stored.size for stored in alone.store.keys("walks")) / (clips + 1)
    print(f"One process: {seconds:.1f} s, {60 * clips / seconds:.1f} clips a minute ({usable} usable)")
    print(f"  a clip writes {derived / 1e3:.0f} kB, and makes {requests.total() / clips:.1f} requests of the bucket")

    for count, core in enumerate((cores[-1], cores[0]), 1):
        if model:
            # A worker converts a pose model when it first meets it, which is no part of its pace.
            shutil.copytree(alone.folder("cache") / "networks", folder / f"worker{count}/worker/cache/networks")
        os.sched_setaffinity(0, [core])  # which the worker inherits
        variables = {**shared, "VELOX_BROKER_URL": broker.url}
        worker = stack.enter_context(velox_process(folder / f"worker{count}", variables, "worker"))
        os.sched_setaffinity(0, cores)
        wait_to_hear(worker, "is ready")
        forget(alone, but=warm_up)
        watched, done, most = psutil.Process(worker.pid), threading.Event(), Counter[int]()
        threading.Thread(target=watch_connections, args=(watched, done, most), daemon=True).start()
        events = "select count(*) from dagster.event_logs"
        before, cpu_s = alone.db.value(events), time.process_time()
        seconds = extract(spread)
        cpu_s = time.process_time() - cpu_s
        done.set()
        batches = -(-clips // batch_size(clips, spread=True))
        print(f"{count} worker(s): {seconds:.1f} s, {60 * clips / seconds:.1f} clips a minute")
        print(
            f"  {batches} batches, {alone.db.value(events) - before} Dagster events, {cpu_s:.1f} s of the main "
            f"machine's CPU, {watched.memory_info().rss / 1e6:.0f} MB a worker; its connections at most:",
            {name: most[int(re.findall(r":(\d+)/", url)[-1])] for name, url in variables.items()},
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        # The embedded PostgreSQL runs as another user where this is root.
        Path(scratch).chmod(0o711)
        measure(Path(scratch), options.clips, options.model, servers)
