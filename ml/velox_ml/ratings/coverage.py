"""Whether the results held for a country's season are all of it.

An index is only as good as its cohort: among stakes horses alone, a stakes horse is ordinary. A season
cut short by a date is whole. One filtered by class, day or horse is not.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import pyarrow as pa

from velox_ml.ratings.absences import FULL_SEASON_DAYS, Absences, count_absences
from velox_ml.ratings.engine import query
from velox_ml.ratings.indices import Indexed
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.seasons import season_bounds, season_name

CARD_COLUMNS = [
    *("race_id", "course", "race", "race_class"),
    *("horse_no", "date", "country", "season", "position", "field_size", "official_rating"),
]
"""What coverage needs of each start."""

_MIN_WEEKS = 12
_HALF_YEAR_DAYS = 183
_MIN_SHARE_OF_WEEKS = 0.5
_MAX_SHARE_ON_ONE_WEEKDAY = 0.7
_MAX_SHARE_ON_TWO_WEEKDAYS = 0.9
_MIN_WEEKS_FOR_WEEKDAYS = 4
_MAX_SHARE_BLACK_TYPE = 0.5
_MAX_SHARE_MAIDENS = 0.9
_MIN_SHARE_OF_CARDS = 0.8
# Jump races leave gaps too, so a few are only a reason to trust other evidence.
_SHARE_OF_FULL_CARDS = 0.92
_MIN_SHARE_OF_FIELDS, _SHARE_OF_FULL_FIELDS = 0.95, 0.995
_MIN_USUAL_FIELD = 5
_MIN_SHARE_PAID = 0.8
_MIN_STARTS_PER_HORSE = 1.5
_MIN_SHARE_OF_NEIGHBOUR = 0.25
_MAX_PURSE_OVER_NEIGHBOUR = 2.0
_MIN_SHARE_OF_FULLER_CALENDAR = 0.6
_MIN_STARTS_OVER_FILTERED = 1.25
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_EVIDENCE = r"""
    with cards as (
        select races.*, course, race_class, try_cast(race as int) as number
        from races
        join (select race_id, min(course) as course, min(race) as race, min(race_class) as race_class
              from starts group by race_id) using (race_id)
    ),
    by_race as (
        select country, season, min(date) as first_day, max(date) as last_day, count(*)::int as races,
            count(distinct date_trunc('week', date))::int as weeks, median(purse) as usual_purse,
            sum(runners) / sum(field) as share_of_fields,
            avg(coalesce(regexp_matches(race_class,
                '(?i)\b(group|graded?|listed|stakes|gr? ?[123])\b'), false)::int) as share_black_type,
            avg(coalesce(regexp_matches(race_class, '(?i)\b(maiden|mdn)\b'), false)::int) as share_maidens
        from cards group by all
    ),
    by_weekday as (
        select country, season, arg_max(weekday, (races, weekday)) as weekday,
            max(races) / sum(races) as share_on_weekday,
            list_sum(max(races, 2)) / sum(races) as share_on_two_weekdays
        from (select country, season, isodow(date) as weekday, count(*) as races from cards group by all)
        group by all
    ),
    -- Race 7 shows that six others were run that day. A larger number is a time or a serial number.
    by_meeting as (
        select country, season,
            sum(held) / sum(case when last between held and 16 then last else held end) as share_of_cards
        from (select country, season, date, course, count(*) as held, max(number) as last
              from cards group by all)
        group by all
    ),
    by_horse as (
        select country, season, sum(starts)::bigint as starts, count(*)::int as horses,
            sum(paid_starts) / sum(starts) as share_paid
        from indices group by all
    )
    from by_race join by_weekday using (country, season) join by_meeting using (country, season)
    join by_horse using (country, season) join norms using (country, season)
    order by country, season"""

_COVERAGE = pa.schema(
    {
        "country": pa.string(),
        "season": pa.int32(),
        "starts_on": pa.date32(),
        "ends_on": pa.date32(),
        "first_day": pa.date32(),
        "last_day": pa.date32(),
        "whole": pa.bool_(),
        "reason": pa.string(),
        "races": pa.int32(),
        "starts": pa.int64(),
        "currency": pa.string(),
        "usual_field": pa.int32(),
    }
)


@dataclass(frozen=True)
class _Season:
    country: str
    season: int
    first_day: date
    last_day: date
    races: int
    starts: int
    horses: int
    weeks: int
    weekday: int
    currency: str | None
    usual_field: int
    usual_purse: float | None
    share_on_weekday: float
    share_on_two_weekdays: float
    share_black_type: float
    share_maidens: float
    share_of_cards: float
    share_of_fields: float
    share_paid: float
    absences: Absences

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def starts_per_day(self) -> float:
        return self.starts / self.days

    @property
    def one_weekday(self) -> bool:
        return self.weeks >= _MIN_WEEKS_FOR_WEEKDAYS and self.share_on_weekday > _MAX_SHARE_ON_ONE_WEEKDAY

    @property
    def thin_calendar(self) -> str | None:
        """How its days look chosen. Some countries do race so, so this is never enough alone."""
        if self.one_weekday:
            return f"{self.share_on_weekday:.0%} of its races are on {_WEEKDAYS[self.weekday - 1]}s"
        if self.weeks * 7 < _MIN_SHARE_OF_WEEKS * self.days:
            return f"it has results for only {self.weeks} of the {self.days // 7 + 1} weeks that it spans"
        if self.weeks >= _MIN_WEEKS and self.share_on_two_weekdays > _MAX_SHARE_ON_TWO_WEEKDAYS:
            return f"{self.share_on_two_weekdays:.0%} of its races are on two days of the week"
        return None

    @property
    def signs_in_careers(self) -> list[str]:
        if self.too_short:
            return []
        signs = self.absences.signs(
            self.days,
            gaps_in_cards=self.share_of_cards < _SHARE_OF_FULL_CARDS,
            thin_calendar=self.thin_calendar is not None,
            one_weekday=self.one_weekday,
        )
        return list(signs)

    @property
    def too_short(self) -> bool:
        """Too little to be judged alone, though it may be the start or the end of a longer run."""
        few_repeats = self.starts < _MIN_STARTS_PER_HORSE * self.horses
        return self.days < _HALF_YEAR_DAYS and (self.weeks < _MIN_WEEKS or few_repeats)


def judge_coverage(starts: pa.Table, indexed: Indexed, rules: RatingRules) -> pa.Table:
    """A row for each country's season: whether it is whole and, if not, why."""
    evidence = query(_EVIDENCE, starts=starts, races=indexed.races, indices=indexed.indices, norms=indexed.norms)
    absences = count_absences(starts, indexed.indices)
    held = (
        _Season(**row, absences=absences.get((row["country"], row["season"]), Absences()))
        for row in evidence.to_pylist()
    )
    rows = []
    for country, group in groupby(held, lambda s: s.country):
        seasons = list(group)
        declared = rules.whole_seasons.get(country, ())
        thinned = [s for s in seasons if s.season not in declared and s.signs_in_careers]
        signs = {s.season: [*_signs_of_filter(s)] or [*_like_thinned(s, thinned)] for s in seasons}
        sound = [s for s in seasons if s.season in declared or not (s.too_short or signs[s.season])]
        for season in seasons:
            faults = [] if season.season in declared else signs[season.season]
            if not faults and season.season not in declared:
                faults = [*_beside_neighbours(season, sound)]
            if faults and season.thin_calendar:
                faults = [season.thin_calendar, *faults]
            starts_on, ends_on = season_bounds(country, season.season)
            verdict = {"whole": not faults, "reason": "; ".join(faults) or None}
            rows.append(vars(season) | verdict | {"starts_on": starts_on, "ends_on": ends_on})
    return pa.Table.from_pylist(rows, _COVERAGE)


