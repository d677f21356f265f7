"""How the trade writes positions, distances, weights, odds, times, margins, sexes and money.

Each parser gives None for a spelling that means "not known", and raises ValueError as in `cells`.
"""

import re
from collections.abc import Iterable

from velox_assets.readers.cells import Ambiguous, fold, parse_amount, parse_number

FURLONG_M = 201.168
YARD_M = 0.9144
POUND_KG = 0.45359237
MAX_FIELD = 60
MALE_OR_MARE = "m"

_OUTCOMES = {
    code: outcome
    for outcome, codes in {
        "non_starter": "wv wva wx wxa wxnr wr w wd wdr withdrawn nr nonrunner nonstarter ns dns scr lscr "
        "scratched latescratching",
        "non_finisher": "pu p pulledup f fe ff fell ur u unseated unseatedrider lr lostrider bd b "
        "broughtdown ro ranout su slippedup r rr ref refused refusedtorace co carriedout lft left dnf "
        "didnotfinish nonfinisher tnp eased",
        "disqualified": "d dq dsq dis disq disqualified",
        "void": "v voi void vd abd abn aband abandoned cancelled norace",
    }.items()
    for code in codes.split()
}
_PLACE = re.compile(r"(?:=|dh)? ?(\d{1,3})(?:[.,]0+)?\.?(?:st|nd|rd|th)? ?(?:=|\(?dh\)?|dht|dead heat)?")
_FRACTIONS = {ord(sign): f" {eighths}/8" for eighths, sign in enumerate("⅛¼⅜½⅝¾⅞", 1)}
_MIXED_NUMBER = re.compile(r"(?:(\d+)[ -]+)?(\d+)/([1-9]\d?)")
_DISTANCE_PART = re.compile(r"([\d.,/ -]+)([a-z]+)\.?")
_DISTANCE_UNITS_M = {
    **dict.fromkeys(["mi", "mile", "miles"], 8 * FURLONG_M),
    **dict.fromkeys(["f", "fur", "furlong", "furlongs"], FURLONG_M),
    **dict.fromkeys(["y", "yd", "yds", "yard", "yards"], YARD_M),
    **dict.fromkeys(["metres", "meters", "mtr", "mtrs", "mts"], 1.0),
    "km": 1000.0,
}
_SHORT_MARGINS = {
    word: lengths
    for lengths, words in {
        0.0: "dh dht deadheat",
        0.05: "ns nse nose",
        0.1: "sh shd shthd shorthead 12head",
        0.2: "hd head",
        0.25: "snk shortneck longhead 12neck",
        0.3: "n nk neck",
        0.4: "longneck",
        None: "dist dis dst distance ml to",
    }.items()
    for word in words.split()
}
_SEXES = {
    **dict.fromkeys(["male", "c", "colt", "g", "gelding", "h", "horse", "stallion", "entire"], "male"),
    **dict.fromkeys(["r", "rig", "ridgling", "ridgeling", "hongre", "mâle", "牡", "セ", "騸"], "male"),
    **dict.fromkeys(["female", "f", "filly", "mare", "broodmare", "femelle", "牝"], "female"),
}
_NOT_FLAT = re.compile(r"hurdle|hdl|chase|steeple|jump|bumper|nh|national hunt|cross|harness|trot|trial")
_JUMP_RACE_NAME = re.compile(
    r"\bhurdle\b|steeple|\b(i?\.?n\.?h\.?|national hunt|pro.am\)?) flat\b|\bbumper\b|\bchase(?= *([()]|$))"
    r"|\b(handicap|novices|beginners|hunters?|maiden|veterans|mares)'? chase\b"
)
_CURRENCY_SIGNS = {
    "€": "EUR", "£": "GBP", "¥": "JPY", "us$": "USD", "a$": "AUD", "au$": "AUD", "nz$": "NZD", "hk$": "HKD",
    "c$": "CAD", "gns": "GNS", "gn": "GNS", "guineas": "GNS", "euro": "EUR", "euros": "EUR", "$": None,
}  # fmt: skip
_MONEY = re.compile(r"([-−]?)([a-z]{0,2}\$|[€£¥]|[a-z]{3})? ?([-−]?[\d.][\d,.'’ ]*?(?:e\+?\d+)?) ?([a-z]{2,7}|[€£$])?")


