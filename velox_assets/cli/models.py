"""`velox models`."""

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home
from velox_assets.progress import say


@click.group()
def models() -> None:
    """Model versions, and the tables that they train on."""


@models.command("list")
@format_option
def list_(output_format: str) -> None:
    """List every version, with its record on horses that it never saw."""
    from velox_assets.storage.versions import BIOMECHANICS, champion_of, why_no_champion

    home = open_home()
    columns = ["predictor", "version", "alias", "as_of", "elite", "auc", "precision_top5", "lift_top5"]
    rows = home.db.rows(f"select {', '.join(columns)} from models.versions order by predictor, version")
    print_table(columns, rows, output_format, {"precision_top5": ".0%", "lift_top5": ".1f"})
    if champion_of(home.db, BIOMECHANICS) is None:
        say(f"There is no champion. {why_no_champion(home.db, BIOMECHANICS, home.settings.training.gate_min_elite)}")


@models.command()
@click.argument("predictor", type=click.Choice(["biomechanics", "pedigree"], case_sensitive=False))
@format_option
def table(predictor: str, output_format: str) -> None:
    """Print a predictor's balanced training table. The pedigree table needs results alone."""
    from velox_assets.errors import VeloxError
    from velox_assets.storage.publishing import published_date

    db = open_home().db
    if published_date(db) is None:
        raise VeloxError("Nothing has been built yet. Run `velox update`.")
    columns = ["horse_id", "horse", "rating", "label", "weight"]
    rows = db.rows(
        """select horse_id, horse, training.rating, label, weight
           from published.training_table as training join published.ratings using (horse_id)
           where predictor = %s order by training.rating desc, horse_id""",
        [predictor],
    )
    print_table(columns, rows, output_format)
