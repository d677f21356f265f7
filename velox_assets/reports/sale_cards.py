"""Everything that a sale's report says. The page and the spreadsheet are both made from it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Parent:
    runners: int
    proven: int
    """Runners with enough starts to be judged."""
    elite: int
    merit: float
    """What its runners earn a start, as a multiple of their peers', shrunk toward 1."""


@dataclass(frozen=True)
class Family:
    sire: Parent
    dam: Parent
    dam_own_merit: float | None
    """None where she has no start in the results."""


@dataclass(frozen=True)
class Opinion:
    """One base model's."""

    view: str
    likes: bool
    share_below: float | None


@dataclass(frozen=True)
class Influence:
    part: str
    push: float
    """On the lot's score, in standard deviations."""
    chance: float | None
    """From that part's own champion, alone."""
    opinions: Sequence[Opinion]


@dataclass(frozen=True)
class TakeVerdict:
    medium: str
    file: str
    verdict: Literal["ok", "retake", "waiting"]
    reason: str | None


@dataclass(frozen=True)
class PastHorse:
    sale: str
    hip: str
    horse: str | None
    sire: str | None
    price: float | None
    currency: str | None
    starts: int | None
    rating: float | None
    made_starts: bool
    elite: bool | None


@dataclass(frozen=True)
class Card:
    hip: str
    horse: str | None
    sex: str | None
    foaled: dt.date | None
    sire: str | None
    dam: str | None
    consignor: str | None
    session: str | None
    rank: int | None
    chance: float | None
    low: float | None
    high: float | None
    distance: str | None
    status: str | None
    price: float | None
    expected: tuple[float, float, float] | None
    """The price, and the two ends of its range."""
    value: float | None
    """Its chance, as a multiple of that of lots at about its price."""
    looks_cheap: bool
    family: Family | None
    influences: Sequence[Influence]
    gait: Sequence[tuple[float | None, float | None]]
    """For each of the report's measures: the value, and the share of the sale below it. Empty with no walk."""
    alike_in: str | None
    alike: Sequence[int]
    """Places in the report's past horses."""
    takes: Sequence[TakeVerdict]
    missing: Sequence[str]
    retake: Sequence[str]
    """These two name media."""


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    decimals: int
    repeatability: float | None
    horses: int
    """Of this sale, that the repeatability comes from; 0 where it is the published figure."""
    ranked: bool


@dataclass(frozen=True)
class ModelRecord:
    title: str
    version: int
    target: str
    base_rate: float
    media: Sequence[str]
    trained_on: str
    record: Sequence[str]


@dataclass(frozen=True)
class SaleReport:
    sale: str
    date: dt.date
    currency: str | None
    made_at: dt.datetime
    as_of: dt.date | None
    simulated: bool
    model: ModelRecord | None
    notes: Sequence[str]
    next_steps: Sequence[str]
    measures: Sequence[Measure]
    cards: Sequence[Card]
    past: Sequence[PastHorse]
    withdrawn: Sequence[str]
    marked: Sequence[str]
    """The hips that are on the buyer's list from the start."""


@dataclass(frozen=True)
class LotMedia:
    """A lot's files, by their place in the report's folder."""

    picture: str | None = None
    video: str | None = None
    has_skeleton: bool = False
