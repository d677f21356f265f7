"""The results and workouts that races are priced from, bounded so that a large home costs little more."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from velox_assets.storage.database import Database
from velox_assets.storage.ratings import FLAT_START
from velox_assets.storage.ratings_matches import read_decisions

if TYPE_CHECKING:
    import pyarrow as pa

_IN_COUNTRIES = "(%(countries)s::text[] is null or country = any(%(countries)s))"
_IN_SPAN = f"date >= %(first)s and date < %(end)s and {_IN_COUNTRIES}"


@dataclass(frozen=True)
class Span:
    first: dt.date
    end: dt.date
    """The day after the last."""
    countries: Sequence[str] | None
    """None for all."""


@dataclass(frozen=True)
class Held:
    """What a span holds. It changes whenever anything that a model would learn from does."""

    races: int
    starts: int
    last: dt.date | None
    digest: str


def history_before(db: Database, day: dt.date, most_starts: int, countries: Sequence[str] | None = None) -> Span:
    """The latest whole days before `day` that hold no more than `most_starts`."""
    first = db.value(
        f"""select min(date) from (
                select date, sum(sum(starters)) over (order by date desc) as starts
                from records.races where {_IN_SPAN} group by date
            ) days where starts <= %(most)s""",
        {**asdict(Span(dt.date.min, day, countries)), "most": most_starts},
    )
    return Span(first or day, day, countries)


def held_in(db: Database, span: Span) -> Held:
    [row] = db.rows(
        f"""select count(*), coalesce(sum(starters), 0) as starts, max(date), sum(digest) as digest,
                (select count(*) from records.workouts where date < %(end)s) as workouts
            from records.races where {_IN_SPAN} and starters > 0""",
        asdict(span),
    )
    return Held(row[0], int(row.starts), row.max, repr((row.digest, row.workouts, read_decisions(db))))


def read_runners(db: Database, span: Span, card: "pa.Table | None" = None) -> "pa.Table":
    """The span's starters, then the card's, each tied to its horse as the ratings tie it."""
    import pyarrow as pa

    from velox_ml.identity.matches import Decision
    from velox_ml.racing.runners import RESULTS, as_results, list_runners

    columns = ", ".join(RESULTS.names)
    results = db.read(f"select {columns} from records.results where {FLAT_START} and {_IN_SPAN}", asdict(span))
    tables = [as_results(table) for table in (results, card) if table is not None]
    return list_runners(pa.concat_tables(tables), [Decision(*decision) for decision in read_decisions(db)])


def read_workouts(db: Database, span: Span) -> "pa.Table":
    return db.read(
        """select distinct on (date, source_id, lower(horse), distance_m)
               date, horse, source_id, course, surface, going, distance_m, time_s
           from records.workouts where date >= %(first)s::date - 365 and date < %(end)s
           order by date, source_id, lower(horse), distance_m, file_id desc, file_row desc""",
        asdict(span),
    )
