"""Which race model is in use, and when the next is due. Light enough to ask before every card."""

import datetime as dt
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.race_history import Span, held_in, history_before
from velox_assets.storage.versions import champion_of, latest_of
from velox_ml.racing.rules import FEATURES

if TYPE_CHECKING:
    from velox_ml.racing.models import Models

RACE = "race"
FEWEST_RACES_TO_TRAIN = 60


def ask_for_pricing(home: Home, countries: Iterable[str]) -> None:
    """From now on, updates keep a race model for these countries."""
    home.db.execute(
        "insert into models.race_countries select unnest(%s::text[]) on conflict do nothing", [sorted(countries)]
    )


def _countries(home: Home) -> list[str]:
    return [row.country for row in home.db.rows("select country from models.race_countries order by 1")]


def history(home: Home, day: dt.date) -> Span:
    """What is read for a race on `day`: every country's results or, if those are too many, the priced countries'."""
    most = home.settings.racing.history_starts
    too_many = held_in(home.db, Span(dt.date.min, day, None)).starts > most
    return history_before(home.db, day, most, _countries(home) if too_many else None)


def recipe(home: Home, span: Span) -> str:
    """What a fit depends on besides its races."""
    rules = home.settings.racing
    return fingerprint(FEATURES, rules.history_starts, rules.training_races, span.countries)


def training_due(home: Home, as_of: dt.date) -> bool:
    """A champion is challenged monthly, once enough races are new to it. A refused model waits for a quarter more."""
    if not _countries(home) or as_of < (home.db.value("select max(as_of) from models.publications") or as_of):
        return False
    rules, last = home.settings.racing, latest_of(home.db, RACE)
    span = history(home, as_of + dt.timedelta(days=1))
    if (held := held_in(home.db, span)).races < FEWEST_RACES_TO_TRAIN:
        return False
    if last is None or last.verdict is None or last.recipe != recipe(home, span):
        return True
    if last.training_table == fingerprint(held):
        return False
    [seen] = home.db.rows("select * from models.race_versions where version = %s", [last.version])
    later = held_in(home.db, Span(seen.last_race + dt.timedelta(days=1), span.end, span.countries)).races
    new = max(later, held.races - seen.races)
    if new >= seen.races * home.settings.training.retry_growth:
        return True
    monthly = champion_of(home.db, RACE) is not None and last.as_of < as_of.replace(day=1)
    return monthly and new >= rules.gate_min_races


def note_training(home: Home, version: int, span: Span) -> None:
    held = held_in(home.db, span)
    # A version whose training was killed hands its number on.
    home.db.execute(
        """insert into models.race_versions values (%s, %s, %s)
           on conflict (version) do update set (races, last_race) = (excluded.races, excluded.last_race)""",
        [version, held.races, held.last],
    )


def version_in_use(home: Home) -> Any:
    """The champion's row or, while there is none, the latest version's. None unless today's features can feed it."""
    rows = (champion_of(home.db, RACE), latest_of(home.db, RACE))
    return next((row for row in rows if row and row.extractor == FEATURES and row.verdict), None)


def past_champions(home: Home, most: int = 3) -> list[Any]:
    """The champion and its latest predecessors, of those that today's features can feed."""
    return home.db.rows(
        """select * from models.versions where predictor = %s and extractor = %s
               and (predictor, version) in (select predictor, version from models.promotions)
           order by alias is null, version desc limit %s""",
        [RACE, FEATURES, most],
    )


def load_models(home: Home, version: Any) -> "Models":
    from velox_assets.storage.bundles import open_version
    from velox_ml.models.packing import unpack
    from velox_ml.racing.models import Models

    return open_version(home, version, lambda packed: unpack(Models, packed))


def last_race_seen(home: Home, version: int) -> dt.date:
    return home.db.value("select last_race from models.race_versions where version = %s", [version]) or dt.date.max
