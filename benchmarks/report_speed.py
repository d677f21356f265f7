"""How long the report of a large sale takes to build and to open.

python benchmarks/report_speed.py [--lots 4400], after `velox demo`. The demo's sale is repeated up to that many lots,
each with files of its own, and taken out again afterwards.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from velox_assets.settings import load_settings
from velox_assets.storage.home import Home

SALE = "report benchmark"
OWN_FILES = ("embeddings.safetensors", "picture.jpg")
# Each table's rows of the demo's sale, and what changes in a copy.
COPIES = {
    "records.lots": ("join pairs on hip = old where sale = 'demo'", ""),
    "published.pedigrees": ("join pairs on hip = old where sale = 'demo'", ", 'take_id', take_id || new"),
    "records.media_files": ("join pairs on hip = old where sale = 'demo'", ", 'file_id', -(file_id * 100000 + new)"),
    "records.walks": ("join pairs on hip = old where sale = 'demo'", ", 'walk_id', walk_id || '-' || new"),
    "records.takes": ("join pairs on hip = old where sale = 'demo'", ", 'take_id', take_id || '-' || new"),
    "records.walk_features": (
        "join records.walks using (walk_id) join pairs on hip = old where sale = 'demo'",
        ", 'walk_id', walk_id || '-' || new, 'key', 'benchmark/' || new || '/' || key",
    ),
    "records.take_features": (
        "join records.takes using (take_id) join pairs on hip = old where sale = 'demo'",
        ", 'take_id', take_id || '-' || new, 'key', 'benchmark/' || new || '/' || key",
    ),
}
HISTORIES = {"scores": ("scorings", "scoring_id"), "expected_prices": ("price_estimates", "estimate_id")}


def add_sale(home: Home, lots: int) -> None:
    def copy(table: str, rows: str, changes: str) -> None:
        home.db.execute(
            f"""insert into {table} select copied.* from (
                    select to_jsonb(own) || jsonb_build_object('sale', %s::text, 'hip', new::text {changes}) as fields
                    from {table} as own {rows}
                ) as changed, jsonb_populate_record(null::{table}, fields) as copied""",
            [SALE],
        )

    home.db.execute(
        """insert into records.sales select %s, date, currency from records.sales where sale = 'demo';
           create temporary table pairs as
           select new, (1 + new %% (select count(*) from records.lots where sale = 'demo'))::text as old
           from generate_series(1, %s) as new""",
        [SALE, lots],
    )
    for table, (rows, changes) in COPIES.items():
        copy(table, rows, changes)
        home.db.execute(f"analyze pairs, {table}")
    for table, (history, key) in HISTORIES.items():
        last = home.db.value(f"select max({key}) from models.{history} where sale = 'demo'")
        home.db.execute(
            f"""insert into models.{history} overriding system value select copied.* from models.{history} as own,
                jsonb_populate_record(own, jsonb_build_object('sale', %s::text, '{key}', -1)) as copied
                where own.{key} = {last}""",
            [SALE],
        )
        copy(f"models.{table}", f"join pairs on hip = old where {key} = {last}", f", '{key}', -1")
        home.db.execute(f"analyze models.{table}")
    for (key,) in home.db.rows("select key from records.takes_in_use where sale = %s and usable", [SALE]):
        for name in OWN_FILES:
            home.store.put(f"{key}/{name}", home.store.local_path(f"{key.split('/', 2)[2]}/{name}"))


def remove_sale(home: Home) -> None:
    for table, (history, key) in HISTORIES.items():
        home.db.execute(f"delete from models.{table} where {key} = -1; delete from models.{history} where {key} = -1")
    for table in (*(name for name in COPIES if "features" not in name), "records.sales"):
        home.db.execute(f"delete from {table} where sale = %s", [SALE])
    home.store.remove("benchmark")


def time_opening(page_file: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_context(offline=True).new_page()
        for _ in range(3):
            page.goto("about:blank")
            page.goto(page_file.as_uri())
            drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
            opened_ms = page.evaluate(drawn)
            sort = "t = performance.now(), document.querySelector('th.price button').click(), performance.now() - t"
            print(f"opens in {opened_ms / 1000:.2f} s, and sorts in {page.evaluate(sort):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lots", type=int, default=4400)
    lots, home = parser.parse_args().lots, Home(load_settings(demo=True))
    try:
        add_sale(home, lots)
        with tempfile.TemporaryDirectory() as out:
            started = time.monotonic()
            velox = Path(sys.executable).with_name("velox")
            subprocess.run([velox, "--demo", "report", SALE, "--out", out, "--videos", "0"], check=True)
            used, page = resource.getrusage(resource.RUSAGE_CHILDREN), Path(out, "index.html")
            print(
                f"{lots:,} lots: built in {time.monotonic() - started:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of "
                f"CPU, {used.ru_maxrss / 1024:.0f} MB), a page of {page.stat().st_size / 1e6:.1f} MB"
            )
            time_opening(page)
    finally:
        remove_sale(home)


if __name__ == "__main__":
    main()
