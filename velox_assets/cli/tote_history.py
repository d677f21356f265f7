"""Betting backtests, and what past races teach about a tote."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli import tote_options as options
from velox_assets.cli.files import FILE, NEW_FILE, dates_option, write_csv
from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, open_home
from velox_assets.errors import VeloxError
from velox_assets.progress import progress, say
from velox_ml.pricing.pools import POOLS

if TYPE_CHECKING:
    from velox_ml.pricing.backtest import Ledger
    from velox_ml.pricing.history import PastRace

_TOTE_OF = {"HK": "hong_kong", "USA": "north_america", "CAN": "north_america"}
_predictions = click.argument("predictions", required=False, type=FILE)
_model = click.option("--model", metavar="NAME", help="Which model of PREDICTIONS, if not best.")
_country = click.option("--country", metavar="CODE", help="Whose races, where results of several are held.")
_to = click.option("--to", "last", type=DATE, metavar="DATE", help="The last day.")
_tote = click.option("--tote", metavar="NAME|FILE", help="Its rules. By default, the country's.")


@click.command()
@_predictions
@click.option("--from", "first", type=DATE, metavar="DATE", help="The first day to bet. Earlier ones only teach.")
@_to
@_model
@_country
@click.option("--bankroll", type=options.AMOUNT, default=100_000, show_default=True, metavar="X", help="At the start.")
@_tote
@options.staking_options
@click.option(
    "--rule", type=click.Choice(["joint", "simple", "public"], case_sensitive=False), default="joint", show_default=True
)
@click.option("--pool", "only", multiple=True, type=options.PoolName(), metavar="POOL", help="Bet in these pools only.")
@click.option("--minutes", type=options.AMOUNT, metavar="N", help="Bet on the snapshots this long before the last.")
@click.option("--plot", type=NEW_FILE, metavar="PNG", help="Draw the bankroll, its drawdown and the returns.")
@click.option("--ledger", "ledger_file", type=NEW_FILE, metavar="CSV", help="Write every bet and its result.")
@dates_option
@format_option
def bets(
    predictions: Path | None, first: dt.datetime | None, last: dt.datetime | None, model: str | None,
    country: str | None, bankroll: float, tote: str | None, trust: float | None, kelly: float, cap: float | None,
    rule: str, only: Sequence[str], minutes: float | None, plot: Path | None, ledger_file: Path | None,
    dates: str | None, output_format: str, **terms: Any,
) -> None:  # fmt: skip
    """Backtest bets on imported results and dividends.

    PREDICTIONS has date, course, race, number and probability, as `velox race backtest --predictions` writes it.
    Trust, exponents and late money are fitted on earlier days only. `--rule public` needs no predictions: it
    spreads one unit over each pool as the public does.
    """
    from velox_ml.pricing import backtest
    from velox_ml.pricing.returns import Returns, summarise
    from velox_ml.pricing.staking import Policy

    if predictions is None and rule != "public":
        raise click.UsageError("Give PREDICTIONS, or --rule public.")
    start, pools = first.date() if first else dt.date.min, only or POOLS
    with options.curable():
        races, country = _past_races(predictions, model, country, last, dates)
        rules = options.chosen_tote(_tote_name(tote, country), **terms)
        tested = [race for race in races if race.date >= start]
        for name in only:
            rules.rules(name)
        if not only and (unruled := {name for race in tested for name in race.dividends}.difference(rules.pools)):
            say(f"Left out, as the tote {rules.name} has no rules for them: {', '.join(sorted(unruled))}.")
        if minutes and not any("win" in race.snapshots for race in tested):
            raise VeloxError("--minutes needs snapshots of the win pool. Bring them in with `velox import pools`.")
        with progress(None, "Betting", total=len(tested), unit=" races") as bar:
            if rule == "public":
                ledger = backtest.follow_the_public(tested, rules, pools=pools, on_race=bar.update)
            else:
                policy = Policy(bankroll, trust or 0.0, kelly, cap or math.inf, rule)
                fitted = backtest.FITTED if trust is None else backtest.FITTED - {"trust"}
                ledger = backtest.backtest(
                    races, rules, policy, start=start, pools=pools, fit=fitted, minutes=minutes,
                    on_race=bar.update,
                )  # fmt: skip
        if ledger.unlearnt:
            say(f"{ledger.unlearnt:,} races were not bet: fitting trust takes {backtest.LEAST_RACES} earlier ones.")
        if ledger.unsettled:
            counts = ", ".join(f"{count:,} {pool}" for pool, count in ledger.unsettled.items())
            say(f"Left out, as their dividends are not whole or do not fit the result: {counts}.")
        if not ledger.offered:
            cure = "Give --trust." if ledger.unlearnt else "Check the dates, or run `velox import dividends`."
            raise VeloxError(f"No race could be bet and settled. {cure}")
        returns, caveats = summarise(ledger), [] if rule == "public" else _caveats(ledger, minutes)
        shown_as = dict.fromkeys(["promised", "roi", "roi_low", "roi_high"], "+.1%") | {"drawdown": ".1%"}
        shown_as |= dict.fromkeys(["staked", "profit"], ",.0f")
        print_table([each.name for each in fields(Returns)], map(astuple, returns), output_format, shown_as)
        if ledger.trusts and trust is None:
            say(f"Trust, fitted on earlier days, ran from {min(ledger.trusts):.2f} to {max(ledger.trusts):.2f}.")
        for caveat in caveats:
            say(caveat)
        if ledger_file:
            _write_ledger(ledger, ledger_file)
        if plot and ledger.entries:
            from velox_assets.reports.tote import plot_backtest

            plot_backtest(ledger, returns, caveats, plot)
        elif plot:
            say("No bet was made, so there is nothing to plot.")


@click.command()
@_predictions
@_to
@_model
@_country
@_tote
@click.option(
    "--minutes", type=options.AMOUNT, default=2, show_default=True, metavar="N", help="From a bet to the close."
)
@click.option("--out", type=NEW_FILE, metavar="TOML", help="Write a tote file with what was fitted.")
@dates_option
@format_option
def fit(
    predictions: Path | None, last: dt.datetime | None, model: str | None, country: str | None, tote: str | None,
    minutes: float, out: Path | None, dates: str | None, output_format: str,
) -> None:  # fmt: skip
    """Fit Harville's exponents, a card's trust and the late money to imported races.

    Exponents need results with odds, trust needs out-of-sample PREDICTIONS, and late money needs snapshots.
    Stake with earned_trust: the low end of the trust over the latest races.
    """
    from velox_assets.reports.tote import holds_only_a_fit, tote_file
    from velox_ml.pricing import learning
    from velox_ml.pricing.rules import builtin_totes
    from velox_ml.pricing.trust import RECENT_RACES

    with options.curable():
        races, country = _past_races(predictions, model, country, last, dates)
        trust = learning.learn_trust(races) if predictions else None
        earned = learning.learn_earned_trust(races) if predictions else 0.0
        fitted = learning.learn_exponents(races, earned)
        late = learning.learn_late_money(races, minutes, cards=predictions is not None)
        rows: list[Sequence[Any]] = [
            (name, value, value - 1.96 * error, value + 1.96 * error, len(races))
            for name, value, error in zip(["second", "later"], astuple(fitted.exponents), fitted.errors, strict=True)
        ]
        if trust:
            rows += [("trust", *astuple(trust)), ("earned_trust", earned, None, None, min(len(races), RECENT_RACES))]
        if late:
            rows += [
                (f"late_{each.name}", getattr(late[0], each.name), None, None, late[1]) for each in fields(late[0])
            ]
        elif any(race.snapshots for race in races):
            say(f"Late money is not fitted: too few races have a snapshot {minutes:g} minutes before their last.")
        if out:
            base = _tote_name(tote, country)
            options.chosen_tote(base)
            if out.exists() and (not holds_only_a_fit(out) or Path(base).resolve() == out.resolve()):
                raise VeloxError(f"{out} holds rules of its own. Give --out a new file.")
            extends = base if base in builtin_totes() or not Path(base).exists() else str(Path(base).resolve())
            out.write_text(tote_file(extends, fitted.exponents, late[0] if late else None), encoding="utf-8")
            say(f"Wrote {out}. Give it as --tote.")
    shown_as = dict.fromkeys(["value", "low", "high"], ".3f")
    print_table(["figure", "value", "low", "high", "races"], rows, output_format, shown_as)


def _past_races(
    predictions: Path | None, model: str | None, country: str | None, last: dt.datetime | None, dates: str | None
) -> tuple[list["PastRace"], str]:
    from velox_assets.readers.countries import find_country
    from velox_assets.readers.tote_figures import read_predictions
    from velox_assets.storage import tote
    from velox_ml.pricing.history import past_races

    db = open_home().db
    held = tote.countries(db)
    if not held:
        raise VeloxError("There are no results yet. Bring them in with `velox import results`.")
    chosen = find_country(country) if country else held[0] if len(held) == 1 else None
    if chosen is None or chosen not in held:
        raise VeloxError(f"Results are held for {', '.join(held)}. Give --country with one of them.")
    cards = read_predictions(predictions, model, chosen, dates) if predictions else None
    starters, dividends, pools = tote.race_tables(db, last.date() if last else dt.date.max, chosen)
    races = past_races(starters, cards, dividends, pools)
    if not races:
        raise VeloxError(
            f"No race has a number{', a prediction' * bool(predictions)} and odds or a win pool for every starter. "
            "Import results with those columns, under the same dates, courses and races."
        )
    if cards and last is None and len(races) < len(cards):
        say(f"{len(cards) - len(races):,} predicted races lack a result, or a starter's number, odds or prediction.")
    return races, chosen


def _tote_name(tote: str | None, country: str) -> str:
    if tote is None and country not in _TOTE_OF:
        raise VeloxError(f"No tote is built in for {country}. Give --tote a file of its rules: see docs/betting.md.")
    return tote or _TOTE_OF[country]


def _caveats(ledger: "Ledger", minutes: float | None) -> list[str]:
    caveats = []
    if ledger.entries and minutes is None:
        caveats.append("Bets were made at the final odds, which nobody sees in time, so returns are an upper bound.")
    if not all(entry.sized for entry in ledger.entries):
        caveats.append("Where no pool size was imported, bets did not lower their own dividends.")
    return caveats


def _write_ledger(ledger: "Ledger", path: Path) -> None:
    rows, bankroll = [], ledger.bankroll
    for entry in ledger.entries:
        race, settled = entry.race, entry.settled
        bankroll += settled.profit
        outcome = (settled.outcome, settled.dividend, settled.rebate, settled.profit, bankroll)
        rows.append((race.date, race.course, race.race, *astuple(settled.bet), *outcome))
    columns = (
        "date course race pool combination stake probability expected_profit outcome dividend rebate profit bankroll"
    )
    write_csv(path, columns.split(), rows)
