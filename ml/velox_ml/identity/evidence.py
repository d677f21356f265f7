"""What two descriptions say about being one horse. A wrong link is worse than none."""

from dataclasses import dataclass
from datetime import date
from enum import IntEnum

from velox_ml.identity.names import nearly_same

_LONGEST_BREAK_DAYS = 3 * 365
_LONGEST_CAREER_DAYS = 12 * 365
_RACING_AGES = range(1, 16)


class Grade(IntEnum):
    """How firmly two descriptions belong together. Links are made from the firmest down."""

    ACCEPTED = 0
    SOURCE_ID = 1
    NAME_AND_PEDIGREE = 2
    PEDIGREE = 3
    NAME = 4
    DOUBTFUL = 5


@dataclass(frozen=True, slots=True)
class Verdict:
    grade: Grade
    reason: str


@dataclass(frozen=True, slots=True)
class Description:
    """What a catalogue or a source of results says of a horse. None is unknown, and agrees with nothing."""

    key: str
    name_key: str | None
    sex: str | None
    born: int | None
    born_exact: bool
    sire_key: str | None
    dam_key: str | None
    dam_suffix: str | None


@dataclass(frozen=True, slots=True)
class Sighting(Description):
    """A description of a runner in one country. `months` has a bit for each month in which it raced."""

    source: str
    source_id: str | None
    country: str
    horse_suffix: str | None
    first_start: date
    last_start: date
    months: int


def compare_sightings(a: Sighting, b: Sighting) -> Verdict | None:
    """Whether two runners are one horse; None where nothing suggests it."""
    if a.source == b.source and a.source_id and a.source_id == b.source_id and _id_holds(a, b):
        return Verdict(Grade.SOURCE_ID, "same id in the same source")
    verdict = _same_name(a, b) if _agree(a.name_key, b.name_key) else _other_name(a, b)
    if _numbered_apart(a, b):
        if verdict and verdict.grade == Grade.NAME_AND_PEDIGREE:
            return Verdict(Grade.DOUBTFUL, "same name and dam, but the source gives them different ids")
        return None
    return verdict


def contradict(a: Sighting, b: Sighting) -> bool:
    """Whether two runners cannot be one horse, whatever else ties them."""
    verdict = compare_sightings(a, b)
    if verdict and verdict.grade < Grade.DOUBTFUL:
        return False
    return (
        _numbered_apart(a, b)
        or (_differ(a.name_key, b.name_key) and _side_by_side(a, b))
        or _differ(a.sex, b.sex)
        or _differ(a.horse_suffix, b.horse_suffix)
        or _born_apart(a, b)
        or _other_parent(a.dam_key, b.dam_key)
        or _other_parent(a.sire_key, b.sire_key)
    )


def compare_lot(lot: Description, runner: Sighting) -> Verdict | None:
    """Whether a sale lot, usually unnamed, grew into a runner."""
    if lot.born is not None and runner.first_start.year - lot.born not in _RACING_AGES:
        return None
    if not _agree(lot.name_key, runner.name_key):
        return _by_pedigree(lot, runner)
    verdict = _by_name_and_pedigree(lot, runner)
    if verdict or _born_apart(lot, runner) or _differ(lot.sex, runner.sex):
        return verdict
    if _other_parent(lot.dam_key, runner.dam_key) or _other_parent(lot.sire_key, runner.sire_key):
        return None
    return Verdict(Grade.DOUBTFUL, "same name, but no pedigree to confirm it")


def _id_holds(a: Sighting, b: Sighting) -> bool:
    """Ids are handed out again, and two countries' files in one layout may use the same ones."""
    if _years_apart(a, b) > 1:
        return False
    if _agree(a.name_key, b.name_key) or _agree(a.dam_key, b.dam_key):
        return True
    if _other_parent(a.dam_key, b.dam_key) or _break_days(a, b) > _LONGEST_BREAK_DAYS:
        return False
    if a.country == b.country:
        return True
    if _born_apart(a, b) or _differ(a.sex, b.sex) or _other_parent(a.sire_key, b.sire_key):
        return False
    return not _differ(a.name_key, b.name_key) or (_agree(a.born, b.born) and _break_days(a, b) > 0)


def _numbered_apart(a: Sighting, b: Sighting) -> bool:
    return (a.source, a.country) == (b.source, b.country) and _differ(a.source_id, b.source_id)


