"""What MLflow shows of a model version: a card in Markdown, and its calibration."""

import io
import math

from velox_ml.evaluation.review import Review

SIMULATED = "Trained and tested on simulated horses. These figures say nothing of skill on real ones."
_MEASURES = {
    "auc": ("AUC within sale days", ".2f"),
    "auc_later_crop": ("AUC on the last settled crop, trained on earlier ones", ".2f"),
    "auc_price_alone": ("AUC of sale price alone", ".2f"),
    "precision_top5": ("Elite among the top 5%", ".0%"),
    "lift_top5": ("Lift in the top 5%", ".1f"),
    "brier": ("Brier score", ".4f"),
    "calibration_error": ("Calibration error", ".1%"),
}


def model_card(record: Review, base_models: list[str], *, elite: int, provisional: bool, simulated: bool) -> str:
    def figure(name: str, form: str = ".2f") -> str:
        value, low, high = (record.metrics.get(name + end, math.nan) for end in ("", "_low", "_high"))
        span = "" if math.isnan(low) else f" (95% interval {low:{form}} to {high:{form}})"
        return "" if math.isnan(value) else f"{value:{form}}{span}"

    lines = [
        *([f"**{SIMULATED}**", ""] if simulated else []),
        f"Trained on {elite} elite horses and as many from the bottom{', so provisional' if provisional else ''}. "
        f"Tested on {record.tested_on}: {figure('tested_horses', '.0f')} horses, "
        f"{figure('tested_elite', '.0f')} of them elite.",
        "",
        *(f"- {title}: {shown}" for name, (title, form) in _MEASURES.items() if (shown := figure(name, form))),
        "",
        "Base models:",
        "",
        *(
            f"- {name.replace('_', ' ')}: AUC {figure(f'{name}/auc')}, or {figure(f'{name}/auc_global_head')} with the "
            f"global head alone; sensitivity {figure(f'{name}/sensitivity', '.0%')}, "
            f"specificity {figure(f'{name}/specificity', '.0%')}"
            if figure(f"{name}/auc")
            else f"- {name.replace('_', ' ')}: too few horses to tell"
            for name in base_models
        ),
    ]
    return "\n".join(lines)


def calibration_plot(record: Review, *, simulated: bool) -> bytes:
    """A PNG of the chance given against the share that became elite, by tenths of the tested horses."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="0.7", linewidth=1)
    axes.plot(record.calibration[:, 0], record.calibration[:, 1], "o-")
    axes.set(
        title=f"Calibration{' (simulated horses)' if simulated else ''}",
        xlabel="Chance of elite, given enough starts",
        ylabel="Share that became elite",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
