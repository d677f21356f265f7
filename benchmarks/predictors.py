"""Judges the predictors of a finished demo against the stud's hidden truth, and times its monthly cycle.

    velox demo --size full --months 12 && python benchmarks/predictors.py [--choices]

Run both on one day. `--choices` also trains with global heads, and on everyone. Every figure is from simulated horses.
"""

import argparse
import dataclasses
import datetime as dt

import numpy as np
import pandas as pd
from scipy.stats import norm
from threadpoolctl import threadpool_limits

from velox_assets.demo.files import StudFiles
from velox_assets.demo.stud import SIZES, simulate
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home
from velox_assets.storage.inputs import load_takes
from velox_assets.storage.media import pose_model_in_use
from velox_assets.storage.populations import load_population
from velox_assets.storage.versions import latest_of, metrics_of
from velox_ml.evaluation.skill import Trial
from velox_ml.models.part import fit_part
from velox_ml.models.predictors import CLASS_PARTS, OVERALL
from velox_ml.models.rules import TrainingRules
from velox_ml.models.training import assemble

TRACES = {"trace": "walks", "photo_trace": "photos", "scan_trace": "scans"}


def best_possible_auc(home: Home) -> float:
    """Of a judge who knows each lot's true breeding and the exact trace in each medium that it has."""
    recipe = StudFiles(home.settings.home / "stud").recipe()
    stud = simulate(SIZES[recipe.size], recipe.signal, recipe.seed, dt.date.today())
    hidden = pd.concat(sale.lots.drop(columns="price").assign(sale=sale.name) for sale in stud.sales).astype(
        {"hip": str}
    )
    listed = home.db.frame("select sale, hip from published.populations where predictor = 'overall' order by horse_id")
    lots, chance = listed.merge(hidden, how="left"), np.zeros(len(listed))
    for held, rows in lots.groupby([lots[count] > 0 for count in TRACES.values()]).indices.items():
        seen = ["page", *(trace for trace, has in zip(TRACES, held, strict=True) if has)]
        design = np.column_stack([lots[seen], np.ones(len(lots))])
        expected = design @ np.linalg.lstsq(design, lots["ability"])[0]
        chance[rows] = norm.sf(lots["ability"].quantile(0.93), expected[rows], np.std(lots["ability"] - expected))
    horses = load_population(home.db, OVERALL, home.settings.training).horses
    return Trial(chance, horses.elite, horses.sale_day).of(horses.judged & horses.later).auc()


def print_later_crops(home: Home) -> None:
    metrics, best = metrics_of(home.db, latest_of(home.db, OVERALL)), best_possible_auc(home)
    aucs = {"overall": metrics["auc_later_crop"], "plain average": metrics["auc_later_crop_plain_average"]}
    aucs |= {name: metrics.get(f"{name}/auc_later_crop_on_everyone") for name in CLASS_PARTS}
    print("\nAUC on the later crops, trained on earlier ones:")
    print(pd.Series(aucs | {"the hidden signal": best}).round(4).to_string())
    print(f"Share of the possible AUC above 0.5: {(aucs['overall'] - 0.5) / (best - 0.5):.1%}")
    print(f"Calibration error: {metrics['calibration_error_later_crop']:.2%}")
    counts = "select predictor, horses, settled_elite, elite as elite_in_table from published.predictor_counts"
    print(home.db.frame(counts).to_string(index=False))


def print_months(home: Home) -> None:
    months = home.db.frame(
        """with runs as (
               select pipeline_name as job, end_time - start_time as seconds,
                   count(*) filter (where pipeline_name = 'rate') over (order by id) as month
               from dagster.runs
           )
           select month, sum(seconds) filter (where job in ('rate', 'label')) as ratings_and_labels_s,
               sum(seconds) filter (where job ~ '^train_' or job = 'score') as retrain_and_rescore_s,
               count(*) filter (where job ~ '^train_') as trained,
               count(*) filter (where job ~ '^extract_') as extractions
           from runs where month > 0 group by month order by month"""
    )
    print(f"\n{months.round(0).to_string(index=False)}")
    promoted = "select predictor, count(*) as versions, count(*) filter (where passed) as promoted from models.versions"
    print(home.db.frame(f"{promoted} group by predictor").to_string(index=False))


def print_choices(home: Home) -> None:
    default, pose_model = TrainingRules(), pose_model_in_use(home)
    members = {name: load_population(home.db, name, default) for name in (*CLASS_PARTS, OVERALL)}
    takes = {
        name: load_takes(home, own.medium, pose_model, members[name].take_ids) for name, own in CLASS_PARTS.items()
    }
    rows = {}
    for choice in ({}, {"heads": "global"}, {"table": "everyone"}):
        rules = dataclasses.replace(default, **choice)
        fits = {
            name: fit_part(own, members[name].horses, takes[name], rules, None) for name, own in CLASS_PARTS.items()
        }
        metrics = assemble(fits, members[OVERALL].horses, rules, extractor="").record.metrics
        shown = ("auc", "auc_low", "auc_high", "auc_later_crop", "calibration_error_later_crop", "biomechanics/auc")
        rows[str(choice or "default")] = {name: metrics[name] for name in shown}
    print(f"\n{pd.DataFrame(rows).round(4).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--choices", action="store_true")
    options, home = parser.parse_args(), Home(load_settings(demo=True))
    print("Simulated horses.")
    print_later_crops(home)
    print_months(home)
    if options.choices:
        with threadpool_limits(1):
            print_choices(home)


if __name__ == "__main__":
    main()