def _signs_of_filter(s: _Season) -> Iterator[str]:
    if s.share_black_type > _MAX_SHARE_BLACK_TYPE:
        yield f"{s.share_black_type:.0%} of its races are stakes races"
    if s.share_maidens > _MAX_SHARE_MAIDENS and not s.too_short:
        yield f"{s.share_maidens:.0%} of its races are maiden races"
    if s.share_of_cards < _MIN_SHARE_OF_CARDS:
        yield f"race numbers show that only {s.share_of_cards:.0%} of its meetings' races are held"
    if s.share_of_fields < _MIN_SHARE_OF_FIELDS:
        yield f"only {s.share_of_fields:.0%} of its races' starters are listed"
    elif s.share_of_fields < _SHARE_OF_FULL_FIELDS and s.absences.lacks_brief_careers:
        yield f"{1 - s.share_of_fields:.1%} of its starters are not listed, and horses that ran only once are missing"
    elif s.usual_field < _MIN_USUAL_FIELD:
        yield f"its usual race lists only {s.usual_field} of its starters"
    if s.share_paid < _MIN_SHARE_PAID:
        currency = f" in {s.currency}" if s.currency else ""
        yield f"only {s.share_paid:.0%} of its starts have a purse{currency}"
    yield from s.signs_in_careers


