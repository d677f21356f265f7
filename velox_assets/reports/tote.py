"""A betting backtest as a picture, and fitted figures as a tote file."""

import json
import tomllib
from dataclasses import asdict
from pathlib import Path

from velox_ml.pricing.backtest import Ledger
from velox_ml.pricing.harville import Exponents
from velox_ml.pricing.late_money import LateMoney
from velox_ml.pricing.returns import Returns, drawdowns, profit_curve


def plot_backtest(ledger: Ledger, returns: list[Returns], caveats: list[str], path: Path) -> None:
    """The bankroll, its drawdown, and each pool's return beside what its bets promised."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    figure = Figure(figsize=(11, 6), layout="constrained")
    panels = figure.subplot_mosaic("bbr;bbr;ddr")
    curve, falls, bars = panels["b"], panels["d"], panels["r"]
    dates, profits = profit_curve(ledger)
    days, bet = date2num(dates), [each for each in returns if each.bets]
    for each in bet[:-1] if len(bet) > 2 else []:
        curve.step(days, ledger.bankroll + profit_curve(ledger, each.pool)[1], where="post", lw=0.9, label=each.pool)
    curve.step(days, ledger.bankroll + profits, where="post", color="black", label="all pools")
    curve.axhline(ledger.bankroll, color="0.7", lw=0.8)
    curve.set(title="Bankroll, and each pool's share in its change")
    curve.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    curve.tick_params(labelbottom=False)
    curve.legend(ncols=5, fontsize="small", frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.01))
    falls.sharex(curve)
    falls.fill_between(days, -drawdowns(ledger), step="post", color="firebrick", alpha=0.6, lw=0)
    falls.set(title="Drawdown")
    falls.yaxis.set_major_formatter(PercentFormatter(1))
    falls.xaxis.set_major_locator(locator := AutoDateLocator())
    falls.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    rows = range(len(bet))
    bars.hlines(rows, [each.roi_low for each in bet], [each.roi_high for each in bet], color="black")
    bars.plot([each.roi for each in bet], rows, "o", color="black", label="real, with 95% interval")
    bars.plot([each.promised for each in bet], rows, "x", color="firebrick", label="promised")
    bars.axvline(0, color="0.7", lw=0.8)
    bars.set_yticks(rows, [f"{each.pool}\n{each.bets:,} bets" for each in bet])
    bars.set(title="Return on stakes", ylim=(len(bet) + 0.2, -0.6))
    bars.xaxis.set_major_formatter(PercentFormatter(1))
    bars.legend(fontsize="small", frameon=False, loc="lower center")
    figure.supxlabel("\n".join(caveats), fontsize="small")
    figure.savefig(path, format="png", dpi=110)


def tote_file(extends: str, exponents: Exponents, late_money: LateMoney | None) -> str:
    """TOML that adds what was fitted to another tote's rules."""
    lines = [
        f"extends = {json.dumps(extends, ensure_ascii=False)}",
        f"exponents = [{exponents.second:.4f}, {exponents.later:.4f}]",
    ]
    if late_money:
        lines += ["", "[late_money]", *(f"{name} = {value:.4f}" for name, value in asdict(late_money).items())]
    return "\n".join(lines) + "\n"


def holds_only_a_fit(path: Path) -> bool:
    """Whether a file has nothing that `tote_file` would not write again."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")).keys() <= {"extends", "exponents", "late_money"}
    except ValueError:
        return False
