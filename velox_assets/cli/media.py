"""`velox import media` and `velox walks`."""

import datetime as dt
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, import_files, open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import say

if TYPE_CHECKING:
    from velox_assets.storage.home import Home

_ROWS_SHOWN = 10
_DAYS_FROM_SALE = 180


def take_media(
    home: "Home",
    paths: Sequence[Path],
    sale: str,
    *,
    taken: dt.date | None = None,
    fps: float | None = None,
    manifest: Path | None = None,
) -> int:
    """Import walks, extract their features, and give the exit status."""
    from velox_assets.defs.media.offers import media_offers
    from velox_assets.storage.media_records import KIND
    from velox_assets.storage.sales import require_sale

    require_sale(home.db, sale)
    offers = media_offers(home, paths, sale, taken=taken, fps=fps, manifest=manifest)
    status = import_files(home, KIND, offers, ["land_media", "publish_media", "extract_walks"])
    report_walks(home, sale)
    _report_copies(home, sale)
    _report_far_dates(home, sale)
    return status


def report_walks(home: "Home", sale: str | None = None) -> None:
    """Say how many walks of a sale, or of each, can be used."""
    for row in home.db.rows(
        """select sale, count(*) as walks, count(*) filter (where usable) as usable
           from records.walks_in_use where sale = coalesce(%s, sale) group by sale order by sale""",
        [sale],
    ):
        why = "" if row.usable == row.walks else " `velox walks` gives the reasons."
        say(f"{row.sale}: {row.usable:,} of {row.walks:,} walks can be used.{why}")


def _report_copies(home: "Home", sale: str) -> None:
    for row in home.db.rows(
        """select string_agg(hip, ', ' order by hip) as hips from records.walks where sale = %s
           group by coalesce(video_sha256, keypoints_sha256) having count(*) > 1 order by 1 limit %s""",
        [sale, _ROWS_SHOWN],
    ):
        say(f"The same file is the walk of hips {row.hips}. `velox walks SALE --remove HIP` takes the wrong one out.")


def _report_far_dates(home: "Home", sale: str) -> None:
    """An editor or a download stamps its own day on a video, and a walk dated after a first start never trains."""
    far = home.db.rows(
        """select distinct walks.hip, taken from records.walks join records.sales using (sale)
           join records.media_files as video on (video.sale, video.sha256) = (walks.sale, video_sha256)
           where walks.sale = %s and stated_taken is null and taken = tagged and abs(taken - date) > %s
           order by taken, hip""",
        [sale, _DAYS_FROM_SALE],
    )
    if far:
        say(
            f"{len(far):,} lots have a video tagged far from the sale's date (hip {far[0].hip}: {far[0].taken}). "
            "If that is when it was copied, import it with --taken: a walk dated after a first start never trains."
        )


@click.command("media")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--sale", required=True, help="The sale, as its catalogue was imported.")
@click.option(
    "--kind",
    type=click.Choice(["walk", "photo", "cardio"], case_sensitive=False),
    default="walk",
    help="Only walks can be imported so far.",
)
@click.option("--taken", type=DATE, help="When they were filmed. Else the manifest's, file's or sale's date.")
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
    kind: str,
    taken: dt.datetime | None,
    manifest: Path | None,
    fps: float | None,
) -> None:
    """Bring in walk videos and DeepLabCut files, named for their hips or listed in a manifest."""
    if kind != "walk":
        raise VeloxError(f"This version has no {kind} model, so nothing was imported. It takes walks only.")
    day = taken.date() if taken else None
    ctx.exit(take_media(open_home(), paths, sale.strip(), taken=day, fps=fps, manifest=manifest))


def _copy_out(home: "Home", rows: Sequence[Any], out: Path) -> None:
    from velox_assets.storage.media import ANGULAR_FIELD, KEYPOINT_VIDEO, KEYPOINTS, RECURRENCE_PLOT

    copied = 0
    try:
        out.mkdir(parents=True, exist_ok=True)
        for row in rows:
            stem = re.sub(r"[^\w-]", "_", f"hip_{row.hip}_{Path(row.file).stem[:60]}_{row.walk_id[:6]}")
            for name in (KEYPOINT_VIDEO, RECURRENCE_PLOT, ANGULAR_FIELD, KEYPOINTS):
                if row.key and home.store.exists(f"{row.key}/{name}"):
                    (out / f"{stem}_{name}").write_bytes(home.store.read(f"{row.key}/{name}"))
                    copied += 1
    except OSError as error:
        raise VeloxError(f"{out} cannot be written ({error.strerror}). Choose another --out.") from None
    say(f"Copied {copied:,} files to {out}.")


def _remove(home: "Home", sale: str, given: Sequence[str]) -> None:
    from velox_assets.readers.cells import normalise_hip
    from velox_assets.storage.media_records import remove_walks

    try:
        hips = None if "all" in given else [normalise_hip(hip) for hip in given]
    except ValueError:
        raise click.BadParameter('give a hip, such as 12 or 12A, or "all".', param_hint="--remove") from None
    with open_runner(home, intake_only=True) as runner:
        filmed = {row.hip for row in home.db.rows("select hip from records.walks where sale = %s", [sale])}
        if unknown := sorted(set(hips or ()) - filmed):
            raise VeloxError(f"{sale} has no walk of hip {', '.join(unknown)}, so nothing was removed.")
        removed = remove_walks(home, sale, hips)
        runner.run("publish_media")
    say(f"Walks removed: {removed:,}. `velox update` brings training and scores into line.")


@click.command()
@click.argument("sale")
@click.option(
    "--remove", multiple=True, metavar="HIP", help="First take out this lot's walks, or \"all\" of the sale's."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Copy each walk's keypoint video and images to this folder.",
)
@format_option
def walks(sale: str, remove: tuple[str, ...], out: Path | None, output_format: str) -> None:
    """List a sale's walks, and why any cannot be used."""
    from velox_assets.storage.sales import require_sale

    home = open_home()
    require_sale(home.db, sale)
    if remove:
        _remove(home, sale, remove)
    rows = home.db.rows(
        """select hip, file, taken, usable, reason, walk_id, key from records.walks_in_use where sale = %s
           order by substring(hip from '[0-9]+')::numeric, hip, file, walk_id""",
        [sale],
    )
    if out:
        _copy_out(home, rows, out)
    print_table(["hip", "file", "taken", "usable", "reason"], [row[:5] for row in rows], output_format)
