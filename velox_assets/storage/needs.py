"""What stands between each yearling predictor and a champion, and what to do about it."""

import math
from typing import Any, NamedTuple

from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.versions import champion_of, latest_of, reign, working_champions
from velox_ml.models.predictors import (
    BIOMECHANICS,
    CARDIO,
    CLASS_PARTS,
    CONFORMATION,
    DISTANCE,
    FEWEST_TO_JOIN,
    OVERALL,
    PEDIGREE,
    PREDICTORS,
)

_INPUTS = {
    PEDIGREE: "whose sire or dam had runners before they were sold",
    BIOMECHANICS: "with a usable walk",
    CONFORMATION: "with a usable photo",
    CARDIO: "with a usable scan",
    DISTANCE: "with race distances, and a pedigree or any medium",
}
# The archive's own elite rate is mixed with so many horses at the usual one.
_USUAL_HORSES, _USUAL_RATES = 100, {DISTANCE: 0.5}
_USUAL_ELITE_RATE = 0.06
_NOT_BUILT = "Import results, past sales and their media, then run `velox update`."
_NO_LOTS = "Import a catalogue and run `velox update`: nothing is trained until there are lots to score."


class Need(NamedTuple):
    predictor: str
    champion: int | None
    labelled: int
    elite: int
    more_labelled: int | None
    """An estimate: how many more labelled horses should bring enough elite ones for its next try."""
    advice: str


def predictor_counts(db: Database) -> dict[str, Any]:
    """The published mart's rows, by predictor. One with no horses has none."""
    built = db.exists("published.predictor_counts")
    return {row.predictor: row for row in db.rows("select * from published.predictor_counts")} if built else {}


def needs(home: Home) -> list[Need]:
    counts, champions = predictor_counts(home.db), working_champions(home.db)
    found = []
    for name in PREDICTORS:
        labelled, elite = (counts[name].settled, counts[name].settled_elite) if name in counts else (0, 0)
        refusal = _refusal(latest_of(home.db, name))
        more, advice = (0, refusal) if name in champions else _lack(home, name, labelled, elite)
        found.append(Need(name, champions[name].version if name in champions else None, labelled, elite, more, advice))
    return found


def why_no_champion(home: Home) -> str:
    """For a home where no predictor can give probabilities."""
    if not home.db.exists("published.predictor_counts"):
        return _NOT_BUILT
    if not home.db.value("select exists (select from published.ratings where label is not null)"):
        return "No horse has a label yet. Import whole seasons of results; `velox countries` shows their coverage."
    if not _has_lots(home):
        return _NO_LOTS
    lines = (f"  {need.predictor}: {need.advice}" for need in needs(home) if need.predictor not in (OVERALL, DISTANCE))
    return "\n".join(["Each predictor needs more:", *lines])


def _refusal(version: Any) -> str:
    refused = version is not None and version.passed is False and not version.alias
    return f"The gate refused version {version.version}. {version.verdict}" if refused else ""


def _has_lots(home: Home) -> bool:
    return bool(home.db.value("select exists (select from records.lots)"))


def _lack(home: Home, name: str, labelled: int, elite: int) -> tuple[int | None, str]:
    rules, latest = home.settings.training, latest_of(home.db, name)
    refusal = _refusal(latest)
    if champion_of(home.db, name) and not refusal:
        return 0, "Its champion was trained on features that Velox no longer makes. Run `velox update`."
    if not home.db.exists("published.predictor_counts"):
        return None, _NOT_BUILT
    if not _has_lots(home):
        return None, _NO_LOTS
    if reign(home.db, name) and not champion_of(home.db, name):
        return 0, f"Its champion's alias was removed in MLflow. `velox models rollback {name}` puts it back."
    if name == OVERALL:
        return None, refusal or "It needs two parts to join: media predictors with a champion, or one and pedigrees."
    wanted = max(rules.gate_min_elite, math.ceil(latest.settled_elite * (1 + rules.retry_growth)) if refusal else 0)
    if elite >= wanted:
        if name == DISTANCE and (short := _distances_short(home)) > 0:
            more = math.ceil(short / (1 - rules.holdout_share))
            return more, f"It needs about {more:,} more labelled horses {_INPUTS[name]}."
        return 0, refusal or "It has enough horses. Run `velox update`."
    rate = (elite + _USUAL_HORSES * _USUAL_RATES.get(name, _USUAL_ELITE_RATE)) / (labelled + _USUAL_HORSES)
    more = math.ceil((wanted - elite) / rate)
    sought = "stayers" if name == DISTANCE else "elite"
    lack = (
        f"It needs about {more:,} more labelled horses {_INPUTS[name]}: of {labelled:,} in settled crops, "
        f"{elite:,} are {sought}, and {wanted:,} must be.{_unsettled(home, name)}"
    )
    return more, f"{refusal} {lack}" if latest and latest.settled_elite >= rules.gate_min_elite else lack


def _distances_short(home: Home) -> int:
    """How many horses that may train the fullest part of `distance` lacks."""
    held = [row.with_distance for name, row in predictor_counts(home.db).items() if name in CLASS_PARTS]
    return int(2 * FEWEST_TO_JOIN - max(held, default=0))


def _unsettled(home: Home, name: str) -> str:
    """More seasons may be the cure, and not more horses."""
    count = home.db.value("select count(elite) from published.populations where predictor = %s and not settled", [name])
    seasons = f"whole seasons of results from two through {home.settings.labels.settled_age} years old"
    return f" Another {count:,} have labels, and will count once their crops have {seasons}." if count else ""
