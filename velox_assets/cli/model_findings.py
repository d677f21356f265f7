"""The commands of `velox models` that show what the models learn from, and what they found."""

import click

from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.models.predictors import BIOMECHANICS, CARDIO, CLASS_PARTS, OVERALL, SHORTLIST_ORDER

_CLUSTERED = click.Choice([BIOMECHANICS, CARDIO], case_sensitive=False)
_LONGEST_NAME = 60


@click.command()
@format_option
def needs(output_format: str) -> None:
    """Say how many more labelled horses each predictor needs."""
    from velox_assets.storage import needs

    print_table(needs.Need._fields, needs.needs(open_home()), output_format)


@click.command()
@click.argument("predictor", type=click.Choice([*CLASS_PARTS, OVERALL], case_sensitive=False))
@format_option
def table(predictor: str, output_format: str) -> None:
    """Print a predictor's balanced training table. The pedigree table needs results alone."""
    from velox_assets.storage.publishing import published_date

    db = open_home().db
    if published_date(db) is None:
        raise VeloxError("Nothing has been built yet. Run `velox update`.")
    rows = db.rows(
        """select horse_id, horse, training.rating, label, weight
           from published.training_table as training join published.ratings using (horse_id)
           where predictor = %s order by training.rating desc, horse_id""",
        [predictor],
    )
    print_table(["horse_id", "horse", "rating", "label", "weight"], rows, output_format)


@click.command()
@click.argument("sale")
@format_option
def scores(sale: str, output_format: str) -> None:
    """Print each champion's own probability for every lot of a sale, and its cardio type."""
    from velox_assets.storage.clusters import cardio_types
    from velox_assets.storage.sales import require_sale
    from velox_assets.storage.scores import last_scoring

    home = open_home()
    require_sale(home.db, sale)
    scoring, types = last_scoring(home.db, sale), cardio_types(home)
    lots = home.db.rows(
        """select hip, details -> 'chances' as chances, (details -> 'clusters' ->> 'cardio')::int as type
           from models.scores where scoring_id = %s and details is not null
           order by probability desc nulls last, hip""",
        [scoring and scoring.scoring_id],
    )
    rows = [(lot.hip, *map(lot.chances.get, SHORTLIST_ORDER), types.get(lot.type)) for lot in lots]
    print_table(["hip", *SHORTLIST_ORDER, "cardio_type"], rows, output_format, dict.fromkeys(SHORTLIST_ORDER, ".1%"))
    if not lots:
        say("No champion has scored this sale. Run `velox update`.")


@click.command()
@click.argument("predictor", type=_CLUSTERED)
@format_option
def clusters(predictor: str, output_format: str) -> None:
    """List a champion's clusters, and what their lots became. MLflow has their pictures."""
    from velox_assets.storage.clusters import COLUMNS, describe_clusters

    rows = describe_clusters(open_home(), predictor)
    print_table(COLUMNS, rows, output_format, {"elite_rate": ".1%", "avg_distance_m": ".0f"})


@click.command()
@click.argument("predictor", type=_CLUSTERED)
@click.argument("cluster", type=int)
@click.argument("name")
def name(predictor: str, cluster: int, name: str) -> None:
    """Name a cluster, such as a type of heart. The name stays with it in later versions."""
    from velox_assets.storage.clusters import name_cluster

    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise click.BadParameter(f"give a name of 1 to {_LONGEST_NAME} characters.", param_hint="NAME")
    name_cluster(open_home(), predictor, cluster, name)


@click.command()
@click.argument("sale", required=False)
@click.option("--top", type=click.IntRange(1, 10**9), default=20, show_default=True)
@format_option
def movers(sale: str | None, top: int, output_format: str) -> None:
    """List the lots whose probability the last change of champion moved most."""
    from velox_assets.storage.rescoring import MOVERS, biggest_movers
    from velox_assets.storage.sales import require_sale

    home = open_home()
    if sale:
        require_sale(home.db, sale)
    shown_as = {"before": ".1%", "probability": ".1%", "change": "+.1%"}
    print_table(MOVERS, biggest_movers(home, top, sale), output_format, shown_as)


@click.command()
@format_option
def edges(output_format: str) -> None:
    """List the scores of horses just short of elite, and just above the bottom group."""
    from velox_assets.storage.rescoring import EDGES, edge_cases

    print_table(EDGES, edge_cases(open_home()), output_format, {"probability": ".1%", "lift": ".1f"})
