"""The work that the record shows to be waiting, for each stage that is not rebuilt whole."""

import datetime as dt
from itertools import groupby
from typing import Any

from velox_assets.storage import race_models, ratings_provider
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Status, queued_files
from velox_assets.storage.media import due_extractions
from velox_assets.storage.prices import estimates_due
from velox_assets.storage.scores import scoring_due
from velox_assets.storage.takes import due_takes
from velox_assets.storage.versions import moved_aliases
from velox_assets.upkeep.work import FIRST_MONTH, Work, month_of, wanted_date, work_if
from velox_ml.ratings.asking import Foal, is_due

_CHANGED_SPAN = """
select coalesce(min(date) filter (where changed), min(date)) as first,
       coalesce(max(date) filter (where changed), min(date)) as last
from (
    select date, (landed.digest, landed.purse) is distinct from (held.digest, held.purse) as changed
    from landing.races as landed left join records.races as held using (date, country, race_key)
    where landed.file_id = any(%s)
) as races
"""


def files(kind: str, statuses: tuple[Status, ...], home: Home) -> list[Work]:
    return work_if([(file.file_id, file.status) for file in queued_files(home.db, kind, *statuses)])


def months_of_results(home: Home) -> list[Work]:
    """One run, from the first month to the last in which accepted files add or correct a race."""
    accepted = [file.file_id for file in queued_files(home.db, "results", "accepted")]
    if not accepted:
        return []
    today = dt.date.today()
    [span] = home.db.rows(_CHANGED_SPAN, [accepted])
    first, last = (max(month_of(min(day or today, today)), FIRST_MONTH) for day in span)
    return [Work(first, last, fingerprint(accepted))]


def sales_with_new(medium: str, home: Home) -> list[Work]:
    """A run for each sale that has takes without today's features."""
    due: list[Any] = due_extractions(home) if medium == "walk" else due_takes(home, medium)
    return [Work(sale, inputs=fingerprint(*takes)) for sale, takes in groupby(due, lambda take: take.sale)]


def unjudged_walks(home: Home) -> list[Any]:
    """Videos that no pose model has measured, and of which `velox check` has not spoken."""
    # The detector knows real horses, and would find fault with every simulated one.
    return home.db.rows(
        """select walk_id, video_sha256, stated_fps from records.walks_in_use
           where keypoints_sha256 is null and not usable and not %s
               and (key is not null or not exists (select from records.pose_models where in_use))
               and walk_id not in (select walk_id from records.walk_verdicts)
           order by taken desc, walk_id""",
        [home.settings.demo],
    )


def foals_to_ask_about(home: Home, today: dt.date) -> list[Foal]:
    aging_days, retire_days = home.settings.labels.aging_days, home.settings.ratings.provider.retire_days
    foals = ratings_provider.catalogued_foals(home.db)
    return [foal for foal in foals if is_due(foal, today, aging_days, retire_days)]


def provider_round(home: Home) -> list[Work]:
    """A provider speaks only of today, so an update for another date asks nothing."""
    today = dt.date.today()
    if not home.settings.ratings.provider.url or wanted_date(home) < today:
        return []
    due = ratings_provider.has_held_answers(home.db) or foals_to_ask_about(home, today)
    return [Work(inputs=month_of(today))] if due else []


def prices(home: Home) -> list[Work]:
    return work_if(estimates_due(home.db))


def moves(home: Home) -> list[Work]:
    return work_if(moved_aliases(home.db))


def scoring(home: Home) -> list[Work]:
    due = scoring_due(home.db)
    return work_if(due and due.inputs)


def race_training(home: Home) -> list[Work]:
    day = wanted_date(home)
    return [Work(month_of(day), inputs=str(day))] if race_models.training_due(home, day) else []
