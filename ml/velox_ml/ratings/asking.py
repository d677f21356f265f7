"""Which foals a ratings provider is asked about this month."""

from dataclasses import dataclass
from datetime import date, timedelta

from velox_ml.ratings.seasons import foaling_date


@dataclass(frozen=True)
class Foal:
    """A catalogued foal, and what the provider has said of it so far."""

    key: str
    horse: str | None
    sire: str
    dam: str
    birth_year: int
    sex: str | None
    foaled: date | None
    southern: bool
    last_asked: date | None = None
    last_start: date | None = None


def is_due(foal: Foal, today: date, aging_days: int, retire_days: int) -> bool:
    """Once a month from `aging_days` old, until it has been seen idle for `retire_days`."""
    aged_in = foaling_date(foal.foaled, foal.birth_year, southern=foal.southern) + timedelta(days=aging_days)
    if today < aged_in:
        return False
    if foal.last_asked is None:
        return True
    # Idle days count up to the last answer, not to today: a horse may have run while nobody was asking.
    retired = (foal.last_asked - (foal.last_start or aged_in)).days > retire_days
    return not retired and foal.last_asked < today.replace(day=1)
