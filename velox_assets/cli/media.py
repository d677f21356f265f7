"""`velox import media`."""

import datetime as dt
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.session import DATE, import_files, open_home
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
