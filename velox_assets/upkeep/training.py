"""When a predictor is trained, and from which parts."""

from dataclasses import replace
from typing import Any

from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.media import pose_model_in_use
from velox_assets.storage.needs import predictor_counts
from velox_assets.storage.publishing import is_current, published_date
from velox_assets.storage.registry import Provenance
from velox_assets.storage.versions import EXTRACTORS, latest_of, working_champions
from velox_assets.upkeep.work import Work
from velox_ml.models.predictors import BIOMECHANICS, CLASS_PARTS, DISTANCE, FEWEST_TO_JOIN, OVERALL, PEDIGREE

# With fewer there is nothing to deal into folds.
_FEWEST_TO_TRAIN = 3


def parts_of(home: Home, predictor: str) -> list[str]:
    """The parts that a version would have now; none where it cannot be trained."""
    counts = predictor_counts(home.db)
    sizes = {name: min(row.elite, row.others) for name, row in counts.items()}
    if sizes.get(predictor, 0) < _FEWEST_TO_TRAIN:
        return []
    if predictor == DISTANCE:
        return [name for name in CLASS_PARTS if name in counts and counts[name].with_distance >= 2 * FEWEST_TO_JOIN]
    if predictor != OVERALL:
        return [predictor]
    target = home.settings.labels.target
    champions = [name for name, row in working_champions(home.db).items() if row.target == target]
    parts = [
        name
        for name in CLASS_PARTS
        if (name in champions and sizes.get(name, 0) >= _FEWEST_TO_TRAIN)
        or (name == PEDIGREE and sizes.get(name, 0) >= FEWEST_TO_JOIN)
    ]
    return parts if len(parts) > 1 else []


def provenance_now(home: Home, predictor: str) -> Provenance | None:
    """What a version would be trained on if it were trained now; None where none can be."""
    parts = parts_of(home, predictor) if is_current(home.db) else []
    if not parts:
        return None
    counts, labels = predictor_counts(home.db)[predictor], home.settings.labels
    extractor = " ".join(EXTRACTORS[CLASS_PARTS[name].medium] for name in parts)
    pose_model = pose_model_in_use(home) if BIOMECHANICS in parts else None
    tracked = pose_model and home.db.value(
        """select exists (select from published.populations join records.walks using (sale, hip)
                          where predictor = %s and keypoints_sha256 is null)""",
        [BIOMECHANICS],
    )
    cuts = "/".join(f"{cut:g}" for cut in home.settings.ratings.distance_cuts_f)
    target = f"each distance category, cut at {cuts} furlongs" if predictor == DISTANCE else labels.target
    # Neither another seed nor a pose model that no training walk needs may buy another try at the gate.
    recipe = (labels, target, replace(home.settings.training, seed=0), extractor, pose_model if tracked else None)
    return Provenance(
        predictor=predictor,
        as_of=str(published_date(home.db)),
        simulated=home.settings.demo,
        recipe=fingerprint(*recipe),
        training_table=counts.digest,
        target=target,
        elite=counts.elite,
        settled_elite=counts.settled_elite,
        provisional=counts.elite < labels.provisional_below,
        extractor=extractor,
        pose_model=pose_model,
    )


def training_waiting(home: Home, predictor: str) -> list[Work]:
    now = provenance_now(home, predictor)
    if now is None:
        return []
    champion, last = working_champions(home.db).get(predictor), latest_of(home.db, predictor)
    # A champion of another target shows no skill at this one, and is no rival at the gate.
    has_champion = champion is not None and champion.target == now.target
    due = is_due(now, last, has_champion or bool(last and last.passed), home.settings.training.retry_growth)
    return [Work(now.month.isoformat(), inputs=fingerprint(now))] if due else []


def is_due(now: Provenance, last: Any, has_champion: bool, retry_growth: float) -> bool:
    """A champion is challenged monthly. A refused predictor waits for more horses, or noise would pass in time."""
    if last is None or last.verdict is None or last.recipe != now.recipe:
        return True
    counts = ((now.elite, last.elite), (now.settled_elite, last.settled_elite))
    if any(count > before and count >= before * (1 + retry_growth) for count, before in counts):
        return True
    new_month = last.as_of < now.month and last.training_table != now.training_table
    return has_champion and (new_month or last.pose_model != now.pose_model)
