"""`velox report` and `velox review`."""

import datetime as dt
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say

if TYPE_CHECKING:
    from velox_assets.defs.sale_day.review import Picks

_PICKERS = {"velox": "Velox's top {:,}", "price": "The dearest {:,}", "all": "All {:,}"}


@click.command()
@click.argument("sale")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--hips", multiple=True, metavar="12,45", help="Put these lots on your list, each with its video.")
@click.option(
    "--videos",
    type=click.IntRange(min=0),
    default=60,
    show_default=True,
    help="Make the videos of so many of the best lots. Each is made only once.",
)
@click.option("--as-of", type=DATE, help="Show what Velox said by the end of that day.")
def report(sale: str, out: Path, hips: Sequence[str], videos: int, as_of: dt.datetime | None) -> None:
    """Write a sale's lots as a page and a spreadsheet that need no network."""
    from velox_assets.defs.sale_day.cards import gather_report
    from velox_assets.defs.sale_day.footage import place_media
    from velox_assets.reports.sale_folder import MEDIA, PAGE, SHEET, ReportFolder, sheet_digest
    from velox_assets.reports.sale_page import sale_page
    from velox_assets.reports.sale_sheet import sale_sheet

    home = open_home()
    gathered = gather_report(home, sale, as_of.date() if as_of else None, _hips(hips))
    if unknown := sorted(set(gathered.marked) - {card.hip for card in gathered.cards}):
        say(f"Not in the sale, or withdrawn: hip {', '.join(unknown)}.")
    try:
        folder = ReportFolder(out)
        media, sheet = place_media(home, gathered, folder, videos), sale_sheet(gathered)
        kept = folder.finish(sale_page(gathered, media, out, sheet_digest(sheet)), sheet)
    except OSError as error:
        raise VeloxError(
            f"{error.filename or out} cannot be written ({error.strerror}). Close {SHEET} if it is open, "
            "or choose another --out."
        ) from None
    for line in (*gathered.notes, *gathered.next_steps):
        say(line)
    if kept:
        say(f"The spreadsheet that you had edited is kept as {kept}.")
    filmed = sum(bool(own.video) for own in media.values())
    withdrawn = f" Withdrawn, and left out: {len(gathered.withdrawn):,}." if gathered.withdrawn else ""
    say(f"{len(gathered.cards):,} lots, {filmed:,} with a video.{withdrawn}")
    say(f"To carry the report, copy {PAGE}, {SHEET} and the folder {MEDIA}. Open this in a browser:")
    click.echo(click.format_filename(out / PAGE))


def _hips(given: Sequence[str]) -> list[str]:
    if not given:
        return []
    from velox_assets.readers.cells import normalise_hip

    try:
        return list(dict.fromkeys(normalise_hip(hip) for hip in re.findall(r"[^\s,;]+", " ".join(given))))
    except ValueError:
        raise click.BadParameter(
            "give hips with commas between them, such as 12,45,103A.", param_hint="--hips"
        ) from None


@click.command()
@click.argument("sale")
@click.option("--top", type=click.IntRange(min=1), help="How many lots each picks. A tenth, up to 30, unless given.")
@click.option("--as-of", type=DATE, help="Review what Velox said by the end of that day, not at the sale.")
@click.option("--all", "everything", is_flag=True, help="List every lot, not only those that were picked.")
@click.option("--summary", is_flag=True, help="Print a row for each way of picking, in place of the lots.")
@format_option
def review(
    sale: str, top: int | None, as_of: dt.datetime | None, everything: bool, summary: bool, output_format: str
) -> None:
    """Set what Velox said of a sale beside what its lots became, and beside price alone."""
    from velox_assets.defs.sale_day.review import Picks, ReviewedLot, review_sale

    found = review_sale(open_home(), sale, as_of.date() if as_of else None, top)
    shown_as = dict.fromkeys(["probability", "elite_rate", "low", "high"], ".1%") | {"price": ",.0f", "spent": ",.0f"}
    if summary:
        print_table(Picks._fields, found.picks, output_format, shown_as)
    else:
        print_table(
            ReviewedLot._fields, [lot for lot in found.lots if everything or lot.picked_by], output_format, shown_as
        )
    for line in (*found.notes, *([] if summary else map(_in_words, found.picks))):
        say(line)


def _in_words(picks: "Picks") -> str:
    who = _PICKERS[picks.picked_by].format(picks.lots) + (f", which cost {picks.spent:,.0f}" if picks.spent else "")
    if not picks.known:
        return f"{who}: no outcome is known yet."
    return (
        f"{who}: {picks.elite:,} elite of {picks.known:,} known, or {picks.elite_rate:.0%} "
        f"(95% interval {picks.low:.0%} to {picks.high:.0%}). Velox's chances added up to {picks.expected_elite:.1f}."
    )
