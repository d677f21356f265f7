"""A new user's first pose model: 30 frames marked through the page, then tried on other horses.

    python benchmarks/pose_label.py FOLDER --hold-out NAME [NAME ...] [--keep DIR] [--no-training]

FOLDER holds videos beside their keypoint files. Those with no NAME in their file name go to `velox pose label`
in an empty home, where Chromium clicks each point that the file is confident of and skips the rest. `velox pose
train` and `velox pose evaluate` follow. Chromium must be on the PATH.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

from velox_assets.labelling.project import Project, ProjectFrame
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.pose.examples import MIN_LABEL_LIKELIHOOD
from velox_ml.pose.framing import frame_horse
from velox_ml.pose.keypoints import Floats
from velox_ml.pose.skeleton import POINTS

VELOX = Path(sys.executable).with_name("velox")
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
_ON_SCREEN = """([x, y]) => {
    const picture = document.getElementById("picture"), box = picture.getBoundingClientRect();
    const at = new DOMPoint(x, y).matrixTransform(picture.getScreenCTM());
    return at.x > box.left && at.x < box.right && at.y > box.top && at.y < box.bottom ? [at.x, at.y] : null;
}"""


@contextmanager
def new_page() -> Iterator[Page]:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        yield browser.new_context(viewport={"width": 1366, "height": 768}).new_page()


@contextmanager
def labelling(arguments: list[object], env: Mapping[str, str]) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`velox pose label`, running, and the address of its page."""
    command = [VELOX, "pose", "label", *map(str, arguments), "--no-browser"]
    # A shell's background job ignores Ctrl+C, and its children would too.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def on_screen(page: Page, xy: Floats) -> list[float] | None:
    """Where a pixel of the frame is shown, if it is."""
    return page.evaluate(_ON_SCREEN, list(map(float, xy))) if np.isfinite(xy).all() else None


def reference_points(folder: Path, frame: ProjectFrame) -> Floats:
    """The confident points of the frame's keypoint file, in the order in which the page asks for them."""
    keypoints = read_keypoints((folder / frame.source[0]).with_suffix(".csv").read_bytes())
    keypoints.likelihood[keypoints.likelihood < MIN_LABEL_LIKELIHOOD] = 0
    facing_right = np.nansum(frame_horse(keypoints.confident_points()).facing) > 0
    return keypoints.confident_points(facing_right)[frame.number]


def mark_frame(page: Page, index: int, points: Floats) -> None:
    expect(page.locator("#picture")).to_have_attribute("data-frame", str(index))
    for name, xy in zip(POINTS, points, strict=True):
        assert page.get_attribute("#asked", "data-point") == name
        if np.isfinite(xy).all() and not on_screen(page, xy):
            page.keyboard.press("f")
        if place := on_screen(page, xy):
            page.mouse.click(*place)
        else:
            page.keyboard.press("s")
    page.keyboard.press("Enter")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hold-out", nargs="+", required=True)
    parser.add_argument("--keep", type=Path, help="A new folder in which to leave the project and the home.")
    parser.add_argument("--no-training", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # The database's own user must be able to pass through, when this is run as root.
        Path(scratch).chmod(0o711)
        work = options.keep or Path(scratch)
        env = {**os.environ, "VELOX_HOME": str(work / "home")}
        for path in options.folder.iterdir():
            if any(name in path.name for name in options.hold_out):
                (work / "tested").mkdir(parents=True, exist_ok=True)
                shutil.copy(path, work / "tested")
        clips = [path for path in sorted(options.folder.glob("*.mp4")) if not (work / "tested" / path.name).exists()]

        with labelling([*clips, "--out", work / "project", "--no-hints"], env) as (process, url), new_page() as page:
            page.goto(url)
            for index, frame in enumerate(Project(work / "project").frames):
                mark_frame(page, index, reference_points(options.folder, frame))
            page.click("#stop")
            process.wait()
        if options.no_training:
            return
        try:
            subprocess.run([VELOX, "pose", "train", work / "project"], env=env, check=True)
            subprocess.run([VELOX, "pose", "evaluate", work / "tested"], env=env, check=True)
        finally:
            subprocess.run([VELOX, "down"], env=env, check=True)


if __name__ == "__main__":
    main()
