"""How people write pools, combinations, chances and the times of snapshots. Parsers raise as in `cells`."""

import datetime as dt
import re

from velox_assets.readers.cells import DateOrder, fold, parse_date, parse_number
from velox_assets.readers.spellings import parse_money
from velox_assets.readers.tables import header_key
from velox_ml.pricing.pools import POOLS, Pool, combination_name, entry_of

POOL_WORDS = {name: name for name in POOLS} | {
    "wn": "win", "pl": "place", "pla": "place", "plc": "place", "sh": "show", "qin": "quinella",
    "forecast": "exacta", "exactor": "exacta", "perfecta": "exacta", "tierce": "trifecta", "triactor": "trifecta",
    "quartet": "superfecta", "super": "superfecta", "dailydouble": "double", "dd": "double", "treble": "pick3",
    "pickthree": "pick3", "pickfour": "pick4", "pickfive": "pick5", "picksix": "pick6",
}  # fmt: skip
_NUMBER = re.compile(r"(?:no\.? ?|#)?0*([1-9]\d?)(?:\.0*)? ?([a-z]?)")
_SCRATCHED = {"scr", "scratch", "scratched", "lscr", "nr", "nonrunner", "wd", "wv", "wx", "withdrawn", "out"}
_CLOCK = re.compile(
    r"(?:(.*?)(?:t|,? ))?(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?"
)


def parse_pool(text: str) -> str:
    if name := POOL_WORDS.get(header_key(text)):
        return name
    raise ValueError(f"is not a pool that Velox prices. Write one of {', '.join(POOLS)}")


def parse_runner(text: str) -> str:
    """A number on the card, with its letter if it has one."""
    if match := _NUMBER.fullmatch(fold(text)):
        return match[1] + match[2].upper()
    raise ValueError("is not a runner's number. Write it as 7, or as 1A")


def parse_combination(pool: Pool, text: str) -> str:
    """From 2-4-3, 2/4/3, 2,4,3 or 02 04 03. It is empty for a whole pool."""
    if fold(text) in ("", "total", "all"):
        return ""
    try:
        entries = [entry_of(parse_runner(part)) for part in re.split(r"[-–/,>+& ]+", fold(text).strip("[]() "))]
    except ValueError:
        entries = []
    if len(entries) != pool.picks or (pool.legs == 1 and len(set(entries)) < pool.picks):
        example = "-".join("243156"[: pool.picks])
        raise ValueError(
            f"is not a combination of the {pool.name} pool. Write it as {example}, in a column of text if a "
            "spreadsheet turns it into a date"
        )
    return combination_name(pool, entries)


def is_scratched(text: str) -> bool:
    return header_key(text) in _SCRATCHED


def parse_chance(text: str) -> float:
    """From 0.25 or 25%."""
    text = fold(text)
    chance = parse_number(text.removesuffix("%").strip()) / 100 if text.endswith("%") else _small_number(text)
    if chance < 0:
        raise ValueError("is below zero")
    return chance


def _small_number(text: str) -> float:
    return float(text) if re.fullmatch(r"\d(\.\d+)?e-\d{3}", text) else parse_number(text)


def parse_held(text: str, points_group: bool | None = None) -> float:
    """Money in a pool."""
    if (amount := parse_money(text, points_group)) < 0:
        raise ValueError("is below zero")
    return amount


def parse_dividend(text: str) -> float:
    """A refund is the stake back, which is marked by 0 since the ticket's price is not known here."""
    if header_key(text) in ("refund", "refunded", "void"):
        return 0.0
    # Unlike a purse, a dividend may well have three decimals.
    if (dividend := parse_money(text, points_group=False)) < 1:
        raise ValueError("is below 1. A dividend includes the stake")
    return dividend


def parse_moment(text: str, day: dt.date | None = None, order: DateOrder | None = None) -> dt.datetime | None:
    """A time on this computer's clock; None for "final". A bare time of day falls on `day`, or today."""
    if fold(text) in ("final", "close", "closed", "off"):
        return None
    match = _CLOCK.fullmatch(fold(text))
    if match is None or int(match[2]) > (12 if match[5] else 23) or max(int(match[3]), int(match[4] or 0)) > 59:
        raise ValueError("is not a time. Write it as 14:32 or 2024-01-31 14:32")
    # A spreadsheet keeps a bare time on its first day.
    if match[1] and not match[1].startswith(("1899-", "1900-", "1904-")):
        day = parse_date(match[1], order)
    hour = int(match[2]) % 12 + 12 * (match[5] == "pm") if match[5] else int(match[2])
    moment = dt.datetime.combine(day or dt.date.today(), dt.time(hour, int(match[3]), int(match[4] or 0)))
    if match[6]:
        zone = "Z" if match[6].isalpha() else match[6]
        return dt.datetime.fromisoformat(moment.isoformat() + zone).astimezone().replace(tzinfo=None)
    return moment
