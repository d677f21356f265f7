"""Racing years, and birth years from ages.

A season is named for the calendar year in which it starts, so that age = season - birth year.
The SQL here runs unchanged in DuckDB and in PostgreSQL.
"""

from collections.abc import Iterable
from datetime import date, timedelta

SOUTHERN_AUGUST = ("AUS", "NZ", "SAF", "ZIM", "KEN")
SOUTHERN_JULY = ("ARG", "BRZ", "CHI", "PER", "URU")
SOUTHERN = SOUTHERN_AUGUST + SOUTHERN_JULY
SOUTHERN_CURRENCIES = {
    "AUD": "AUS", "NZD": "NZ", "ZAR": "SAF", "ARS": "ARG", "BRL": "BRZ", "CLP": "CHI", "PEN": "PER", "UYU": "URU",
}  # fmt: skip
"""A catalogue names no country, so its money tells whose calendar it keeps."""
# These import horses from both hemispheres, and age each by the calendar of its birth.
IMPORTERS = ("HK", "MAC", "SIN", "MAL")
_AUGUST_SEASONS = (*SOUTHERN_AUGUST, "HK", "MAC")

FOALING_MONTHS = {"north": 4, "south": 10}
"""A horse known only by its birth year was foaled on the first of this month. dbt receives it as a variable."""


def foaling_date(foaled: date | None, birth_year: int, *, southern: bool) -> date:
    return foaled or date(birth_year, FOALING_MONTHS["south" if southern else "north"], 1)


def season_bounds(country: str, season: int) -> tuple[date, date]:
    """The first and last day of a country's racing year."""
    month = 8 if country in _AUGUST_SEASONS else 7 if country in SOUTHERN_JULY else 1
    return date(season, month, 1), date(season + 1, month, 1) - timedelta(days=1)


def season_name(country: str, season: int) -> str:
    """As the trade writes it: `GB 2019`, `NZ 2019-20`."""
    last_year = season_bounds(country, season)[1].year
    return f"{country} {season}" + ("" if last_year == season else f"-{last_year % 100:02}")


def sql_codes(codes: Iterable[str]) -> str:
    """The country codes of this module as an SQL list."""
    return "(" + ", ".join(f"'{code}'" for code in codes) + ")"


def _year_turning(august: str, july: str) -> str:
    return f"""(extract(year from date) - case
        when extract(month from date) < 8 and {august} then 1
        when extract(month from date) < 7 and {july} then 1
        else 0 end)::int"""


# Each of these reads the columns of one row of results.
SEASON_SQL = _year_turning(f"country in {sql_codes(_AUGUST_SEASONS)}", f"country in {sql_codes(SOUTHERN_JULY)}")
_YEAR_OF_OWN_CALENDAR = _year_turning(
    f"horse_suffix in {sql_codes(SOUTHERN_AUGUST)}", f"horse_suffix in {sql_codes(SOUTHERN_JULY)}"
)
BIRTH_YEAR_SQL = f"""coalesce(birth_year, extract(year from foaled)::int, case
    when age is null then null
    when country in {sql_codes(IMPORTERS)} and horse_suffix is not null
        then {_YEAR_OF_OWN_CALENDAR} - age
    else {SEASON_SQL} - age end)::int"""
# Southern authorities count a northern foal a year older for part of the year, and not every
# publisher follows them, so an age given across the equator fixes the birth year only to within one.
BIRTH_YEAR_EXACT_SQL = f"""(birth_year is not null or foaled is not null or case
    when age is null then false
    when country in {sql_codes(IMPORTERS)} then horse_suffix is not null
    when horse_suffix is null then true
    else (country in {sql_codes(SOUTHERN)}) = (horse_suffix in {sql_codes(SOUTHERN)}) end)"""
