"""Importing results and catalogues, and listing what was set aside."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from velox_assets.cli.files import PATH, dates_option, layout_option, paths_argument
from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, import_files, open_home

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


@click.command("results")
@paths_argument
@layout_option
@dates_option
@click.pass_context
def import_results(ctx: click.Context, paths: Sequence[Path], layout: str | None, dates: str | None) -> None:
    """Import race results.

    PATH is a CSV file (also gzipped), an Excel workbook or Parquet, or a folder or an archive of them.
    Velox's own layout, New Zealand's, Hong Kong's and rpscrape's are recognised by their header.
    A later file's version of a race replaces the earlier one, which is kept.
    """
    ctx.exit(take_results(open_home(), paths, layout, dates))


@click.command("catalogue")
@click.argument("path", type=PATH)
@click.option("--sale", required=True, help="The name by which other commands know this sale.")
@click.option("--date", required=True, type=DATE, metavar="DATE", help="Its first day, as 2024-09-09.")
@click.option("--currency", help="An ISO code, or GNS for guineas, if the file does not say.")
@click.option(
    "--born",
    type=click.IntRange(1900, 2200),
    metavar="YEAR",
    help="The birth year of lots with no foaling date. Otherwise they are yearlings.",
)
@click.option("--replace", is_flag=True, help="Also take out the sale's lots that this file does not have.")
@layout_option
@dates_option
@click.pass_context
def import_catalogue(
    ctx: click.Context,
    path: Path,
    sale: str,
    date: dt.datetime,
    currency: str | None,
    born: int | None,
    replace: bool,
    layout: str | None,
    dates: str | None,
) -> None:
    """Import a sale's catalogue or its results.

    Columns are found by the trade's usual words: hip or lot, sire, dam, sex, foaled, price, buyer.
    A later file's version of a lot replaces the earlier one, which is kept.
    """
    ctx.exit(take_catalogue(open_home(), path, sale, date.date(), currency, born, layout, dates, replace))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also those of files that were imported again since.")
@format_option
def rejects(everything: bool, output_format: str) -> None:
    """List the rows and files that were set aside, and why."""
    from velox_assets.storage.records import standing_rejects

    print_table(["file", "row", "reason"], standing_rejects(open_home().db, everything=everything), output_format)


def take_results(home: "Home", paths: Sequence[Path], layout: str | None = None, dates: str | None = None) -> int:
    """Import results, and give the exit status."""
    from velox_assets.defs.records.offers import offer_results

    with offer_results(home, paths, layout, dates) as offers:
        return import_files(home, "results", offers)


def take_catalogue(
    home: "Home",
    path: Path,
    sale: str,
    date: dt.date,
    currency: str | None = None,
    born: int | None = None,
    layout: str | None = None,
    dates: str | None = None,
    replace: bool = False,
) -> int:
    """Import a catalogue, and give the exit status."""
    from velox_assets.defs.records.offers import offer_catalogues

    options = {"currency": currency, "born": born, "dates": dates, "replace": replace}
    with offer_catalogues(home, [path], sale, date, layout, options) as offers:
        return import_files(home, "catalogue", offers, ["expect_prices"])