def _same_name(a: Sighting, b: Sighting) -> Verdict | None:
    if verdict := _by_name_and_pedigree(a, b):
        if not _agree(a.dam_key, b.dam_key) and _differ(a.horse_suffix, b.horse_suffix):
            return Verdict(Grade.DOUBTFUL, "same name, sire and birth year, but another country suffix")
        return verdict
    if (
        _born_apart(a, b)
        or _differ(a.sex, b.sex)
        or _differ(a.horse_suffix, b.horse_suffix)
        or _other_parent(a.dam_key, b.dam_key)
        or _other_parent(a.sire_key, b.sire_key)
        or _break_days(a, b) > _LONGEST_CAREER_DAYS
        or any(x.born and y.first_start.year - x.born not in _RACING_AGES for x, y in ((a, b), (b, a)))
    ):
        return None
    same_crop = _agree(a.born, b.born)
    if not same_crop and _break_days(a, b) > _LONGEST_BREAK_DAYS:
        return Verdict(Grade.DOUBTFUL, "same name, but years between the starts")
    # A stud book registers a name once, and a horse carries no suffix in the country of its birth.
    if a.country == b.country or (a.horse_suffix or a.country) == (b.horse_suffix or b.country):
        return Verdict(Grade.NAME, "same name and country")
    if same_crop and a.source == b.source and not _raced_at_once(a, b):
        return Verdict(Grade.NAME, "same name and birth year in one source, racing in turn")
    return Verdict(Grade.DOUBTFUL, "same name in two countries, but no pedigree to confirm it")


def _other_name(a: Sighting, b: Sighting) -> Verdict | None:
    verdict = _by_pedigree(a, b)
    if verdict is None or _differ(a.horse_suffix, b.horse_suffix):
        return None
    # Full siblings a year apart are common, and need a change of country to be mistaken for each other.
    if _differ(a.born, b.born) and (a.country == b.country or _break_days(a, b) <= 0):
        return None
    if verdict.grade == Grade.PEDIGREE and _side_by_side(a, b):
        return Verdict(Grade.DOUBTFUL, "same sire, dam and birth year, but racing at once under two names")
    return verdict


def _by_name_and_pedigree(a: Description, b: Description) -> Verdict | None:
    """For descriptions that share a name. A mare never has two foals of one name, so a year may be off."""
    if _years_apart(a, b) > 1:
        return None
    same_dam, same_sire = _agree(a.dam_key, b.dam_key), _agree(a.sire_key, b.sire_key)
    if not (same_dam or (same_sire and _agree(a.born, b.born))):
        return None
    if _other_parent(a.dam_key, b.dam_key):
        return Verdict(Grade.DOUBTFUL, "same name, sire and birth year, but another dam")
    if _other_parent(a.sire_key, b.sire_key):
        return Verdict(Grade.DOUBTFUL, "same name and dam, but another sire")
    if _differ(a.sex, b.sex) and not (same_dam and same_sire):
        return Verdict(Grade.DOUBTFUL, "same name and one parent, but another sex")
    return Verdict(Grade.NAME_AND_PEDIGREE, "same name and pedigree")


def _by_pedigree(a: Description, b: Description) -> Verdict | None:
    same_dam, same_sire = _agree(a.dam_key, b.dam_key), _agree(a.sire_key, b.sire_key)
    if _born_apart(a, b) or _other_parent(a.dam_key, b.dam_key) or _other_parent(a.sire_key, b.sire_key):
        return None
    if not (same_dam or (same_sire and a.dam_key and b.dam_key)):
        return None
    doubts = {
        "the dam is spelt differently": not same_dam,
        "the dam's country differs": _differ(a.dam_suffix, b.dam_suffix),
        "the sire is missing or spelt differently": not same_sire,
        "the birth year is uncertain": not (_agree(a.born, b.born) and a.born_exact and b.born_exact),
        "the sex differs": _differ(a.sex, b.sex),
    }
    found = [doubt for doubt, holds in doubts.items() if holds]
    if not found:
        return Verdict(Grade.PEDIGREE, "same sire, dam and birth year")
    return Verdict(Grade.DOUBTFUL, f"the pedigree fits, but {found[0]}") if len(found) == 1 else None


def _agree(a: object, b: object) -> bool:
    return a is not None and a == b


def _differ(a: object, b: object) -> bool:
    return a is not None and b is not None and a != b


def _other_parent(a: str | None, b: str | None) -> bool:
    return a is not None and b is not None and a != b and not nearly_same(a, b)


def _years_apart(a: Description, b: Description) -> int:
    return 0 if a.born is None or b.born is None else abs(a.born - b.born)


def _born_apart(a: Description, b: Description) -> bool:
    return _years_apart(a, b) > (0 if a.born_exact and b.born_exact else 1)


def _break_days(a: Sighting, b: Sighting) -> int:
    """From the last start of one to the first of the other; 0 or less where they overlap."""
    return (max(a.first_start, b.first_start) - min(a.last_start, b.last_start)).days


def _side_by_side(a: Sighting, b: Sighting) -> bool:
    """Whether one source has both racing at the same time, as it would twins and never a renamed horse."""
    return a.source == b.source and _break_days(a, b) <= 0 and (a.country == b.country or _raced_at_once(a, b))


def _raced_at_once(a: Sighting, b: Sighting) -> bool:
    """One shared month may be the month of the journey."""
    return (a.months & b.months).bit_count() > 1
