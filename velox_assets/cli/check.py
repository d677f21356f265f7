"""`velox check`."""

from pathlib import Path

import click

from velox_assets.cli.media import kind_option
from velox_assets.cli.output import format_option, print_table
from velox_assets.errors import VeloxError
from velox_assets.progress import progress


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, readable=False, path_type=Path))
@kind_option
@click.option("--fps", type=click.FloatRange(5, 1000), help="The frame rate as filmed, for slow motion.")
@format_option
def check(paths: tuple[Path, ...], kind: str | None, fps: float | None, output_format: str) -> None:
    """Say whether a walk, photo or scan must be taken again, and why."""
    from velox_assets.readers.media import find_files, form_of
    from velox_assets.readers.verdicts import check_file
    from velox_assets.settings import load_settings
    from velox_ml.video.backbone import WeightsUnavailable

    load_settings()  # which turns the dependencies' telemetry off
    # A table among the videos is a manifest or their keypoints, and nothing that a camera could take again.
    files = [file.path for file in find_files(paths)]
    named = set(paths)
    files = [path for path in files if path in named or form_of(path, path.name) != "keypoints"]
    if not files:
        raise VeloxError(f"There are no walks, photos or scans in {', '.join(map(str, paths))}.")
    try:
        rows = [
            (click.format_filename(path), *check_file(path, kind, fps))
            for path in progress(files, "Checking", unit="file")
        ]
    except WeightsUnavailable as error:
        raise VeloxError(str(error)) from None
    print_table(["file", "kind", "verdict", "reason"], rows, output_format)
