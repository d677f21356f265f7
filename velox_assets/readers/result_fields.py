"""What a layout of results can say, and how each field is read."""

import datetime as dt
import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from velox_assets.readers import spellings
from velox_assets.readers.cells import (
    DateOrder,
    date_order,
    fold,
    parse_count,
    parse_date,
    parse_number,
    parse_year,
    points_group_thousands,
)
from velox_assets.readers.countries import find_country, parse_country
from velox_assets.readers.fields import Field, whole_numbers
from velox_assets.readers.layouts import Kind
from velox_assets.readers.tables import UnreadableFile, bytes_of, header_key

_BRACKET = re.compile(r" ?\(([A-Za-z.]{2,4})\)")
_NOT_COUNTRIES = {"aw", "old", "new", "nh", "july", "turf", "dirt", "poly", "sand"}
_SUFFIX = r" ?\((?P<suffix>[A-Za-z]{2,3})\)$"
_OFF_TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?(\d{1,2})[:h](\d\d)(?::00(?:\.0+)?)? ?([ap]m)?")
_RACE_NUMBER = re.compile(r"(?:race|r)? ?#?0*(\d+)(?:\.0+)?")
_MAX_LABEL = 200
_OLDEST_FILLY = 3


def _race_day(text: str, order: DateOrder | None = None) -> dt.date:
    day = parse_date(text, order)
    # It is already tomorrow somewhere.
    if day > dt.date.today() + dt.timedelta(days=1):
        raise ValueError("is in the future, so it has no result yet")
    return day


def _label(text: str) -> str:
    if len(text) > _MAX_LABEL or not header_key(text):
        raise ValueError(f"is not a name of 1 to {_MAX_LABEL} letters")
    return " ".join(text.replace("\0", " ").split())


def _course(text: str) -> str:
    """Without the brackets that give its country, or its surface as (AW)."""
    marks = [match for match in _BRACKET.finditer(text) if header_key(match[1]) == "aw" or find_country(match[1])]
    for mark in marks:
        text = text.replace(mark[0], "")
    return _label(text)


def _course_country(text: str) -> str | None:
    codes = [code for code in _BRACKET.findall(text) if header_key(code) not in _NOT_COUNTRIES]
    return parse_country(codes[-1]) if codes else None


def _course_surface(text: str) -> str | None:
    return "all-weather" if "aw" in map(header_key, _BRACKET.findall(text)) else None


def _race(text: str) -> str:
    """A number without its padding, an off time as 3:15, or any other name as it is."""
    if match := _RACE_NUMBER.fullmatch(fold(_label(text))):
        return match[1]
    if match := _OFF_TIME.fullmatch(fold(text)):
        return f"{int(match[1])}:{match[2]}"
    return _label(text)


def _race_key(text: str) -> str:
    # Sources and spreadsheets differ on 3:15 and 15:15, and no course runs a race at both.
    if match := _OFF_TIME.fullmatch(race := fold(_race(text))):
        return f"{int(match[1]) % 12}:{match[2]}"
    return race


def _bare_names(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, f"(.){_SUFFIX}", r"\1") if b")" in bytes_of(names) else names


def _suffixes(names: pa.Array) -> pa.Array:
    if b")" not in bytes_of(names):
        return pa.nulls(len(names), pa.string())
    codes = pc.struct_field(pc.extract_regex(names, _SUFFIX), "suffix").dictionary_encode()
    known = [find_country(code) or code.upper() for code in codes.dictionary.to_pylist()]
    return pa.array(known, pa.string()).take(codes.indices)


def _count_up_to(most: int) -> Callable[[str], int | None]:
    def parse(text: str) -> int | None:
        count = parse_count(text)
        if count > most:
            raise ValueError(f"is more than {most}")
        return count or None

    return parse


def parse_age(text: str) -> int | None:
    """From 3, 3yo or 3 years."""
    return _count_up_to(40)(re.sub(r" ?-?y[a-z./ -]*$", "", fold(text)))