def _code(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def parse_position(text: str) -> int | None:
    """The place of a finisher, which horses in a dead heat share."""
    if _code(text) in _OUTCOMES:
        return None
    match = _PLACE.fullmatch(fold(text))
    if match and 1 <= int(match[1]) <= MAX_FIELD:
        return int(match[1])
    raise ValueError(f"is not a place from 1 to {MAX_FIELD} (1= for a dead heat) or a code such as PU or WV")


def parse_outcome(text: str) -> str:
    """finished, non_finisher, disqualified, non_starter or void."""
    return "finished" if parse_position(text) else _OUTCOMES[_code(text)]


def outcome_in_going(text: str) -> str | None:
    """An abandoned meeting is often marked only in the going."""
    return "void" if re.match(r"abandon|void", fold(text)) else None


def _fraction(text: str) -> float:
    if match := _MIXED_NUMBER.fullmatch(text.strip()):
        return int(match[1] or 0) + int(match[2]) / int(match[3])
    return parse_number(text)


def parse_distance_m(text: str, unit_m: float = 1.0) -> float | None:
    """From 1400, 1,400m, 6.5f, 1m2½f, 1m 2f 110y or 1 1/16 miles. A bare number is in the given unit."""
    text = fold(text.translate(_FRACTIONS)).removeprefix("about ").removeprefix("abt ")
    parts = _DISTANCE_PART.findall(text)
    try:
        if not parts:
            metres = _length(text) * unit_m
        elif _DISTANCE_PART.sub("", text):
            raise ValueError
        else:
            metres = sum(_length(number) * _unit_m(unit, _length(number)) for number, unit in parts)
    except (ValueError, KeyError):
        raise ValueError("is not a distance. Write it as 1400m, 7f or 1m2f") from None
    if metres < 0:
        raise ValueError("is below zero")
    return round(metres, 1) or None


def _length(text: str) -> float:
    # 1.200 is metres or yards in thousands, whereas 1.125 is miles and an eighth.
    text = text.strip()
    return _fraction(text) if "/" in text else parse_amount(text, not text.endswith(("125", "375", "625")))


def _unit_m(unit: str, number: float) -> float:
    if unit == "m":
        return 1.0 if number >= 100 else _DISTANCE_UNITS_M["mile"]
    return _DISTANCE_UNITS_M[unit]


def parse_weight_lb(text: str, unit_kg: float = POUND_KG) -> float | None:
    """From 124, 8-12, 8st 12lb or 56.5kg. A bare number is in the given unit."""
    text = fold(text)
    if match := re.fullmatch(r"(\d{1,2}) ?(?:-|–|st) ?(0?\d|1[0-3])? ?(?:lbs?)?", text):
        return 14.0 * int(match[1]) + int(match[2] or 0)
    if match := re.fullmatch(r"([\d.,' ]+?) ?(kgs?|lbs?)?", text):
        unit_kg = {"k": 1.0, "l": POUND_KG}[match[2][0]] if match[2] else unit_kg
        number = parse_amount(match[1], points_group=bool(re.fullmatch(r"1\.\d{3}", match[1])))
        return round(number * unit_kg / POUND_KG, 2) or None
    raise ValueError("is not a weight. Write it as 124, 8-12 or 56.5kg")


def parse_odds(text: str) -> float | None:
    """Decimal odds, stake included, from 3.75, 11/4F, 5-2 or Evens."""
    text = re.sub(r" ?(?:[jc]?f(?:av)?|[jc]|\*)$", "", fold(text)).lstrip("$*")
    if text in ("evens", "evs", "even", "ev"):
        return 2.0
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?[/-] ?([1-9]\d*)", text):
        return 1 + float(match[1]) / int(match[2])
    try:
        odds = 0.0 if text == "no odds" else parse_number(text)
    except ValueError:
        raise ValueError("is not odds. Write them as 3.75, 11/4 or Evens") from None
    if odds < 1 and odds != 0:
        raise ValueError("is below 1. Decimal odds include the stake")
    return odds or None


def parse_time_s(text: str) -> float | None:
    """From 82.33, 1:22.33, 1.22.33 or 1m 22.33s. A spreadsheet may have put a day and an hour in front."""
    text = re.sub(r"^(\d{4}-\d\d-\d\d )?0?0:(?=\d\d:)", "", fold(text))
    if match := re.fullmatch(r"(\d{1,2})(?::|m ?|-|\.(?=\d+\.))(\d{1,2})(?:[.,:](\d+))? ?s?", text):
        return round(60 * int(match[1]) + float(f"{match[2]}.{match[3] or 0}"), 3) or None
    if match := re.fullmatch(r"(\d+(?:[.,]\d+)?(?:e\+0?\d)?) ?(?:s|secs?)?", text):
        return parse_number(match[1]) or None
    raise ValueError("is not a time. Write it as 82.33 or 1:22.33")


def parse_lengths(text: str) -> float | None:
    """A margin, from 2.75, 2-3/4, 2¾L, NOSE or SHD."""
    text = fold(text.translate(_FRACTIONS))
    if text.startswith("+"):
        return 0.0  # first past the post, and then demoted
    if _code(text) in _SHORT_MARGINS:
        return _SHORT_MARGINS[_code(text)]
    try:
        return _fraction(re.sub(r" ?l(en|engths?)?$", "", text))
    except ValueError:
        raise ValueError("is not a margin. Write it in lengths, as 2.75 or 2 3/4, or as NOSE") from None


def parse_sex(text: str, lone_m: str | None = None) -> str | None:
    """male or female; geldings are male. A colour may come first, as in "b.f." """
    word = _last_word(text)
    if word == "m" and lone_m is None:
        raise Ambiguous("may be a mare or a male")
    if word in _SEXES or word in ("m", "u", "unk"):
        return lone_m if word == "m" else _SEXES.get(word)
    raise ValueError("is not a sex. Write male, female, colt, filly, gelding, horse or mare")


def meaning_of_m(column: Iterable[str]) -> str:
    """M is a mare where males are called colts and geldings."""
    return "female" if {"c", "colt", "g", "gelding"} & set(map(_last_word, column)) else MALE_OR_MARE


def _last_word(text: str) -> str:
    return (re.findall(r"[^\W\d]+", fold(text)) or [""])[-1]


def parse_is_flat(text: str) -> bool:
    """From the type of a race."""
    text = fold(text)
    if _NOT_FLAT.search(text) or text in ("false", "no"):
        return False
    if text.startswith("flat") or text in ("true", "yes"):
        return True
    raise ValueError("is not a type of race. Write flat, hurdle or chase")


def flat_by_name(race_name: str) -> bool:
    """For files that do not give the type: a jump race says so in its name."""
    return not _JUMP_RACE_NAME.search(fold(race_name))


def parse_currency(text: str) -> str | None:
    """An ISO code, or GNS for guineas. A bare $ could be any dollar."""
    from babel.numbers import is_currency

    text = fold(text).rstrip(".")
    if text in _CURRENCY_SIGNS:
        return _CURRENCY_SIGNS[text]
    if is_currency(text.upper()):
        return text.upper()
    raise ValueError("is not a currency. Write its ISO code, such as USD, or GNS for guineas")


def parse_money(text: str, points_group: bool | None = None) -> float:
    """From 45000, $45,000, €45.000 or 45,000 gns. Brackets make it negative, as in accounts."""
    if text.isdecimal() and len(text) < 16:
        return float(text)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _MONEY.fullmatch(fold(text.strip("()") if bracketed else text))
    if match is None:
        raise ValueError("is not an amount of money")
    currency_of(text)
    amount = parse_amount(match[3], points_group)
    if abs(amount) >= 1e15:
        raise ValueError("is too large for an amount of money")
    return -amount if bracketed or match[1] else amount


def currency_of(amount: str) -> str | None:
    """The currency that is written beside an amount, if any."""
    match = None if amount.isdecimal() else _MONEY.fullmatch(fold(amount.strip("()")))
    try:
        return parse_currency(sign) if match and (sign := match[2] or match[4]) else None
    except ValueError:
        raise ValueError("is not an amount of money") from None
