"""`velox shortlist`."""

import datetime as dt
from typing import TYPE_CHECKING

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, open_home
from velox_assets.progress import say
from velox_ml.ratings.rules import DISTANCE_CATEGORIES

if TYPE_CHECKING:
    from velox_assets.storage.shortlist import Shortlist

_SEXES = {"colt": "male", "male": "male", "c": "male", "filly": "female", "female": "female", "f": "female"}


@click.command()
@click.argument("sale")
@click.option("--top", type=click.IntRange(min=1), help="Only the best N lots.")
@click.option("--sex", type=click.Choice(list(_SEXES), case_sensitive=False), help="Only colts, or only fillies.")
@click.option("--distance", type=click.Choice(DISTANCE_CATEGORIES, case_sensitive=False), help="Only one category.")
@click.option(
    "--max-price", type=click.FloatRange(min=0), help="Leave out lots that sold for more, or are expected to."
)
@click.option("--as-of", type=DATE, help="Show what Velox said by the end of that day.")
@format_option
def shortlist(
    sale: str,
    top: int | None,
    sex: str | None,
    distance: str | None,
    max_price: float | None,
    as_of: dt.datetime | None,
    output_format: str,
) -> None:
    """Rank a sale's lots by their chance of becoming elite."""
    from velox_assets.storage.shortlist import read_shortlist

    lots = read_shortlist(
        open_home(),
        sale,
        top=top,
        sex=_SEXES.get(sex or ""),
        distance=distance,
        max_price=max_price,
        as_of=as_of.date() if as_of else None,
    )
    print_shortlist(lots, output_format)


def print_shortlist(lots: "Shortlist", output_format: str) -> None:
    from velox_assets.storage.shortlist import COLUMNS

    print_table(COLUMNS, lots.rows, output_format, {"probability": ".1%", "low": ".1%", "high": ".1%", "lift": ".1f"})
    for note in (*lots.basis, *lots.notes):
        say(note)
