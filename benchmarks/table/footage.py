"""Rows of walks, photos, scans and pose models."""

from pathlib import Path

from benchmarks.table.bench import Bench, Place
from benchmarks.table.rows import asset, command, counted, fresh_path, function, page
from benchmarks.table.selection import demo_copy

LOTS, _SECONDS, _FRAMES = (5, 200), (10, 100), (3, 30)
_FILM, _CLIPS = counted(_SECONDS, "s of 1080p"), counted(LOTS, "tiny clips")
_PAIRS = counted(LOTS, "of each, tiny")


def _walks(bench: Bench) -> Path:
    return bench.input("walks", bench.pick(LOTS))


def _photos_and_scans(bench: Bench) -> Path:
    return bench.input("photos_and_scans", bench.pick(LOTS))


def _film(bench: Bench) -> Path:
    return bench.input("film", bench.pick(_SECONDS))


def sale_home(bench: Bench) -> Place:
    file = bench.input("catalogue", bench.pick(LOTS)) / "catalogue.csv"
    options = ("--sale=sale", "--date=2019-09-09", "--currency=USD")
    return bench.place("sale", lambda place: place.run("import", "catalogue", file, *options))


def _labelling(bench: Bench) -> list[object]:
    options = ["--out", fresh_path(bench, "project"), "--frames", bench.pick(_FRAMES)]
    return [demo_copy(bench).root, _film(bench) / "video", *options]


def _training(bench: Bench) -> list[object]:
    return ["pose", "train", _walks(bench), "--frames", bench.pick((100, 600)), "--epochs", 1]


_IMPORT = command(
    "import media: walks with keypoints", _CLIPS, sale_home, lambda b: ["import", "media", _walks(b), "--sale=sale"]
)
ALL_IMPORTED = command(
    "import media: photos and scans",
    _PAIRS,
    sale_home,
    lambda bench: ["import", "media", _photos_and_scans(bench), "--sale=sale"],
    after=_IMPORT.name,
)
_WALK = function("a walk's pose and views", _FILM, "calls.media.walk", lambda b: [_film(b), demo_copy(b).root])

ROWS = [
    _IMPORT,
    asset("walk features", "extract_walks", sale_home, _IMPORT),
    ALL_IMPORTED,
    function(
        "extract_photo and extract_scan", _PAIRS, "calls.media.photos_and_scans", lambda b: [_photos_and_scans(b)]
    ),
    command("check", _FILM, sale_home, lambda bench: ["check", _film(bench) / "video"]),
    command("gait: a video", _FILM, demo_copy, lambda bench: ["gait", _film(bench) / "video"]),
    _WALK,
    function("a bare decode, with scaling", _FILM, "calls.media.decode", lambda bench: [_film(bench)], peer_of=_WALK),
    function(
        "the same in stock DeepLabCut",
        (_FILM[0], None),
        "calls.media.in_deeplabcut",
        lambda bench: [_film(bench), demo_copy(bench).root, fresh_path(bench, "deeplabcut")],
        peer_of=_WALK,
    ),
    page("pose label: to the first frame", counted(_FRAMES, "frames of 1080p"), "first_frame", _labelling),
    command("pose train: one epoch", ("100 tiny frames", "600 tiny frames"), sale_home, _training),
]
