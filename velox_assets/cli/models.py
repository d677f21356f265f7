"""`velox models`: looking at versions, and choosing between them."""

from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli.model_findings import clusters, edges, movers, name, needs, scores, table
from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.models.predictors import CLASS_PARTS, DISTANCE, OVERALL

if TYPE_CHECKING:
    from velox_assets.storage.home import Home


@click.group(commands=[needs, table, scores, clusters, name, movers, edges])
def models() -> None:
    """Model versions, their champions, and what they found."""


@models.command("list")
@format_option
def list_(output_format: str) -> None:
    """List every version, with its record on horses that it never saw."""
    from velox_assets.storage.needs import why_no_champion
    from velox_assets.storage.versions import leading_champion

    home = open_home()
    rows = home.db.rows(
        """select predictor, version, alias, as_of, case when predictor <> %s then elite end, auc, precision_top5,
               lift_top5
           from models.versions order by predictor, version""",
        [DISTANCE],
    )
    columns = ["predictor", "version", "alias", "as_of", "elite", "auc", "precision_top5", "lift_top5"]
    print_table(columns, rows, output_format, {"precision_top5": ".0%", "lift_top5": ".1f"})
    if leading_champion(home.db) is None:
        say(f"No yearling predictor has a champion that can rank a sale. {why_no_champion(home)}")


@models.command()
@click.argument("predictor", required=False)
@click.argument("versions", nargs=-1, type=click.IntRange(1, 10**9))
@format_option
def compare(predictor: str | None, versions: tuple[int, ...], output_format: str) -> None:
    """Set versions' records side by side: those named, or else the champion and the newest other.

    Each was measured when it was trained. The gate's reasons compare versions on the same horses.
    """
    from velox_assets.storage.versions import champion_of, metrics_of

    home = open_home()
    predictor = _predictor(home, predictor)
    if len(versions) < 2:
        champion = champion_of(home.db, predictor)
        newest = home.db.rows("select version from models.versions where predictor = %s order by 1 desc", [predictor])
        wanted = [*versions, *([champion.version] if champion else []), *(row.version for row in newest)]
        versions = tuple(sorted(list(dict.fromkeys(wanted))[:2]))
    rows = {f"version_{number}": _version(home, predictor, number) for number in versions}
    metrics = [metrics_of(home.db, row) for row in rows.values()]
    measures = sorted({measure for own in metrics for measure in own}, key=lambda measure: ("/" in measure, measure))
    figures = [(predictor, measure, *(own.get(measure) for own in metrics)) for measure in measures]
    print_table(["predictor", "measure", *rows], figures, output_format, dict.fromkeys(rows, ".4g"))
    for row in rows.values():
        say(f"Version {row.version} ({row.as_of}{', champion' if row.alias else ''}): {row.verdict or 'Not judged.'}")


@models.command()
@click.argument("predictor")
@click.argument("version", type=click.IntRange(1, 10**9))
def promote(predictor: str, version: int) -> None:
    """Make a version the champion, whatever the gate said, and rescore."""
    home = open_home()
    row = _version(home, _predictor(home, predictor), version)
    if not row.passed:
        say(f"The gate did not pass this version. {row.verdict or ''}")
    _move(home, row.predictor, version, "user")


@models.command()
@click.argument("predictor", required=False)
def rollback(predictor: str | None) -> None:
    """Go back to the champion before this one, and rescore. By default, for the predictor that ranks shortlists."""
    from velox_assets.storage.versions import champion_of, moved_aliases, reign

    home = open_home()
    predictor = _predictor(home, predictor)
    if predictor in moved_aliases(home.db):
        with open_runner(home) as runner:
            runner.run_due(["follow_champions"])
    earlier = reign(home.db, predictor)[: -1 if champion_of(home.db, predictor) else None]
    if not earlier:
        raise VeloxError(f"{predictor} has had no earlier champion. `velox models promote` can choose any version.")
    _move(home, predictor, earlier[-1], "rollback")


def _move(home: "Home", predictor: str, version: int, moved_by: str) -> None:
    from velox_assets.storage.versions import leading_champion

    with open_runner(home) as runner:
        move = {"predictor": predictor, "version": version, "moved_by": moved_by}
        runner.run("follow_champions", config={"champions": move})
        runner.run_due(["extract_walks", "score"])
    say(f"{predictor} version {version} is the champion.")
    lead = leading_champion(home.db)
    if predictor in CLASS_PARTS and lead and lead.predictor == OVERALL:
        say(
            f"Shortlists are ranked by overall version {lead.version}, which holds parts of its own and is unchanged. "
            "`velox models rollback overall` goes back there too."
        )


def _predictor(home: "Home", given: str | None) -> str:
    from velox_assets.storage.versions import leading_champion

    trained = [row.predictor for row in home.db.rows("select distinct predictor from models.versions order by 1")]
    if not trained:
        raise VeloxError("No model has been trained yet. `velox models needs` says what each lacks.")
    lead = leading_champion(home.db)
    chosen = given.lower() if given else lead.predictor if lead else trained[0] if len(trained) == 1 else None
    if chosen not in trained:
        raise VeloxError(f"Name a predictor that has versions: {', '.join(trained)}.")
    return str(chosen)


def _version(home: "Home", predictor: str, version: int) -> Any:
    from velox_assets.storage.versions import version_of

    if row := version_of(home.db, predictor, version):
        return row
    raise VeloxError(f"{predictor} has no version {version}. `velox models list` shows those that there are.")