def settle_m_by_age(sex: pa.Array, age: pa.Array, rows: pa.Array) -> pa.Array:
    """Where the other sexes leave M open, one that is too young to be a mare shows that it means male."""
    undecided = pc.equal(sex, spellings.MALE_OR_MARE)
    if not undecided.true_count:
        return sex
    if not pc.and_(undecided, pc.less_equal(age, _OLDEST_FILLY)).true_count:
        raise UnreadableFile(
            f'Row {rows.filter(undecided)[0]}: the sex "M" may be a mare or a male. '
            "Write male and female, or give its meaning in a layout."
        )
    return pc.if_else(undecided, "male", sex)


def _stake(text: str, points_group: bool | None = None) -> float:
    if (amount := spellings.parse_money(text, points_group)) < 0:
        raise ValueError("is below zero")
    return amount


def _text(*names: str) -> list[Field]:
    return [Field(name, name) for name in names]


_FIELDS = [
    Field("date", "date", _race_day, date_order),
    Field("country", "country", parse_country),
    Field("course", "course", _course),
    Field("course", "course_key", lambda text: header_key(_course(text))),
    Field("course", "country", _course_country),
    Field("race", "race", _race),
    Field("race", "race_key", _race_key),
    Field("position", "outcome", spellings.parse_outcome),
    Field("position", "position", spellings.parse_position),
    Field("going", "outcome", spellings.outcome_in_going),
    Field("horse", "horse", tidy=_bare_names),
    Field("horse", "horse_suffix", tidy=_suffixes),
    Field("horse_id", "source_id", tidy=whole_numbers),
    Field("sex", "sex", spellings.parse_sex, spellings.meaning_of_m),
    Field("birth_year", "birth_year", parse_year),
    Field("age", "age", parse_age),
    Field("foaled", "foaled", parse_date, date_order),
    *_text("sire", "dam"),
    Field("race_type", "is_flat", spellings.parse_is_flat),
    Field("race_name", "is_flat", spellings.flat_by_name),
    Field("purse", "purse", _stake, points_group_thousands, largest=True),
    Field("purse", "signed_currency", spellings.currency_of),
    Field("prize", "prize", _stake, points_group_thousands),
    Field("prize", "signed_currency", spellings.currency_of),
    Field("currency", "currency", spellings.parse_currency),
    Field("field_size", "field_size", _count_up_to(spellings.MAX_FIELD)),
    Field("distance_m", "distance_m", spellings.parse_distance_m),
    Field("distance_y", "distance_m", partial(spellings.parse_distance_m, unit_m=spellings.YARD_M)),
    Field("distance_f", "distance_m", partial(spellings.parse_distance_m, unit_m=spellings.FURLONG_M)),
    Field("race_class", "race_class", tidy=whole_numbers),
    *_text("surface", "rail", "going", "jockey", "trainer", "gear", "running_positions"),
    Field("course", "surface", _course_surface),
    Field("number", "number", tidy=whole_numbers),
    Field("draw", "draw", _count_up_to(99)),
    Field("weight_lb", "weight_lb", spellings.parse_weight_lb),
    Field("weight_kg", "weight_lb", partial(spellings.parse_weight_lb, unit_kg=1.0)),
    Field("body_weight_lb", "body_weight_lb", spellings.parse_weight_lb),
    Field("body_weight_kg", "body_weight_lb", partial(spellings.parse_weight_lb, unit_kg=1.0)),
    Field("official_rating", "official_rating", lambda text: parse_number(text) or None),
    Field("time_s", "time_s", spellings.parse_time_s),
    Field("beaten_lengths", "beaten_lengths", spellings.parse_lengths),
    Field("speed_figure", "speed_figure", parse_number),
    Field("odds", "odds", spellings.parse_odds),
]
_TYPES = {
    **dict.fromkeys(["date", "foaled"], pa.date32()),
    **dict.fromkeys(["position", "birth_year", "age", "field_size", "draw"], pa.int32()),
    **dict.fromkeys(["purse", "prize", "distance_m", "weight_lb", "body_weight_lb"], pa.float64()),
    **dict.fromkeys(["official_rating", "time_s", "beaten_lengths", "speed_figure", "odds"], pa.float64()),
    "is_flat": pa.bool_(),
}

RESULTS = Kind(
    name="results",
    fields=_FIELDS,
    schema=pa.schema({each.target: _TYPES.get(each.target, pa.string()) for each in _FIELDS}),
    required=[["date"], ["country"], ["course"], ["race"], ["position"], ["horse", "horse_id"]],
    constants=["country", "course", "currency", "race_type", "surface"],
)
