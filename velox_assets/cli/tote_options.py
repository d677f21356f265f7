"""The options that the tote's commands share, and what they make."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from velox_assets.errors import VeloxError
from velox_ml.pricing.pools import POOLS, PricingError

if TYPE_CHECKING:
    from velox_ml.pricing.rules import Tote


class Number(click.ParamType):
    """A number as people type it: 10,000, 17.5% or 1/4."""

    name = "number"

    def __init__(self, *, most: float = math.inf, above_zero: bool = False) -> None:
        self._most, self._above_zero = most, above_zero

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from velox_assets.readers.cells import parse_amount, parse_number

        text, is_share = str(value).strip(), self._most == 1
        try:
            if is_share and (parts := re.fullmatch(r"(\d+)/([1-9]\d*)", text)):
                number = int(parts[1]) / int(parts[2])
            elif is_share:
                number = parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            else:
                number = parse_amount(text.lstrip("$£€"))
        except ValueError as error:
            self.fail(f'"{text}" {error}.', param, ctx)
        if not 0 <= number <= self._most or (self._above_zero and not number):
            span = f"{'above' if self._above_zero else 'from'} 0{' to 1, as 0.25 or 25%' if is_share else ''}"
            self.fail(f"{text} is not {span}.", param, ctx)
        return number


class PoolName(click.Choice):
    """A pool, under any of the trade's names for it."""

    def __init__(self) -> None:
        super().__init__(list(POOLS))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from velox_assets.readers.tables import header_key
        from velox_assets.readers.tote_spellings import POOL_WORDS

        return str(super().convert(POOL_WORDS.get(header_key(value), value), param, ctx))


SHARE, AMOUNT = Number(most=1), Number(above_zero=True)


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


tote_option = click.option(
    "--tote", metavar="NAME|FILE", help="Its rules: see `velox race totes`. By default, north_america's."
)
card_options = _together(
    click.option("--exponents", metavar="A,B", help="For second place, and for later ones. 1,1 is plain Harville."),
    click.option("--places", type=click.IntRange(1, 3), help="How many the place pool pays, if not the tote's rule."),
    click.option("--course", metavar="NAME", help="Which course, where the card has several."),
    click.option("--race", metavar="N", help="Which race of the card, or the first leg."),
    click.option("--scratch", metavar="N,N", help="Runners to take out of a card of one race."),
)
staking_options = _together(
    click.option("--trust", type=SHARE, metavar="W", help="The card's weight against the pool, from 0 to 1."),
    click.option("--takeout", type=SHARE, metavar="T", help="In every pool, in place of the tote's."),
    click.option("--rebate", type=SHARE, metavar="R", help="On every stake, win or lose, in place of the tote's."),
    click.option("--breakage", type=SHARE, metavar="B", help="The step to which dividends are rounded; 0 for none."),
    click.option("--minimum-bet", type=Number(), metavar="X", help="The least bet, and the step between bets."),
    click.option("--kelly", type=Number(most=1, above_zero=True), default=0.25, show_default=True, metavar="FRACTION"),
    click.option("--cap", type=AMOUNT, metavar="X", help="The most to stake on one race."),
)


@contextmanager
def curable() -> Iterator[None]:
    """Show the science's complaints about input, and a file that cannot be written, without a traceback."""
    try:
        yield
    except PricingError as error:
        raise VeloxError(str(error)) from None
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise VeloxError(f"{error.filename} cannot be used: {error.strerror}. Check its folder.") from None


def chosen_tote(name: str | None, exponents: str | None = None, **terms: Any) -> "Tote":
    from velox_ml.pricing.harville import Exponents
    from velox_ml.pricing.rules import DEFAULT_TOTE, load_tote

    tote = load_tote(name or DEFAULT_TOTE)
    if terms.get("takeout") is not None and terms.get("rebate") is None:
        # A tote's own rebate is paid out of the takeout, so it cannot outlast it.
        pools = {pool: replace(rules, rebate=min(rules.rebate, terms["takeout"])) for pool, rules in tote.pools.items()}
        tote = replace(tote, pools=pools)
    tote = tote.with_terms(**terms)
    if exponents is None:
        return tote
    try:
        second, later = map(float, exponents.split(","))
        return replace(tote, exponents=Exponents(second, later))
    except ValueError:
        raise click.BadParameter("Give two numbers from 0 to 2, as 0.81,0.65.", param_hint="--exponents") from None
