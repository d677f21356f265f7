"""A model version's card, in Markdown."""

import math

from velox_ml.evaluation.review import Review
from velox_ml.models.predictors import PEDIGREE

SIMULATED = "Trained and tested on simulated horses. These figures say nothing of skill on real ones."
_MEASURES = {
    "auc": ("AUC within {}", ".2f"),
    "auc_later_crop": ("AUC on the later crops, trained on earlier ones", ".2f"),
    "auc_plain_average": ("AUC of the plain average of its parts", ".2f"),
    "auc_price_alone": ("AUC of sale price alone", ".2f"),
    "auc_pedigree_alone": ("AUC of pedigree alone", ".2f"),
    "precision_top5": ("Elite among the top 5%", ".0%"),
    "precision_top5_price_alone": ("Elite among the dearest 5%", ".0%"),
    "precision_top5_pedigree_alone": ("Elite among the best-bred 5%", ".0%"),
    "lift_top5": ("Lift in the top 5%", ".1f"),
    "brier": ("Brier score", ".4f"),
    "calibration_error": ("Calibration error, given enough starts", ".1%"),
    "calibration_error_later_crop": ("Calibration error over all lots of the later crops", ".1%"),
    "accuracy": ("Right category", ".0%"),
    "accuracy_commonest": ("Right category by always naming the commonest", ".0%"),
    "accuracy_within_one": ("Within one category", ".0%"),
}


def model_card(record: Review, predictor: str, target: str, *, elite: int, provisional: bool, simulated: bool) -> str:
    def figure(name: str, form: str = ".2f") -> str:
        value, low, high = (record.metrics.get(name + end, math.nan) for end in ("", "_low", "_high"))
        span = "" if math.isnan(low) else f" (95% interval {low:{form}} to {high:{form}})"
        return "" if math.isnan(value) else f"{value:{form}}{span}"

    def base_model(name: str) -> str:
        alone = f", or {shown} with the global head alone" if (shown := figure(f"{name}/auc_global_head")) else ""
        sensitivity, specificity = (figure(f"{name}/{rate}", ".0%") for rate in ("sensitivity", "specificity"))
        return (
            f"- {name.replace('_', ' ')}: AUC {figure(f'{name}/auc')}{alone}; sensitivity {sensitivity}, "
            f"specificity {specificity}"
        )

    within = "sales" if predictor == PEDIGREE else "sale days"
    shown = {title.format(within): figure(name, form) for name, (title, form) in _MEASURES.items()}
    lines = [
        *([f"**{SIMULATED}**", ""] if simulated else []),
        f"The {predictor} predictor gives a young horse's chance of {target}. "
        f"It learned from {elite} {record.sought}{', and so is provisional' if provisional else ''}. "
        f"Tested on {record.tested_on}: {figure('tested_horses', '.0f')} horses, "
        f"{figure('tested_elite', '.0f')} of them {record.sought}.",
        "",
        *(f"- {title}: {value}" for title, value in shown.items() if value),
        "",
        "Base models:" if record.confusion else "There were too few horses to judge its base models.",
        "",
        *map(base_model, record.confusion),
        "",
        "It knows only horses and media like those that it learned from, and nothing of soundness, training or luck.",
    ]
    return "\n".join(lines)