def _like_thinned(s: _Season, thinned: list[_Season]) -> Iterator[str]:
    """A filter that one season shows clearly may show only faintly in another, or in part of one."""
    for other in thinned:
        as_thin = s.starts_per_day < _MIN_STARTS_OVER_FILTERED * other.starts_per_day
        if abs(s.season - other.season) == 1 and s.days < FULL_SEASON_DAYS and as_thin:
            yield f"it is as thin as {season_name(other.country, other.season)}, which lacks races"
            return
    if any(any(other.absences.unseen_wins(suspect=False)) for other in thinned):
        yield from s.absences.unseen_wins(suspect=True)


def _beside_neighbours(s: _Season, sound: list[_Season]) -> Iterator[str]:
    """What the country's other seasons show, where a season has no fault of its own."""
    for other in sound:
        # A run of results may begin with a trickle, on whatever days.
        judged = not s.too_short or other.season < s.season
        thinner = s.starts_per_day < _MIN_SHARE_OF_FULLER_CALENDAR * other.starts_per_day
        if s.thin_calendar and not other.thin_calendar and abs(s.season - other.season) == 1 and judged and thinner:
            yield f"{season_name(other.country, other.season)} has more race days, and far more starts"
            return
    if s.too_short:
        if not any(_continues(s, other) for other in sound):
            weeks = "1 week" if s.weeks == 1 else f"{s.weeks} weeks"
            yield f"it has results for only {weeks}, which do not continue a whole season"
        return
    for other in sorted(sound, key=lambda other: abs(other.season - s.season)):
        thinner = s.starts_per_day < _MIN_SHARE_OF_NEIGHBOUR * other.starts_per_day
        if thinner and other.usual_purse and s.usual_purse and s.currency == other.currency:
            richer = s.usual_purse / other.usual_purse
            if richer > _MAX_PURSE_OVER_NEIGHBOUR:
                name = season_name(other.country, other.season)
                yield f"it has far fewer races than {name}, for {richer:.1f} times the usual purse"
                return


def _continues(s: _Season, other: _Season) -> bool:
    gap_days = (max(s.first_day, other.first_day) - min(s.last_day, other.last_day)).days
    # A run of results may begin with a trickle, but one that dwindles has been filtered.
    as_busy = s.season < other.season or s.starts_per_day >= _MIN_SHARE_OF_NEIGHBOUR * other.starts_per_day
    return abs(s.season - other.season) == 1 and gap_days <= _HALF_YEAR_DAYS and as_busy
