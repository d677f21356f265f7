"""What MLflow shows of a model version: a card in Markdown, and its calibration."""

import io
import math

from velox_ml.evaluation.review import Review

SIMULATED = "Trained and tested on simulated horses. These figures say nothing of skill on real ones."


def model_card(record: Review, base_models: list[str], *, elite: int, provisional: bool, simulated: bool) -> str:
    def figure(name: str, form: str = ".2f") -> str:
        value, low, high = (record.metrics.get(name + end, math.nan) for end in ("", "_low", "_high"))
        span = "" if math.isnan(low) else f" ({low:{form}} to {high:{form}})"
        return "" if math.isnan(value) else f"{value:{form}}{span}"

    lines = [
        *([f"**{SIMULATED}**", ""] if simulated else []),
        f"Trained on {elite} elite horses and as many from the bottom{', so provisional' if provisional else ''}. "
        f"Tested on {record.tested_on}: {figure('tested_horses', '.0f')} horses, "
        f"{figure('tested_elite', '.0f')} of them elite.",
        "",
        "| Measure | Value (95% interval) |",
        "|---|---|",
        f"| AUC within sale days | {figure('auc')} |",
        f"| AUC on the last settled crop, from earlier ones | {figure('auc_later_crop')} |",
        f"| AUC of sale price alone | {figure('auc_price_alone')} |",
        f"| Elite among the top 5% | {figure('precision_top5', '.0%')} |",
        f"| Lift in the top 5% | {figure('lift_top5', '.1f')} |",
        f"| Brier score | {figure('brier', '.4f')} |",
        f"| Calibration error | {figure('calibration_error', '.1%')} |",
        "",
        "| Base model | AUC | With the global head alone | Sensitivity | Specificity |",
        "|---|---|---|---|---|",
        *(
            f"| {name.replace('_', ' ')} | {figure(f'{name}/auc')} | {figure(f'{name}/auc_global_head')} "
            f"| {figure(f'{name}/sensitivity', '.0%')} | {figure(f'{name}/specificity', '.0%')} |"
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
