"""`velox gait`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import SOME_SET_ASIDE, open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_ml.gait.names import MEASURES, NOTES

_FACTS = ("frames", "fps", "direction", "strides")
_COLUMNS = ("file", *_FACTS, *MEASURES, "stride_frames", "gait", "points_from", "note")
_WALKS_ABREAST = 3
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, readable=False, path_type=Path))
@click.option(
    "--fps",
    type=click.FloatRange(5, 1000),
    help="The frame rate as filmed: for slow motion, and for keypoint files without their video.",
)
@click.option("--keypoints", type=_FOLDER, help="Write each video's points here, as DeepLabCut's <stem>.csv.")
@click.option("--out", type=_FOLDER, help="Write each walk's footfall plot and overlay video here.")
@format_option
def gait(
    paths: tuple[Path, ...], fps: float | None, keypoints: Path | None, out: Path | None, output_format: str
) -> None:
    """Measure the stride of each walk, from videos or DeepLabCut files."""
    from velox_assets.cli.gait_reading import GaitReader
    from velox_assets.readers.walk_files import distinct_stems, find_walks

    walks = find_walks(paths)
    if not walks:
        raise VeloxError(f"{', '.join(map(str, paths))} holds no video or DeepLabCut file.")
    reader = GaitReader(open_home(), fps, keypoints, out)
    stems = distinct_stems([files.path for files in walks])
    readings = list(map(reader.read, progress(walks, "Measuring", unit="walk"), stems))
    rows = [reading.row for reading in readings]
    for row in rows:
        if row["note"]:
            say(f"{row['file']}: {row['note']}")
    if any(row.get("strides") and row.get("fps") is None for row in rows):
        say("A keypoint file has no frame rate, so its times are empty. Give --fps, or its video.")

    if output_format == "table":
        _print_side_by_side(rows)
    else:
        repeatability = {f"{name}_repeatability": NOTES[name].repeatability for name in MEASURES}
        cells = ([*map(row.get, _COLUMNS), *repeatability.values()] for row in rows)
        print_table([*_COLUMNS, *repeatability], cells, output_format)
    if any(reading.failed for reading in readings):
        sys.exit(1 if all(reading.failed for reading in readings) else SOME_SET_ASIDE)


def _print_side_by_side(rows: Sequence[Mapping[str, Any]]) -> None:
    """A line for each measure, since a line for each walk would be wider than any screen."""

    def shown(name: str, value: Any) -> str:
        form = NOTES[name].shown_as if name in NOTES else ".4g" if isinstance(value, float) else ""
        return "" if value is None else format(value, form)

    for start in range(0, len(rows), _WALKS_ABREAST):
        block = rows[start : start + _WALKS_ABREAST]
        names = [Path(row["file"]).name for row in block]
        lines = [["file", *(names if len(set(names)) == len(names) else (row["file"] for row in block))]]
        lines[0] += ["repeatability", "at_one_speed", "varies_by"]
        for name in ("gait", *_FACTS, *MEASURES, "stride_frames"):
            beside = [""] * 3
            if note := NOTES.get(name):
                at_one_speed = "" if note.at_one_speed is None else f"{note.at_one_speed:.2f}"
                beside = [f"{note.repeatability:.2f}", at_one_speed, shown(name, note.within_sd)]
            lines.append([name, *(shown(name, row.get(name)) for row in block), *beside])
        print_table(lines[0], lines[1:], "table")
        click.echo()
    say(
        "Repeatability is 1 where a horse always measures the same, and 0 where the measure says nothing of the "
        "horse. `varies_by` is one horse's standard deviation. Both are from ridden horses filmed on different days."
    )
