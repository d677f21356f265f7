"""`velox walks`, `velox photos` and `velox scans`."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.readers.media_kinds import NOUNS

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


def _copy_out(home: "Home", rows: Sequence[Any], names: Sequence[str], out: Path) -> None:
    copied = 0
    try:
        out.mkdir(parents=True, exist_ok=True)
        for row in rows:
            stem = re.sub(r"[^\w-]", "_", f"hip_{row.hip}_{Path(row.file).stem[:60]}_{row.take_id[:6]}")
            for name in names:
                if row.key and home.store.exists(f"{row.key}/{name}"):
                    (out / f"{stem}_{name}").write_bytes(home.store.read(f"{row.key}/{name}"))
                    copied += 1
    except OSError as error:
        raise VeloxError(f"{out} cannot be written ({error.strerror}). Choose another --out.") from None
    say(f"Copied {copied:,} files to {out}.")


def _remove(home: "Home", medium: str, sale: str, given: Sequence[str]) -> None:
    from velox_assets.readers.cells import normalise_hip
    from velox_assets.storage.media_records import remove_takes

    try:
        hips = None if "all" in given else [normalise_hip(hip) for hip in given]
    except ValueError:
        raise click.BadParameter('give a hip, such as 12 or 12A, or "all".', param_hint="--remove") from None
    noun = NOUNS[medium]
    with open_runner(home) as runner:
        if unknown := sorted(set(hips or ()) - {row.hip for row in _takes(home, medium, sale)}):
            raise VeloxError(f"{sale} has no {noun} of hip {', '.join(unknown)}, so nothing was removed.")
        removed = remove_takes(home, medium, sale, hips)
        runner.run("publish_media")
    say(f"{noun.capitalize()}s removed: {removed:,}. `velox update` brings training and scores into line.")


def _takes(home: "Home", medium: str, sale: str) -> Sequence[Any]:
    return home.db.rows(
        """select hip, file, taken, takes.usable, takes.reason, take_id, takes.key, measures
           from records.takes_in_use as takes left join records.take_features using (take_id)
           where medium = %s and sale = %s
           order by substring(hip from '[0-9]+')::numeric, hip, file, take_id""",
        [medium, sale],
    )


def _listing(medium: str, shown: str) -> Callable[[Callable[..., None]], click.Command]:
    """Makes the command that lists one medium."""
    noun = NOUNS[medium]

    def command(function: Callable[..., None]) -> click.Command:
        function = format_option(function)
        function = click.option(
            "--out",
            type=click.Path(file_okay=False, path_type=Path),
            help=f"Copy each {noun}'s {shown} to this folder.",
        )(function)
        function = click.option(
            "--remove", multiple=True, metavar="HIP", help=f'First take out this lot\'s {noun}s, or "all" of them.'
        )(function)
        return click.command()(click.argument("sale")(function))

    return command


def _list(
    medium: str,
    files: Sequence[str],
    measures: Sequence[str],
    sale: str,
    remove: Sequence[str],
    out: Path | None,
    output_format: str,
) -> None:
    from velox_assets.storage.sales import require_sale

    home = open_home()
    require_sale(home.db, sale)
    if remove:
        _remove(home, medium, sale, remove)
    rows = _takes(home, medium, sale)
    if out:
        _copy_out(home, rows, files, out)
    print_table(
        ["hip", "file", "taken", "usable", *measures, "reason"],
        [(*row[:4], *map((row.measures or {}).get, measures), row.reason) for row in rows],
        output_format,
        {"heart_rate_bpm": ".0f", "beats": ".1f"},
    )


@_listing("walk", "keypoint video and images")
def walks(**options: Any) -> None:
    """List a sale's walks, and why any cannot be used."""
    from velox_assets.storage.media import ANGULAR_FIELD, KEYPOINT_VIDEO, KEYPOINTS, RECURRENCE_PLOT
    from velox_assets.storage.takes import PICTURE

    _list("walk", (PICTURE, KEYPOINT_VIDEO, RECURRENCE_PLOT, ANGULAR_FIELD, KEYPOINTS), (), **options)


@_listing("photo", "crop")
def photos(**options: Any) -> None:
    """List a sale's photos with each horse's proportions, and why any cannot be used."""
    from velox_assets.storage.takes import PICTURE
    from velox_ml.photo.features import PROPORTIONS

    _list("photo", (PICTURE,), PROPORTIONS, **options)


@_listing("cardio", "sector, as a picture and a video,")
def scans(**options: Any) -> None:
    """List a sale's heart scans with their heart rates, and why any cannot be used."""
    from velox_assets.storage.takes import PICTURE, SECTOR_VIDEO
    from velox_ml.cardio.features import MEASURES

    _list("cardio", (PICTURE, SECTOR_VIDEO), MEASURES, **options)
