"""Commands that show ratings, countries, lots and careers, and the one that imports a provider's file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, import_files, open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say

if TYPE_CHECKING:
    import datetime as dt

    from velox_assets.storage.ratings_published import Horse

_NOT_YET = "Nothing is rated yet. Run `velox import results PATH`, then `velox update`."
_WHOLE_NUMBERS = dict.fromkeys(("avg_distance_m", "distance_m"), ".0f") | dict.fromkeys(
    ("price", "purse", "money", "cohort_money"), ",.0f"
)


@click.command()
@click.option("--top", type=click.IntRange(min=1), help="Only this many, from the best down.")
@format_option
def ratings(top: int | None, output_format: str) -> None:
    """Every horse with a start, the best first."""
    from velox_assets.storage import ratings_published as published

    home = open_home()
    rows = published.rated_horses(home.db, top) if published.is_published(home.db) else []
    print_table(published.RATING_COLUMNS, rows, output_format, _WHOLE_NUMBERS)
    if not rows:
        say(_NOT_YET)
        return
    for note in published.unlabelled_notes(home.db, home.settings.labels):
        say(note)
    for note in published.country_notes(home.db, home.settings.ratings):
        say(note)


@click.command()
@click.option("--seasons", is_flag=True, help="Each country's seasons instead, and whether they are whole.")
@format_option
def countries(seasons: bool, output_format: str) -> None:
    """What a performance in each country is worth."""
    from velox_assets.storage import ratings_published as published

    home = open_home()
    columns = published.SEASON_COLUMNS if seasons else published.COUNTRY_COLUMNS
    read = published.season_rows if seasons else published.country_rows
    rows = read(home.db) if published.is_published(home.db) else []
    print_table(columns, rows, output_format)
    for note in published.country_notes(home.db, home.settings.ratings) if rows else [_NOT_YET]:
        say(note)


@click.command()
@click.argument("sale")
@format_option
def lots(sale: str, output_format: str) -> None:
    """A sale's lots, with the careers that they have had."""
    from velox_assets.storage.ratings_published import LOT_COLUMNS, lot_rows

    rows = lot_rows(open_home().db, sale)
    print_table(LOT_COLUMNS, (row[: len(LOT_COLUMNS)] for row in rows), output_format, _WHOLE_NUMBERS)
    if any(row.doubtful is None for row in rows):
        say("`velox update` will look for these lots' careers.")
        return
    linked = sum(row.starts is not None for row in rows)
    unlinked_share = 1 - linked / max(len(rows), 1)
    say(f"{linked:,} of {len(rows):,} lots are linked to a career; {unlinked_share:.1%} are unlinked.")
    if doubtful := sum(row.doubtful for row in rows):
        say(f"{doubtful:,} more may be: settle them with `velox matches list`.")


@click.command()
@click.argument("name")
@format_option
def horse(name: str, output_format: str) -> None:
    """A career, and how its rating came about, race by race. NAME may also be a horse_id."""
    from velox_assets.storage import ratings_published as published

    home = open_home()
    if not published.is_published(home.db):
        raise VeloxError(_NOT_YET)
    found = published.find_horses(home.db, name, home.settings.labels)
    if not found:
        raise VeloxError(f"No horse named {name} has a flat start. `velox ratings` lists those that have.")
    if len(found) > 1:
        choices = "".join(f"\n  {_describe(row)}" for row in found)
        raise VeloxError(f"{len(found)} horses have been named {name}. Give one of their ids:{choices}")
    career = published.career(home.db, found[0])
    print_table(published.CAREER_COLUMNS, career.races, output_format, _WHOLE_NUMBERS)
    for line in _explain(career):
        say(line)


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--date", type=DATE, help="When the provider answered. Default: the file's latest start.")
@click.pass_context
def import_ratings(ctx: click.Context, path: Path, date: "dt.datetime | None") -> None:
    """A ratings provider's answers, as a file, or a folder or an archive of them."""
    from velox_assets.defs.records.offers import offer_ratings

    home = open_home()
    with offer_ratings(home, [path], date.date() if date else None) as offers:
        ctx.exit(import_files(home, "ratings", offers))


def _describe(horse: Any) -> str:
    facts = [
        f"{horse.horse or 'Unnamed'} (id {horse.horse_id})",
        horse.sex,
        horse.birth_year and f"born {horse.birth_year}",
        horse.sire and f"by {horse.sire}",
        horse.dam and f"out of {horse.dam}",
        f"{horse.starts} start{'s' * (horse.starts != 1)}, mostly in {horse.home_country}",
    ]
    return ", ".join(filter(None, facts))


def _explain(career: "Horse") -> list[str]:
    horse = career.summary
    lines = [f"{_describe(horse)}."]
    for lot in career.lots:
        price = f", sold for {lot.price:,.0f} {lot.currency or ''}".rstrip() if lot.price else ""
        lines.append(f"Hip {lot.hip} at {lot.sale}{price}.")
    if horse.rating is not None:
        if horse.source == "provider":
            how = f"the provider's {horse.raw_rating:.2f}, times the weight of {horse.home_country}"
        else:
            starts = "the starts that count" if horse.rated_starts else "its starts"
            how = f"the mean of season_index times weight over {starts}"
        lines.append(f"Rating {horse.rating:.2f}: {how}.")
    elif horse.raw_rating is not None:
        lines.append(f"Raw rating {horse.raw_rating:.2f}, before any country weight.")
    lines.append(f"Label: {horse.label}." if horse.label else f"No label: {horse.why_unlabelled}.")
    return lines
