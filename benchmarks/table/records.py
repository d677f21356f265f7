"""Rows of results, catalogues and ratings."""

from pathlib import Path

from benchmarks.table.bench import Bench
from benchmarks.table.rows import asset, command, counted, empty_home, fresh_path, function, read

_STARTS, _STARTS_IN_PYTHON = (100_000, 10_000_000), (100_000, 3_000_000)
_WORLD, _SALE, _IN_PYTHON = (
    counted(_STARTS, "starts"),
    counted((440, 44_000), "lots"),
    counted(_STARTS_IN_PYTHON, "starts"),
)
_HOME = empty_home("world")


def _world(bench: Bench) -> Path:
    return bench.input("world", bench.pick(_STARTS))


def _rated(bench: Bench) -> list[Path]:
    return [fresh_path(bench, "rated")]


def _catalogue(bench: Bench) -> list[object]:
    return [
        "import",
        "catalogue",
        _world(bench) / "catalogue.csv",
        "--sale=sale",
        "--date=2016-09-09",
        "--currency=USD",
    ]


def _record(bench: Bench) -> list[Path]:
    return [bench.input("record", bench.pick(_STARTS_IN_PYTHON)) / "results.parquet", *_rated(bench)]


_IMPORT = command("import results", _WORLD, _HOME, lambda bench: ["import", "results", _world(bench) / "results.csv"])
_UPDATE = command("update: ratings and labels", _WORLD, _HOME, lambda _: ["update"], after="import catalogue")
_WHOLE = function("rate_results", _IN_PYTHON, "calls.ratings.whole", _record)
_ARITHMETIC = function("its indices and careers", _IN_PYTHON, "calls.ratings.arithmetic", _rated, after=_WHOLE.name)

ROWS = [
    _IMPORT,
    asset("landing and publishing results", ".*_results", _HOME, _IMPORT),
    command("import catalogue", _SALE, _HOME, _catalogue, after=_IMPORT.name),
    _UPDATE,
    asset("ratings", "rate", _HOME, _UPDATE),
    asset("labels, by dbt", "label", _HOME, _UPDATE),
    read("ratings --top 100", _WORLD, _HOME, after=_UPDATE.name),
    command("ratings --format csv", _WORLD, _HOME, after=_UPDATE.name),
    read("countries", _WORLD, _HOME, after=_UPDATE.name),
    read("lots", _SALE, _HOME, lambda _: ["lots", "sale"], after=_UPDATE.name),
    _WHOLE,
    _ARITHMETIC,
    function("the same in pandas", _IN_PYTHON, "calls.ratings.in_pandas", _rated, peer_of=_ARITHMETIC),
]
