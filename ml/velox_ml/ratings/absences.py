"""What the horses' own careers show of races that the results lack.

A filter that leaves whole meetings, or renumbers its races, leaves no gap in any card. But the horses
that it keeps also ran in the races that it drops, and that shows in who runs again, and how.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

import pyarrow as pa

from velox_ml.ratings.engine import query

FULL_SEASON_DAYS = 270

_RETURN_DAYS = 90
# Winners against placed horses: 0.93 to 1.01 in whole seasons of New Zealand and Hong Kong.
_MIN_RETURN, _MIN_RETURN_WITH_GAPS_IN_CARDS = 0.88, 0.95
_MIN_STANDARD_ERRORS = 3.5
# At most 1.7% in those seasons. Figures that rise as often as they fall are not a handicapper's.
_MAX_SHARE_RAISED, _MAX_SHARE_UP_IN_A_HANDICAP = 0.04, 0.25
_MIN_RAISED, _RAISE_POINTS = 10, 2
# A break leaves time for a win elsewhere, and a quick return does not. In the usual month of a whole season the two
# differ by nothing, even where some weeks are lost. Beside a season that shows this sign, half as much will do.
_BREAK_DAYS, _MAX_SHARE_RAISED_AFTER_A_BREAK = 28, 0.015
# Those seasons have 1% or more.
_MIN_SHARE_OF_BRIEF_CAREERS, _MIN_HORSES_FOR_CAREERS = 0.005, 500
# At random, this many starts a season leave a third, or a quarter, of the horses seen with only one.
_MIN_STARTS_A_SEASON, _MIN_STARTS_IN_A_THIN_CALENDAR = 1.9, 2.4
# A sample this large settles each share, and spares sorting all the world's starts.
_SAMPLE_STARTS = 30_000

# A horse that also raced abroad has its own reason to be missing.
_ABSENCES = f"""
    with strides as (
        select country, season, ceil(sum(starts) / {_SAMPLE_STARTS})::int as stride from indices group by all
    ),
    sample as (
        select horse_no, country, season, career_starts from indices join strides using (country, season)
        join (select horse_no, sum(starts) as career_starts from indices group by all
              having min(country) = max(country)) using (horse_no)
        where hash(horse_no) % stride = 0
    ),
    runs as (
        select country, season, date, position, career_starts, lead(date) over career - date as days_off,
            count(*) over (partition by horse_no, season) as season_starts,
            position > greatest(4, 0.6 * field_size) as well_beaten,
            case when well_beaten and official_rating > 0
                then lead(official_rating) over career - official_rating end as rise_after_defeat
        from starts join sample using (horse_no, country, season)
        window career as (partition by horse_no, season order by date, race_id)
    ),
    months as (
        select country, season,
            avg(raised) filter (days_off >= {_BREAK_DAYS}) - avg(raised) filter (days_off < {_BREAK_DAYS}) as excess
        from (select *, (rise_after_defeat > {_RAISE_POINTS})::int as raised from runs)
        where days_off <= {_RETURN_DAYS} group by country, season, month(date)
    )
    select country, season,
        count(*) filter (days_off is null) as horses,
        count(*) filter (season_starts = 1) as seen_once,
        count(*) filter (career_starts = 1) as brief_careers,
        count(*) filter (position = 1) as winners,
        count(*) filter (position = 1 and days_off <= {_RETURN_DAYS}) as winners_back,
        count(*) filter (position in (2, 3)) as placed,
        count(*) filter (position in (2, 3) and days_off <= {_RETURN_DAYS}) as placed_back,
        count(*) filter (well_beaten) as beaten,
        count(*) filter (well_beaten and days_off <= {_RETURN_DAYS}) as beaten_back,
        count(rise_after_defeat) as rated,
        count(*) filter (rise_after_defeat > 0) as rated_up,
        count(*) filter (rise_after_defeat > {_RAISE_POINTS}) as rated_raised,
        coalesce(any_value(excess), 0) as raised_after_a_break
    from runs left join (select country, season, median(excess) as excess from months group by all)
        using (country, season)
    group by all"""


@dataclass(frozen=True)
class Absences:
    """Counts for one country's season. The first three count horses, and the rest count starts.

    `rated` counts the well-beaten starts that have an official rating, as has the horse's next.
    """

    horses: int = 0
    seen_once: int = 0
    brief_careers: int = 0
    """With one start in all the results."""
    winners: int = 0
    winners_back: int = 0
    placed: int = 0
    placed_back: int = 0
    beaten: int = 0
    beaten_back: int = 0
    rated: int = 0
    rated_up: int = 0
    rated_raised: int = 0
    raised_after_a_break: float = 0.0
    """In the median month, the share of those that are raised after a break, less that after a quick return."""

    @property
    def lacks_brief_careers(self) -> bool:
        return self.horses >= _MIN_HORSES_FOR_CAREERS and self.brief_careers < _MIN_SHARE_OF_BRIEF_CAREERS * self.horses

    def unseen_wins(self, *, suspect: bool) -> Iterator[str]:
        """Only a good run raises a handicap mark, so a rise after a defeat was earned in a race that is not held."""
        if self.rated_up >= _MAX_SHARE_UP_IN_A_HANDICAP * self.rated or self.rated_raised <= _MIN_RAISED / (
            1 + suspect
        ):
            return
        often = self.rated_raised > _MAX_SHARE_RAISED * self.rated
        if often or self.raised_after_a_break > _MAX_SHARE_RAISED_AFTER_A_BREAK / (1 + suspect):
            yield (
                f"{self.rated_raised:,} well-beaten horses come back on a higher official rating, "
                "earned in races that are missing"
            )

    def signs(self, days: int, *, gaps_in_cards: bool, thin_calendar: bool, one_weekday: bool) -> Iterator[str]:
        """Each sign that its horses ran in other races. Less will do where the races are already suspect."""
        least_return = _MIN_RETURN_WITH_GAPS_IN_CARDS if gaps_in_cards else _MIN_RETURN
        if self._fewer_return(self.winners, self.winners_back, least_return):
            yield f"{self._returns('winners', self.winners_back / self.winners)}, as if better races were missing"
        # Beaten horses are also retired or rested, so alone this shows nothing.
        if one_weekday and self._fewer_return(self.beaten, self.beaten_back, _MIN_RETURN):
            yield self._returns("well-beaten horses", self.beaten_back / self.beaten)
        yield from self.unseen_wins(suspect=False)
        least = _MIN_STARTS_IN_A_THIN_CALENDAR if thin_calendar else _MIN_STARTS_A_SEASON
        starts = least * min(days / FULL_SEASON_DAYS, 1)
        expected = self.horses * starts / math.expm1(starts)
        if self.seen_once > expected + math.sqrt(expected):
            yield f"{self.seen_once / self.horses:.0%} of its horses start only once, as in a sample of the races"

    def _fewer_return(self, starts: int, back: int, least_ratio: float) -> bool:
        """Against placed horses, which stay in their class while winners go up and the beaten go down."""
        if not (starts and self.placed):
            return False
        rate, usual = back / starts, self.placed_back / self.placed
        both = (back + self.placed_back) / (starts + self.placed)
        error = math.sqrt(both * (1 - both) * (1 / starts + 1 / self.placed))
        return rate < least_ratio * usual and usual - rate > _MIN_STANDARD_ERRORS * error

    def _returns(self, who: str, share: float) -> str:
        return (
            f"only {share:.0%} of its {who} run again within {_RETURN_DAYS} days, "
            f"against {self.placed_back / self.placed:.0%} of its placed horses"
        )


def count_absences(starts: pa.Table, indices: pa.Table) -> dict[tuple[str, int], Absences]:
    """By country and season. One in which every horse also raced abroad is left out."""
    rows = query(_ABSENCES, starts=starts, indices=indices).to_pylist()
    return {(row["country"], row["season"]): Absences(*(row[f.name] for f in fields(Absences))) for row in rows}
