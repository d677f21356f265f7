"""When a predictor is trained."""

from dataclasses import replace
from typing import Any

from velox_assets.defs.stages import Work, fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.media import pose_model_in_use
from velox_assets.storage.publishing import is_current, published_date
from velox_assets.storage.registry import Provenance
from velox_assets.storage.versions import BIOMECHANICS, FEWEST_ELITE_TO_TRAIN, champion_of, latest_of
from velox_ml.video.features import EXTRACTOR

# A September yearling model then serves spring two-year-olds, but neither foals nor racehorses.
_AGE_MARGIN_DAYS = 240


def provenance_now(home: Home) -> Provenance:
    """What a version would be trained on if it were trained now."""
    table = home.db.rows(
        """select count(*) filter (where elite) as elite, coalesce(bool_or(provisional), true) as provisional,
                  coalesce(md5(string_agg(horse_id || elite, ',' order by horse_id)), '') as horses,
                  (select count(*) from published.filmed_horses where elite and settled) as settled_elite,
                  exists (
                      select from published.filmed_horses join records.walks using (sale, hip)
                      where keypoints_sha256 is null
                  ) as tracked
           from published.training_table where predictor = %s""",
        [BIOMECHANICS],
    )[0]
    youngest, oldest = home.db.value(
        """select coalesce(percentile_disc(array[0.05, 0.95]) within group (order by age_days), array[0, 0])
           from models.walk_ages join published.filmed_horses using (sale, hip)"""
    )
    pose_model = pose_model_in_use(home)
    # Neither another seed nor a pose model that no training walk needs may buy another try at the gate.
    recipe = (home.settings.labels, replace(home.settings.training, seed=0), EXTRACTOR, table.tracked and pose_model)
    return Provenance(
        predictor=BIOMECHANICS,
        as_of=str(published_date(home.db)),
        elite=table.elite,
        settled_elite=table.settled_elite,
        provisional=table.provisional,
        simulated=home.settings.demo,
        recipe=fingerprint(*recipe),
        training_table=fingerprint(table.horses, table.settled_elite),
        target=home.settings.labels.target,
        min_age_days=youngest - _AGE_MARGIN_DAYS,
        max_age_days=oldest + _AGE_MARGIN_DAYS,
        extractor=EXTRACTOR,
        pose_model=pose_model,
    )


def training_waiting(home: Home) -> list[Work]:
    if not is_current(home.db):
        return []
    now = provenance_now(home)
    has_champion = champion_of(home.db, BIOMECHANICS) is not None
    due = is_due(now, latest_of(home.db, BIOMECHANICS), has_champion, home.settings.training.retry_growth)
    return [Work(now.month.isoformat(), inputs=fingerprint(now))] if due else []


def is_due(now: Provenance, last: Any, has_champion: bool, retry_growth: float) -> bool:
    """A champion is challenged monthly. A refused predictor waits for more horses, or noise would pass in time."""
    if now.elite < FEWEST_ELITE_TO_TRAIN:
        return False
    if last is None or last.verdict is None or last.recipe != now.recipe:
        return True
    counts = ((now.elite, last.elite), (now.settled_elite, last.settled_elite))
    if any(count > before and count >= before * (1 + retry_growth) for count, before in counts):
        return True
    new_month = last.as_of < now.month and last.training_table != now.training_table
    return has_champion and (new_month or last.pose_model != now.pose_model)
