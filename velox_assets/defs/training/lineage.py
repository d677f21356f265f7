"""The steps of each predictor's training, as assets."""

import dagster as dg

from velox_ml.models.predictors import CLASS_PARTS, DISTANCE, OVERALL

_FEATURES = {"walk": "walk_features", "photo": "photo_features", "cardio": "scan_features", "pedigree": "pedigrees"}


def gate_of(predictor: str) -> dg.AssetKey:
    return dg.AssetKey([predictor, "gate"])


def steps_of(predictor: str) -> list[dg.AssetSpec]:
    """In the order in which they are made."""
    specs: list[dg.AssetSpec] = []

    def step(name: str, description: str, kind: str, *deps: dg.AssetKey | str) -> dg.AssetKey:
        key = dg.AssetKey([predictor, name])
        specs.append(
            dg.AssetSpec(key, deps=deps, description=description, kinds={kind}, group_name=predictor, skippable=True)
        )
        return key

    population = step(
        "population", "Every horse that has the input, with its outcome and its fold.", "postgres", "published_labels"
    )
    if predictor == OVERALL:
        inputs = [population, *(dg.AssetKey([name, "stack"]) for name in CLASS_PARTS)]
    elif predictor == DISTANCE:
        about = "The {} predictor's path, with stayers against sprinters in the place of elite against slow."
        inputs = [
            step(f"{name}_model", about.format(name), "scikitlearn", population, _FEATURES[design.medium])
            for name, design in CLASS_PARTS.items()
        ]
    else:
        design = CLASS_PARTS[predictor]
        sources: list[dg.AssetKey | str] = [population, _FEATURES[design.medium]]
        if design.clustered_by:
            about = "K-means, started from the champion's centres, so that each head compares takes that are alike."
            sources.append(step("clusters", about, "scikitlearn", *sources))
        about = "A small head on the {} view, fitted out of fold."
        inputs = [
            step(f"{view}_model", about.format(view.replace("_", " ")), "scikitlearn", *sources)
            for view in design.views
        ]
    stack = step("stack", "LightGBM on out-of-fold scores, starting from their linear blend.", "lightgbm", *inputs)
    calibration = step("calibration", "From score to answer, on everyone in settled crops.", "python", stack)
    version = step("version", "The whole bundle in MLflow's registry, with its record.", "mlflow", calibration)
    step("gate", "A version must beat chance, and be no worse than the champion, to replace it.", "mlflow", version)
    return specs
