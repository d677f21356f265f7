"""A piece of work, and the date that it is for."""

import datetime as dt
from dataclasses import dataclass

from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home

FIRST_MONTH = "1970-01-01"


@dataclass(frozen=True)
class Work:
    """One run of a stage."""

    partition: str | None = None
    last_partition: str | None = None
    """Makes the run cover the range of partitions from `partition` to this one."""
    inputs: str = ""
    """Tells this work from the stage's other work. Equal work is not tried twice by one command."""

    @property
    def span(self) -> str:
        return " to ".join(dict.fromkeys(filter(None, [self.partition, self.last_partition])))


def work_if(*waiting: object) -> list[Work]:
    """One run where anything waits, and otherwise none."""
    return [Work(inputs=fingerprint(*waiting))] if any(waiting) else []


def month_of(day: dt.date) -> str:
    """The key of the partition that holds a day."""
    return day.replace(day=1).isoformat()


def wanted_date(home: Home) -> dt.date:
    """The date that this command was asked to build for."""
    return home.settings.as_of or dt.date.today()
