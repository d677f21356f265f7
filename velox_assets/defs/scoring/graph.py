"""Scores for every sale whose lots, media or champions have changed."""

from statistics import fmean
from typing import Any

import dagster as dg

from velox_assets.defs.metadata import mlflow_links, preview, table_metadata
from velox_assets.defs.resources import HomeResource
from velox_assets.defs.scoring.champions import champions, unready_sales
from velox_assets.defs.scoring.sale import score_sale
from velox_assets.progress import progress, say
from velox_assets.storage.bundles import load_bundle
from velox_assets.storage.home import Home
from velox_assets.storage.rescoring import MOVERS, biggest_movers, edge_cases
from velox_assets.storage.scores import add_scoring, drifted_sales, last_scoring, scoring_due

_MOVERS_SHOWN = 20
_LATEST_FIRST = "models.scores order by scoring_id desc"
_INPUTS = ["walk_features", "photo_features", "scan_features", "pedigrees", "catalogues"]


@dg.asset(group_name="scoring", kinds={"postgres"}, deps=[champions, *_INPUTS])
def scores(home: HomeResource) -> dg.MaterializeResult:
    """Each lot's chance of becoming elite and its distance, with the versions, the inputs and the time. Append-only."""
    due = scoring_due(home.db)
    if due is None:
        return dg.MaterializeResult(metadata={"sales scored": 0, **table_metadata(home.db, _LATEST_FIRST)})
    bundles = {name: load_bundle(home, champion) for name, champion in due.champions.items()}
    unready = unready_sales(home) & due.inputs.keys()
    if unready:
        say(f"  These sales keep their earlier scores until `velox update`: {', '.join(sorted(unready))}.")
    sales = [sale for sale in due.inputs if sale not in unready]
    before = [last_scoring(home.db, sale) for sale in sales]
    for sale in progress(sales, "Scoring sales", unit="sale"):
        scored = score_sale(home, sale, bundles, due.lead.predictor)
        add_scoring(home.db, due, sale, scored.base_rate, scored.drift, scored.scores)
        if scored.drift:
            say(f"  The sale {sale} differs from training. {scored.drift}")
    lead = (due.lead.predictor, due.lead.version)
    metadata: dict[str, Any] = {"sales scored": len(sales), "model": "{} version {}".format(*lead)}
    if sales and not any(last and (last.predictor, last.version) == lead for last in before):
        metadata |= _report_change(home)
    table = table_metadata(home.db, _LATEST_FIRST)
    return dg.MaterializeResult(metadata=metadata | mlflow_links(home, *lead) | table)


def _report_change(home: Home) -> dict[str, Any]:
    movers, edges = biggest_movers(home, _MOVERS_SHOWN), edge_cases(home)
    means = {
        edge: fmean(row.probability for row in edges if row.edge == edge)
        for edge in dict.fromkeys(row.edge for row in edges)
    }
    if means:
        shown = " and ".join(f"{mean:.1%} for the {edge}" for edge, mean in means.items())
        say(f"  Edge cases: a mean probability of {shown}. `velox models edges` lists them.")
    if movers:
        top = movers[0]
        say(
            f"  Biggest mover: hip {top.hip} of {top.sale}, from {top.before:.1%} to {top.probability:.1%}. "
            "`velox models movers` lists more."
        )
    return {"edge cases' mean probability": means} | ({"biggest movers": preview(MOVERS, movers)} if movers else {})


@dg.asset_check(asset=scores, description="Each sale's media are like those that the models learned from.")
def media_are_like_training(home: HomeResource) -> dg.AssetCheckResult:
    drifted = drifted_sales(home.db)
    return dg.AssetCheckResult(passed=not drifted, severity=dg.AssetCheckSeverity.WARN, metadata={"sales": drifted})


ASSETS = {"follow_champions": [champions], "score": [scores]}
CHECKS = [media_are_like_training]
