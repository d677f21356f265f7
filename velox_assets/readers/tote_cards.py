"""A card to price or to stake: a row for each runner, with its chance and the money on it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.readers import tote_spellings as spellings
from velox_assets.readers.cells import fold, is_unknown, parse_date, points_group_thousands
from velox_assets.readers.result_fields import RESULTS
from velox_assets.readers.tables import UnreadableFile, read_table, shown
from velox_assets.readers.tote_figures import refuse_rejects
from velox_ml.pricing.cards import SUM_TOLERANCE, Card
from velox_ml.pricing.money import Money
from velox_ml.pricing.pools import POOLS, PricingError, entry_of, in_card_order

MAX_CARD_MB = 5
_COLUMNS = {
    "number": ["no", "num", "horse number", "horse no", "runner number", "program", "program number", "pgm", "cloth"],
    "probability": ["prob", "win probability", "win prob", "chance", "p"],
    "race": ["race no", "race number", "leg"],
    "course": ["track", "racecourse", "venue"],
    "entry": ["coupled entry", "betting interest"],
    "scratched": ["scratch", "scr", "status", "non runner"],
    "trust": [],
    "date": [],
    "time": ["snapshot time", "snapshot", "pool time", "timestamp", "as of"],
    **{
        f"{name}_pool": [
            f"{word} {end}" for word, pool in spellings.POOL_WORDS.items() if pool == name for end in ("pool", "total")
        ]
        for name in POOLS
    },
}
_YES, _NO = (
    {"yes", "y", "true", "1", "1.0", "x"},
    {"no", "n", "false", "0", "0.0", "runner", "running", "runs", "ok", "active"},
)
Row = Mapping[str, Any]


@dataclass(frozen=True)
class CardRace:
    label: str
    """Empty where the card has no column of races."""
    card: Card
    pools: Mapping[str, Money]
    trust: float | None
    taken: dt.datetime | None
    """When the oldest of its figures was read from the tote."""


def read_card(
    path: Path,
    *,
    course: str | None = None,
    first: str | None = None,
    legs: int = 1,
    scratch: Collection[str] = (),
    backed: Collection[str] = (),
    money: bool = False,
) -> list[CardRace]:
    """`legs` races of a card, from the race `first`. Only with `money` are pools, trust and times read.

    `backed` are runners that other figures show money on. They may be scratched even if the card leaves them out.
    """
    try:
        if path.stat().st_size > MAX_CARD_MB << 20:
            raise UnreadableFile(f"A card is one day's races at most, and this file is over {MAX_CARD_MB} MB.")
        table = read_table(path, _COLUMNS, required=["number", "probability"])
        refuse_rejects(table.rejects)
        races: dict[str, list[Row]] = defaultdict(list)
        label = ""
        for row in _at_course(table.cells.to_pylist(), course):
            # People write a race's number on its first row only.
            label = _cell(row, "race", _race_label) or label
            if row["number"] or row["probability"]:
                races[label].append(row)
        chosen = _chosen(list(races), first, legs)
        return [_race(label, races[label], set(scratch), set(backed), money) for label in chosen]
    except UnreadableFile as error:
        raise VeloxError(f"{path}: {error}") from None


def _at_course(rows: Sequence[Row], wanted: str | None) -> Sequence[Row]:
    """Two courses' races share their numbers, and must not be taken for one another's legs."""
    name = ""
    names = [name := row["course"] or name for row in rows]
    courses = {fold(name): name for name in names if name}
    if wanted is None and len(courses) < 2:
        return rows
    if wanted is None or fold(wanted) not in courses:
        held = f"is for {shown(', '.join(courses.values()), 80)}" if courses else "names no course"
        raise UnreadableFile(f"The card {held}. {'Say which with' if courses else 'Leave out'} --course.")
    return [row for row, name in zip(rows, names, strict=True) if fold(name) == fold(wanted)]


def _race_label(text: str) -> str:
    parse = next(each.parse for each in RESULTS.fields if each.target == "race")
    return str(parse and parse(text))


def _chosen(labels: list[str], first: str | None, legs: int) -> list[str]:
    labels = in_card_order(labels) if all(map(str.isdecimal, labels)) else labels
    held = f"The card has the races {shown(', '.join(labels), 80)}" if any(labels) else "The card has one race"
    if first is not None:
        with suppress(ValueError):
            first = _race_label(first)
        if first not in labels:
            raise UnreadableFile(f"{held}, and no race {shown(first)}.")
        labels = labels[labels.index(first) :][:legs]
        if all(map(str.isdecimal, labels)):
            labels = [label for label in labels if int(label) < int(first) + legs]
    if len(labels) > legs:
        raise UnreadableFile(f"{held}. Say which with --race{', naming the first leg' * (legs > 1)}.")
    if len(labels) < legs:
        raise UnreadableFile(f"{held}, and this pool needs {legs} in a row. Give each leg's rows, with a column race.")
    return labels


def _cell(row: Row, column: str, parse: Callable[[str], Any]) -> Any:
    text = row[column]
    try:
        return None if text is None or is_unknown(text) else parse(text)
    except ValueError as error:
        raise UnreadableFile(f'Row {row["row"]}: {column} "{shown(text)}" {error}.') from None


def _says_scratched(text: str) -> bool:
    if fold(text) not in _YES | _NO and not spellings.is_scratched(text):
        raise ValueError("does not say whether the horse runs. Write SCR, or leave it empty")
    return fold(text) not in _NO


def _race(label: str, rows: Sequence[Row], scratch: set[str], backed: set[str], with_money: bool) -> CardRace:
    by_number: dict[str, Row] = {}
    for row in rows:
        number = _cell(row, "number", spellings.parse_runner)
        if number is None or number in by_number:
            fault = (
                f"runner {number} is in the race twice. Delete one row" if number else "it has no number. Fill it in"
            )
            raise UnreadableFile(f"Row {row['row']}: {fault}.")
        by_number[number] = row
    try:
        absent = (scratch & backed).difference(by_number)
        card = _card(by_number, scratch - absent)
        card = replace(card, scratched=card.scratched | absent.difference(card.entries))
        if not with_money:
            return CardRace(label, card, {}, None, None)
        running = {number: by_number[number] for number in card.numbers}
        pools = {name: money for name in POOLS if (money := _money(name, card, by_number)) is not None}
    except PricingError as error:
        raise UnreadableFile(f"{f'Race {label}: ' if label else ''}{error}") from None
    trusts = {_cell(row, "trust", spellings.parse_chance) for row in running.values()} - {None}
    if len(trusts) > 1 or max(trusts, default=0) > 1:
        raise UnreadableFile("The column trust must hold one weight for the race, from 0 to 1.")
    taken = min(filter(None, map(_taken, running.values())), default=None)
    return CardRace(label, card, pools, max(trusts, default=None), taken)


def _taken(row: Row) -> dt.datetime | None:
    day = _cell(row, "date", parse_date) if row["time"] else None
    return _cell(row, "time", lambda text: spellings.parse_moment(text, day))


def _card(rows: Mapping[str, Row], scratch: Collection[str]) -> Card:
    def marked(row: Row, column: str) -> bool:
        return spellings.is_scratched(row[column] or "")

    chances = {
        number: None if marked(row, "probability") else _cell(row, "probability", spellings.parse_chance)
        for number, row in rows.items()
    }
    out = {
        number
        for number, row in rows.items()
        if marked(row, "probability") or marked(row, "win_pool") or _cell(row, "scratched", _says_scratched)
    }
    # A mark accounts for a missing share of the probability. A mere gap does not.
    explained = any(not chances[number] for number in out)
    backed = {entry_of(number) for number, row in rows.items() if (row["win_pool"] or "").strip("0.,$-– ")}
    out |= {
        number
        for number, chance in chances.items()
        if chance is None or (not chance and entry_of(number) not in backed)
    }
    given = {number: chance or 0.0 for number, chance in chances.items()}
    total = sum(given.values())
    if abs(total - 100) <= 100 * SUM_TOLERANCE or (explained and 0 < total < (100 if max(given.values()) > 1 else 1)):
        given = {number: chance / total for number, chance in given.items()}
    groups = defaultdict(list)
    for number, row in rows.items():
        if row["entry"] and not is_unknown(row["entry"]):
            groups[fold(row["entry"])].append(number)
    entries = {number: in_card_order(map(entry_of, group))[0] for group in groups.values() for number in group}
    out |= set(scratch)
    if out:
        say(f"Scratched: {', '.join(in_card_order(out))}.")
    # Scratched rows do not count toward the limit on runners.
    idle = {number for number in out & given.keys() if not given[number]}
    card = Card.of({number: chance for number, chance in given.items() if number not in idle}, entries).without(
        out - idle
    )
    gone = {entries.get(number, entry_of(number)) for number in idle}.difference(card.entries)
    return replace(card, scratched=card.scratched | gone)


def _money(name: str, card: Card, rows: Mapping[str, Row]) -> Money | None:
    column = f"{name}_pool"
    groups = points_group_thousands([row[column] for row in rows.values() if row[column]])
    amounts = {
        number: amount
        for number, row in rows.items()
        if not spellings.is_scratched(row[column] or "")
        and (amount := _cell(row, column, lambda text: spellings.parse_held(text, groups))) is not None
    }
    if not amounts:
        return None
    if POOLS[name].picks > 1:
        if len(totals := {amounts[number] for number in amounts if amounts[number]}) > 1:
            raise PricingError(f"{column} is the pool's total, so it takes one figure. Give its split with --pools.")
        return Money(total=max(totals, default=0.0))
    entries = dict(zip(card.numbers, card.entries, strict=True))
    on_entry = defaultdict(list)
    for number, amount in amounts.items():
        on_entry[entries.get(number, entry_of(number))].append(amount)
    for interest in card.interests:
        if interest not in on_entry:
            row = rows[card.numbers[card.entries.index(interest)]]["row"]
            raise PricingError(f"Row {row}: {column} is empty. Give the money on the runner, or write SCR.")
        if len(held := [amount for amount in on_entry[interest] if amount]) > 1 and len(set(held)) == 1:
            raise PricingError(
                f"The coupled runners of entry {interest} have the same {column}, which may be each one's or the "
                "entry's. Give the entry's money on one row only."
            )
    shown_money = {interest: sum(on_entry[interest]) for interest in card.interests}
    if name == "win" and _are_odds(list(shown_money.values())):
        raise PricingError("win_pool holds odds, by the look of it. Give the money on each runner.")
    return Money(shown_money)


def _are_odds(amounts: Sequence[float]) -> bool:
    """Odds make a book of 1 or somewhat more. A real pool's reciprocals come nowhere near that."""
    return min(amounts) >= 1 and 1 <= sum(1 / amount for amount in amounts) < 1.6
