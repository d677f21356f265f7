"""A provider's answers on their way into the records, and the record of who was asked."""

import csv
import datetime as dt
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psycopg2.extras import Json, execute_values

from velox_assets.storage.database import Database
from velox_assets.storage.home import Home
from velox_assets.storage.intake import Offer, queue_files, reject_rows, set_status
from velox_ml.identity.names import foal_key
from velox_ml.ratings.asking import Foal
from velox_ml.ratings.seasons import SOUTHERN_CURRENCIES

if TYPE_CHECKING:
    import pandas as pd

KIND = "ratings"

_ANSWERED = ("name", "raw_rating", "starts", "last_start", "avg_distance_m", "country")
_ASKED = ("sire", "dam", "birth_year", "sex")


def catalogued_foals(db: Database) -> list[Foal]:
    """Each foal of every catalogue once. One without a sire and a dam cannot be asked about."""
    history = {
        row.foal_key: (row.last_asked, row.last_start)
        for row in db.rows(
            """select foal_key, max(day) as last_asked, max(last_start) as last_start
               from (select foal_key, answered_on as day, last_start from records.provider_ratings
                     union all select foal_key, asked_on, null from landing.provider_questions) known
               group by foal_key"""
        )
    }
    foals = {}
    for lot in db.rows("select l.*, s.currency as paid_in from records.lots l join records.sales s using (sale)"):
        key = foal_key(lot.sire, lot.dam, lot.birth_year)
        if key and (key not in foals or lot.foaled):
            southern = (lot.currency or lot.paid_in) in SOUTHERN_CURRENCIES
            facts = (lot.horse, lot.sire, lot.dam, lot.birth_year, lot.sex, lot.foaled, southern)
            foals[key] = Foal(key, *facts, *history.get(key, ()))
    return [foals[key] for key in sorted(foals)]


def hold_answers(db: Database, day: dt.date, foals: Sequence[Foal], answers: Mapping[str, Mapping[str, Any]]) -> None:
    """Keep one batch, so that a round that is cut off does not ask for it again."""

    def held(foal: Foal) -> Json | None:
        if foal.key not in answers:
            return None
        said = {name: answers[foal.key].get(name) for name in _ANSWERED}
        # As text, which holds whatever was sent; the reader of the file judges it.
        cells = {name: None if value is None else str(value).replace("\0", "") for name, value in said.items()}
        return Json({name: getattr(foal, name) for name in _ASKED} | cells)

    with db.transaction() as cursor:
        execute_values(
            cursor,
            "insert into landing.provider_questions (asked_on, foal_key, answer) values %s on conflict do nothing",
            [(day, foal.key, held(foal)) for foal in foals],
        )


def has_held_answers(db: Database) -> bool:
    return bool(db.value("select true from landing.provider_questions where answer is not null limit 1"))


def queue_held_answers(home: Home) -> None:
    """Hand the held answers to the intake queue as a file, which is then audited and kept like any other."""
    rows = home.db.rows("select * from landing.provider_questions where answer is not null order by 1, 2")
    if not rows:
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, ["date", *_ASKED, *_ANSWERED])
            writer.writeheader()
            writer.writerows({"date": row.asked_on, **row.answer} for row in rows)
        queue_files(home, KIND, [Offer(path, {"date": None}, f"the provider's answers of {rows[-1].asked_on}")])
    home.db.execute("update landing.provider_questions set answer = null where answer is not null")


def land_answers(
    db: Database, file_id: int, answers: Sequence[Mapping[str, Any]], rejects: Sequence[tuple[int, str]]
) -> None:
    with db.transaction() as cursor:
        if answers:
            execute_values(
                cursor,
                f"insert into landing.provider_ratings (file_id, {', '.join(answers[0])}) values %s",
                [(file_id, *answer.values()) for answer in answers],
                page_size=5000,
            )
        reject_rows(cursor, [(file_id, row, reason) for row, reason in rejects])
        set_status(cursor, [file_id], "landed")


def landed_profile(home: Home) -> "pd.DataFrame":
    """A row per landed file. A few horses may all be good ones, so only many are judged by their median."""
    return home.db.frame(
        """select file_id,
               coalesce(avg((raw_rating is not null)::int) filter (where starts > 0), 1)::float8 as rated_share,
               case when count(raw_rating) >= 20 then percentile_cont(0.5) within group (order by raw_rating)
                   else 1 end as median_rating
           from landing.provider_ratings group by file_id"""
    )


def publish_answers(db: Database) -> int:
    """Move accepted files into the records, and count their rows."""
    with db.transaction() as cursor:
        cursor.execute(
            """with accepted as (
                   update landing.files set status = 'published' where kind = %s and status = 'accepted'
                   returning file_id
               ),
               moved as (
                   delete from landing.provider_ratings where file_id in (select file_id from accepted) returning *
               )
               insert into records.provider_ratings select * from moved""",
            [KIND],
        )
        return int(cursor.rowcount)
