"""`velox import media`, and the lists of walks, photos and scans."""

import datetime as dt
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, import_files, open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.readers.media_kinds import NOUNS

if TYPE_CHECKING:
    from velox_assets.storage.home import Home
    from velox_assets.storage.intake import Offer

_ROWS_SHOWN = 10
_DAYS_FROM_SALE = 180

kind_option = click.option(
    "--kind",
    type=click.Choice(list(NOUNS), case_sensitive=False),
    help="Without it, pictures are photos, DICOM files and videos of an ultrasound are scans, and the rest are walks.",
)


def take_media(
    home: "Home",
    paths: Sequence[Path],
    sale: str,
    *,
    kind: str | None = None,
    taken: dt.date | None = None,
    fps: float | None = None,
    manifest: Path | None = None,
) -> int:
    """Import walks, photos and scans, extract their features, and give the exit status."""
    from velox_assets.defs.media.offers import media_offers
    from velox_assets.readers.media import find_files
    from velox_assets.storage.sales import require_sale

    require_sale(home.db, sale)
    # In the home, since a sale's videos may not fit where the system keeps temporary files.
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as scratch:
        files = find_files(paths)
        offers = media_offers(home, files, sale, Path(scratch), kind=kind, taken=taken, fps=fps, manifest=manifest)
        if not offers:
            raise VeloxError(
                f"There are no files in {', '.join(map(str, paths))}. Give the folder of walks, photos or scans."
            )
        return take_offers(home, sale, offers)


def take_offers(home: "Home", sale: str, offers: Sequence["Offer"]) -> int:
    from velox_assets.storage.media_records import KIND

    media = [medium for medium in NOUNS if any(offer.options.get("medium", "walk") == medium for offer in offers)]
    stages = ["check_walks", *(f"extract_{NOUNS[medium]}s" for medium in media)]
    status = import_files(home, KIND, offers, stages)
    for medium in media:
        _report_usable(home, medium, sale)
        _report_copies(home, medium, sale)
        _report_far_dates(home, medium, sale)
    _report_loose_ends(home, sale)
    return status


def _report_loose_ends(home: "Home", sale: str) -> None:
    from velox_assets.storage.media_queue import loose_ends

    for line in loose_ends(home, sale):
        say(line)


def report_walks(home: "Home") -> None:
    """Say how many walks of each sale can be used."""
    _report_usable(home, "walk", None)


def _report_usable(home: "Home", medium: str, sale: str | None) -> None:
    noun = NOUNS[medium]
    for row in home.db.rows(
        """select sale, count(*) as takes, count(*) filter (where usable) as usable,
               count(walk_id) filter (where not usable and retake is null) as filmed_well
           from records.takes_in_use left join records.walk_verdicts on walk_id = take_id
           where medium = %s and sale = coalesce(%s, sale) group by sale order by sale""",
        [medium, sale],
    ):
        why = "" if row.usable == row.takes else f" `velox {noun}s` gives the reasons."
        say(f"{row.sale}: {row.usable:,} of {row.takes:,} {noun}s can be used.{why}")
        if row.filmed_well:
            say(f"  Filmed well, and in need only of a pose model that knows such film: {row.filmed_well:,}.")


def _report_copies(home: "Home", medium: str, sale: str) -> None:
    noun = NOUNS[medium]
    for row in home.db.rows(
        """select string_agg(hip, ', ' order by hip) as hips from records.takes_in_use where medium = %s and sale = %s
           group by sha256 having count(*) > 1 order by 1 limit %s""",
        [medium, sale, _ROWS_SHOWN],
    ):
        say(f"The same file is the {noun} of hips {row.hips}. `velox {noun}s SALE --remove HIP` takes one out.")


def _report_far_dates(home: "Home", medium: str, sale: str) -> None:
    """An editor or a download stamps its own day on a file, and a take dated after a first start never trains."""
    far = home.db.rows(
        """select distinct takes.hip, taken from records.takes_in_use as takes join records.sales using (sale)
           join records.media_files using (sale, medium, sha256)
           where medium = %s and sale = %s and stated_taken is null and taken = tagged and abs(taken - date) > %s
           order by taken, hip""",
        [medium, sale, _DAYS_FROM_SALE],
    )
    if far:
        say(
            f"{len(far):,} lots have a {NOUNS[medium]} tagged far from the sale's date (hip {far[0].hip}: "
            f"{far[0].taken}). If that is when it was copied, import it with --taken: one dated after a first start "
            "never trains."
        )


@click.command("media")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--sale", required=True, help="The sale, as its catalogue was imported.")
@kind_option
@click.option("--taken", type=DATE, help="When they were taken. Else the manifest's, file's or sale's date.")
@click.option(
    "--manifest",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table with the columns file and hip, and optionally taken and fps.",
)
@click.option(
    "--fps",
    type=click.FloatRange(5, 1000),
    help="The frame rate as filmed, for keypoint files without their video and for slow motion.",
)
@click.pass_context
def import_media(
    ctx: click.Context,
    paths: tuple[Path, ...],
    sale: str,
    kind: str | None,
    taken: dt.datetime | None,
    manifest: Path | None,
    fps: float | None,
) -> None:
    """Bring in walks, photos and heart scans, named for their hips or listed in a manifest.

    PATHS are files, folders or zips. A file that names no lot, or two, waits in `velox queue`.
    """
    day = taken.date() if taken else None
    ctx.exit(take_media(open_home(), paths, sale.strip(), kind=kind, taken=day, fps=fps, manifest=manifest))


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
