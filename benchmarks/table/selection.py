"""Rows that need a trained home: a copy of the small demo's, and of the full one's."""

import csv
from pathlib import Path

from benchmarks.table.bench import Bench, Place
from benchmarks.table.rows import Row, asset, command, fresh_path, function, page, read

HOMES = ("1,660 lots", "21,400 lots")
_SALES = ("a sale of 60", "a sale of 5,000")


def demo_copy(bench: Bench) -> Place:
    """With a month's work due: a new result has come, and the champions are dated a month back."""

    def fill(place: Place) -> None:
        source = bench.finished_demo()
        place.copy_from(source)
        place.run("update")
        place.run("import", "results", _corrected_race(source, place.root / "race.csv"))
        place.home().db.execute("update models.versions set as_of = as_of - interval '1 month', training_table = ''")

    return bench.place("demo", fill, demo=True)


def _corrected_race(source: Place, file: Path) -> Path:
    with max((source.root / "demo/stud/results").iterdir()).open(newline="") as results:
        runs = list(csv.DictReader(results))
    race = [run for run in runs if all(run[name] == runs[-1][name] for name in ("date", "course", "race"))]
    with file.open("w", newline="") as corrected:
        writer = csv.DictWriter(corrected, list(race[0]))
        writer.writeheader()
        writer.writerows(run | {"purse": 2 * int(run["purse"])} for run in race)
    return file


def _sale(bench: Bench) -> str:
    """The current sale of the small demo, and the oldest of the full one."""
    return bench.pick(("demo", min(path.name for path in (bench.finished_demo().root / "demo/stud").glob("demo-*"))))


def _of_sale(name: str) -> Row:
    return read(name, _SALES, demo_copy, lambda bench: [*name.split(), _sale(bench)], after=_MONTH.name)


def _report_folder(bench: Bench) -> Path:
    return fresh_path(bench, "report")


def _late_clip(bench: Bench) -> list[object]:
    return ["import", "media", bench.input("walks", 1) / "Hip 1.mp4", "--sale", _sale(bench)]


_MONTH = command("update: a month's cycle", HOMES, demo_copy, lambda _: ["update"])
_CLIP = command("import media: one late clip", _SALES, demo_copy, _late_clip, after=_MONTH.name)
_RESCORE = command("update: scoring that clip", _SALES, demo_copy, lambda _: ["update"], after=_CLIP.name)
_REPORT = command(
    "report, without videos",
    _SALES,
    demo_copy,
    lambda bench: ["report", _sale(bench), "--out", _report_folder(bench), "--videos=0"],
    after=_MONTH.name,
)
_UP = command("up", HOMES, demo_copy, after=_MONTH.name)

ROWS = [
    _MONTH,
    asset("training six predictors", "train_.*", demo_copy, _MONTH),
    asset("scoring every sale", "score", demo_copy, _MONTH),
    read("update: nothing to do", HOMES, demo_copy, lambda _: ["update"], after=_MONTH.name),
    _CLIP,
    _RESCORE,
    function("score_sale", _SALES, "calls.predictors.score", lambda b: [demo_copy(b).root, _sale(b)]),
    *(_of_sale(name) for name in ("shortlist", "walks", "review", "models scores")),
    *(read(name, HOMES, demo_copy, after=_MONTH.name) for name in ("models list", "models edges", "status", "--help")),
    _REPORT,
    page("the report, opened", _SALES, "report", lambda b: [_report_folder(b) / "index.html"], after=_REPORT.name),
    _UP,
    page("Dagster's lineage, opened", HOMES, "lineage", lambda bench: [demo_copy(bench).root], after=_UP.name),
]
