"""How long each page takes to show what it is opened for, in Chromium. Starting the browser is left out."""

import os
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.pose_label import labelling, new_page
from benchmarks.table.stopwatch import timed
from velox_assets.settings import load_settings
from velox_assets.storage import services
from velox_assets.storage.home import Home

_DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

expect.set_options(timeout=120_000)


def report(file: str) -> None:
    with new_page() as page:

        def open_it() -> None:
            page.goto("about:blank")
            page.goto(Path(file).as_uri())
            page.evaluate(_DRAWN)

        timed(open_it)


def lineage(demo: str) -> None:
    url = services.running(Home(load_settings(demo=True, home=Path(demo))))[services.DAGSTER].url
    with new_page() as page:
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())

        def open_it() -> None:
            page.goto(f"{url}/assets/biomechanics/stack?view=lineage&lineageScope=upstream&lineageDepth=20")
            expect(page.get_by_text("landed_results", exact=True).first).to_be_attached()

        timed(open_it)


def first_frame(demo: str, *arguments: str) -> None:
    """From the command's start, since it picks the frames before it serves them."""
    with new_page() as page, ExitStack() as running:

        def open_it() -> None:
            env = {**os.environ, "VELOX_HOME": demo, "VELOX_DEMO": "1"}
            page.goto(running.enter_context(labelling(list(arguments), env))[1])
            expect(page.locator("#picture")).to_have_attribute("data-frame", "0")

        timed(open_it)
