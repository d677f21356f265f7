"""Commands that settle which horse is which."""

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home
from velox_assets.progress import say

_NEXT = "`velox update` applies this to ratings and labels."
_match_ids = click.argument("match_ids", metavar="MATCH_ID...", nargs=-1, required=True)


@click.group()
def matches() -> None:
    """Settle doubtful matches between horses, and between lots and horses."""


@matches.command("list")
@click.option("--all", "everything", is_flag=True, help="Also the links that were made, and your decisions.")
@format_option
def list_(everything: bool, output_format: str) -> None:
    """The matches that wait for you. Until accepted, they link nothing."""
    from velox_assets.storage.ratings_matches import MATCH_COLUMNS, list_matches

    rows = list_matches(open_home().db, everything=everything)
    print_table(MATCH_COLUMNS, rows, output_format)
    if not rows:
        say("No match is in doubt.")


@matches.command()
@_match_ids
def accept(match_ids: tuple[str, ...]) -> None:
    """They are one horse."""
    from velox_assets.storage.ratings_matches import decide

    decide(open_home().db, list(match_ids), same=True)
    say(f"Accepted. {_NEXT}")


@matches.command()
@_match_ids
def reject(match_ids: tuple[str, ...]) -> None:
    """They are different horses. This also parts two that Velox linked."""
    from velox_assets.storage.ratings_matches import decide

    decide(open_home().db, list(match_ids), same=False)
    say(f"Rejected. {_NEXT}")


@matches.command()
@_match_ids
def undo(match_ids: tuple[str, ...]) -> None:
    """Withdraw a decision."""
    from velox_assets.storage import ratings_matches

    ratings_matches.undo(open_home().db, list(match_ids))
    say(f"Undone. {_NEXT}")


@matches.command()
@click.argument("horse_id")
@click.argument("other_horse_id")
def merge(horse_id: str, other_horse_id: str) -> None:
    """Two horses are one, though the records do not show it."""
    from velox_assets.storage.ratings_matches import merge_horses

    say(f"Merged as match {merge_horses(open_home().db, horse_id, other_horse_id)}. {_NEXT}")


@matches.command()
@click.argument("sale")
@click.argument("hip")
@click.argument("horse_id")
def link(sale: str, hip: str, horse_id: str) -> None:
    """A lot became this horse, though the records do not show it."""
    from velox_assets.readers.cells import normalise_hip
    from velox_assets.storage.ratings_matches import link_lot

    try:
        hip = normalise_hip(hip)
    except ValueError as error:
        raise click.BadParameter(f"{hip} {error}.", param_hint="HIP") from None
    say(f"Linked as match {link_lot(open_home().db, sale, hip, horse_id)}. {_NEXT}")
