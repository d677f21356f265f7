"""Pricing and staking a card, and a tote's rules."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from velox_assets.cli import tote_options as options
from velox_assets.cli.files import CARD, FILE
from velox_assets.cli.output import format_option, print_table
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.pricing.pools import POOLS

if TYPE_CHECKING:
    from velox_assets.readers.tote_cards import CardRace
    from velox_ml.pricing.money import Money
    from velox_ml.pricing.rules import Tote
    from velox_ml.pricing.snapshots import Snapshot


@click.command()
@click.argument("card", type=CARD)
@click.option("--pool", required=True, type=options.PoolName())
@options.tote_option
@options.card_options
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the N likeliest.")
@format_option
def price(
    card: Path, pool: str, tote: str | None, exponents: str | None, places: int | None, top: int | None,
    output_format: str, **choice: Any,
) -> None:  # fmt: skip
    """Price every combination of a pool, likeliest first.

    CARD has the columns number and probability, and race for a double or a pick 3 to 6.
    1 and 1A are coupled. SCR in place of a probability scratches a runner. - reads the card from a pipe.
    """
    from velox_ml.pricing import prices

    with options.curable():
        rules = options.chosen_tote(tote, exponents, places=places)
        cards = [race.card for race in _read(card, POOLS[pool].legs, **choice)]
        priced = prices.price_sequence(cards, top) if len(cards) > 1 else prices.price(cards[0], pool, rules)
    priced = priced.likeliest(top)
    rows = zip(priced.names(), priced.probabilities.tolist(), strict=True)
    print_table(["combination", "probability"], rows, output_format, {"probability": ".4%"})


@click.command()
@click.argument("card", type=CARD)
@click.option("--bankroll", required=True, type=options.AMOUNT, metavar="X")
@options.tote_option
@options.staking_options
@click.option(
    "--rule", type=click.Choice(["joint", "simple"], case_sensitive=False), default="joint", show_default=True
)
@click.option("--pool", "only", multiple=True, type=options.PoolName(), metavar="POOL", help="Bet in these pools only.")
@click.option("--pools", "live", type=FILE, help="Totals, splits or snapshots: pool, combination, time, amount.")
@click.option("--carryover", type=options.Number(), default=0, metavar="X", help="Added to the one pool of --pool.")
@click.option("--jackpot", type=options.Number(), metavar="X", help="Paid only to a lone winning ticket of --pool.")
@click.option("--max-age", type=options.AMOUNT, default=5, show_default=True, metavar="MINUTES", help="Of the pools.")
@click.option("--at", metavar="TIME", help="Judge the pools' age from this time, to work a past race.")
@options.card_options
@format_option
def stake(
    card: Path, bankroll: float, tote: str | None, trust: float | None, kelly: float, cap: float | None, rule: str,
    only: Sequence[str], live: Path | None, carryover: float, jackpot: float | None, max_age: float, at: str | None,
    course: str | None, race: str | None, scratch: str | None, output_format: str, **terms: Any,
) -> None:  # fmt: skip
    """Size the bets of a race, allowing for their weight in the pools. Velox never places a bet.

    CARD has the columns number, probability and win_pool. place_pool and show_pool are the money on each runner
    too. exacta_pool, trifecta_pool and the like are totals, whose split is estimated.
    For a double or a pick 3 to 6, give its legs with a column race, and name it with --pool.
    """
    from velox_assets.readers.tote_snapshots import read_live_pools
    from velox_ml.pricing import staking

    legs = max((POOLS[name].legs for name in only), default=1)
    if len(only) != 1 and (legs > 1 or carryover or jackpot is not None):
        raise click.UsageError("A pool over several races, a carry-over or a jackpot takes exactly one --pool.")
    if jackpot is not None and legs == 1:
        raise click.UsageError("--jackpot is for a pool over several races.")
    with options.curable():
        rules, (latest, snapshots) = options.chosen_tote(tote, **terms), read_live_pools(live) if live else ({}, {})
        backed = {number for money in latest.values() for name in money.shown for number in name.split("-")}
        races = _read(card, legs, course, race, scratch, backed=backed, money=True)
        pools = _pools(races, latest, snapshots, rules, _now(at), max_age)
        if not all("win" in each for each in [pools, *(leg.pools for leg in races[1:])]):
            raise VeloxError(f"{card} has no column win_pool. Add the money on each runner, or give it with --pools.")
        if missing := [name for name in only if name not in pools]:
            raise VeloxError(f"{card} has no column {missing[0]}_pool. Add it, or give the pool with --pools.")
        trusts = [leg.trust for leg in races if leg.trust is not None]
        if trust is None and len(trusts) < legs:
            raise click.UsageError(
                f"{card} gives no trust. Give --trust, its weight against the pool from 0 to 1: "
                "`velox race fit` measures it."
            )
        policy = staking.Policy(bankroll, min(trusts) if trust is None else trust, kelly, cap or math.inf, rule)
        if len(only) == 1:
            pools[only[0]] = replace(pools[only[0]], carryover=carryover, jackpot=jackpot)
        if legs > 1:
            wins = [pools["win"], *(leg.pools["win"] for leg in races[1:])]
            ticket = staking.stake_sequence([leg.card for leg in races], wins, only[0], pools[only[0]], rules, policy)
        else:
            single = {name: money for name, money in pools.items() if POOLS[name].legs == 1}
            ticket = staking.stake(races[0].card, single, rules, policy, only or None)
    rows = [(bet.pool, bet.combination, bet.stake, bet.expected_profit) for bet in ticket.bets]
    print_table(["pool", "combination", "stake", "expected_profit"], rows, output_format)
    if not rows:
        say("No bet: nothing has an edge worth the minimum bet.")
        return
    say(
        f"{ticket.staked:,.2f} staked, for an expected profit of {ticket.expected_profit:,.2f} "
        f"and a {ticket.chance_of_loss:.0%} chance of a loss."
    )
    if guessed := [name for name in POOLS if any(row[0] == name for row in rows) and not pools[name].shown]:
        say(f"Estimated, so these promises are the least sure: the split of {', '.join(guessed)}.")
    if any(bet.expected_profit < 0 for bet in ticket.bets):
        say("Bets with an expected loss are hedges, which let the others be larger.")


@click.command()
@click.argument("name", metavar="[NAME|FILE]", required=False)
@format_option
def totes(name: str | None, output_format: str) -> None:
    """List the rules of the built-in totes, or of one tote or tote file."""
    from velox_ml.pricing.rules import PoolRules, builtin_totes, load_tote

    with options.curable():
        chosen = [load_tote(each) for each in ([name] if name else builtin_totes())]
    names = [each.name for each in fields(PoolRules) if each.name != "places"]
    rows = [
        [
            tote.name,
            pool,
            *(getattr(rules, name) for name in names),
            ", ".join(f"{paid} from {runners}" for runners, paid in rules.places.items())
            or str(POOLS[pool].places or ""),
        ]
        for tote in chosen
        for pool, rules in tote.pools.items()
    ]
    shown_as = dict.fromkeys(["takeout", "rebate", "consolation", "jackpot_share"], ".1%")
    print_table(
        ["tote", "pool", *names, "places"], rows, output_format, shown_as | {"minimum_bet": "g", "bet_step": "g"}
    )


def _read(
    card: Path, legs: int, course: str | None, race: str | None, scratch: str | None, **reading: Any
) -> list["CardRace"]:
    from velox_assets.readers.tote_cards import read_card
    from velox_assets.readers.tote_spellings import parse_runner

    if scratch and legs > 1:
        raise click.UsageError("--scratch is for one race. In a card of several, write SCR for the probability.")
    try:
        out = [parse_runner(number) for number in (scratch or "").replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter("Give runners' numbers, as 3,7.", param_hint="--scratch") from None
    return read_card(card, course=course, first=race, legs=legs, scratch=out, **reading)


def _now(at: str | None) -> dt.datetime:
    from velox_assets.readers.tote_spellings import parse_moment

    try:
        return (parse_moment(at) if at else None) or dt.datetime.now()
    except ValueError as error:
        raise click.BadParameter(f'"{at}" {error}.', param_hint="--at") from None


def _pools(
    races: Sequence["CardRace"], latest: dict[str, "Money"], snapshots: Mapping[str, Sequence["Snapshot"]],
    tote: "Tote", now: dt.datetime, max_age: float,
) -> dict[str, "Money"]:  # fmt: skip
    """The pools of the first race, fresh and with any late money. Those of the file replace the card's."""
    from velox_ml.pricing.snapshots import at_the_close, refuse_stale

    for taken in [*(race.taken for race in races if race.taken), *(each[-1].taken for each in snapshots.values())]:
        refuse_stale(taken, now, max_age)
    if "win" in snapshots:
        say(
            f"Allowing for the late money of the last {tote.late_money.minutes:g} minutes."
            if tote.late_money
            else "The latest snapshot is taken as final. To allow for late money, see `velox race fit --out`."
        )
    pools = {name: money for race in races[1:] for name, money in race.pools.items() if POOLS[name].legs > 1}
    pools |= dict(races[0].pools)
    for name, money in (latest | at_the_close(races[0].card, snapshots, tote.late_money)).items():
        held = pools.get(name)
        # A total on the card and a split in the file, or the other way about, describe one pool.
        pools[name] = (
            replace(money, shown=money.shown or held.shown, total=money.total or held.total) if held else money
        )
    return pools
