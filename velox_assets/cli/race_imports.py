"""`velox import dividends`, `pools` and `workouts`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from velox_assets.cli.files import dates_option, paths_argument
from velox_assets.cli.session import import_files, open_home
from velox_assets.cli.tote_options import AMOUNT


@click.command("dividends")
@paths_argument
@click.option("--per", type=AMOUNT, metavar="X", help="The ticket that dividends are for, if not 1: 10, or 2.")
@dates_option
@click.pass_context
def import_dividends(ctx: click.Context, paths: Sequence[Path], per: float | None, dates: str | None) -> None:
    """Import a tote's dividends.

    The columns are date, country, course, race, pool, combination and dividend, which includes the stake.
    A later file's version of a race's pool replaces the earlier one, which is kept.
    """
    ctx.exit(_take("dividends", paths, {"per": None if per == 1 else per, "dates": dates}))


@click.command("pools")
@paths_argument
@dates_option
@click.pass_context
def import_pools(ctx: click.Context, paths: Sequence[Path], dates: str | None) -> None:
    """Import pool sizes and snapshots.

    The columns are date, country, course, race, pool, combination, time and amount. A row with no combination
    is a pool's total, and one with no time is final.
    """
    ctx.exit(_take("pools", paths, {"dates": dates}))


@click.command("workouts")
@paths_argument
@dates_option
@click.pass_context
def import_workouts(ctx: click.Context, paths: Sequence[Path], dates: str | None) -> None:
    """Import timed workouts.

    Columns: date, horse or horse_id, distance_m and time_s; also course, surface and going, if known.
    """
    ctx.exit(_take("workouts", paths, {"dates": dates}))


def _take(kind: str, paths: Sequence[Path], options: Mapping[str, Any]) -> int:
    from velox_assets.defs.records.offers import offer_tables

    home = open_home()
    with offer_tables(home, paths, options) as offers:
        return import_files(home, kind, offers)
