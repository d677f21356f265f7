"""Time a dropped clip to its score through the daemon, and what the idle services cost.

    python -m benchmarks.daemon VELOX_HOME

The home must hold a finished demo. Its sale gains a few walks, of simulated horses that it has never seen.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from velox_assets.demo.stud import CURRENT_SALE
from velox_assets.demo.walks import write_walk
from velox_assets.settings import installed_program, load_settings
from velox_assets.storage import services
from velox_assets.storage.demo_home import mark_simulated
from velox_assets.storage.home import Home
from velox_assets.storage.scores import last_scoring
from velox_assets.storage.store import content_hash
from velox_assets.upkeep.inbox import inbox_folder
from velox_assets.upkeep.standing import standing

IDLE_S = 60


def wait_until_idle(home: Home) -> None:
    while (now := standing(home, daemon=True)).running or now.stale or now.waiting:
        time.sleep(2)


def drop_to_score_s(home: Home, hip: int) -> float:
    folder = inbox_folder(home) / "media" / CURRENT_SALE
    folder.mkdir(exist_ok=True)
    seed = time.time_ns() % 2**31
    with tempfile.TemporaryDirectory() as scratch:
        clip = Path(scratch) / f"Hip {hip} take {seed}.mp4"
        write_walk(clip, trace=1.0, backdrop=0, seed=seed, keypoints="none")
        mark_simulated(home, [content_hash(clip)])
        before, started = last_scoring(home.db, CURRENT_SALE), time.monotonic()
        shutil.copy(clip, folder)
    while last_scoring(home.db, CURRENT_SALE) == before:
        time.sleep(0.25)
    return time.monotonic() - started


def cpu_s(parents: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:4]) for parent in parents for each in (parent, *parent.children(recursive=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--clips", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["VELOX_HOME"] = str(arguments.home)
    home, velox = Home(load_settings(demo=True)), installed_program("velox")
    subprocess.run([velox, "--demo", "update"], check=True)
    subprocess.run([velox, "--demo", "up"], check=True)
    try:
        for hip in range(1, arguments.clips + 1):
            print(f"A dropped clip is scored in {drop_to_score_s(home, hip):.0f} s (simulated horses).", flush=True)
            wait_until_idle(home)
        parents = [process for service in services.running(home).values() if (process := service.process())]
        parents += [min(home.server.processes(), key=psutil.Process.create_time)]
        before = cpu_s(parents)
        time.sleep(IDLE_S)
        memory = sum(each.memory_full_info().pss for each in {*services.descendants(home), *home.server.processes()})
        print(f"Idle: {(cpu_s(parents) - before) / IDLE_S:.0%} of a core, and {memory / 1e9:.1f} GB.")
    finally:
        subprocess.run([velox, "down"], check=True)


if __name__ == "__main__":
    main()
