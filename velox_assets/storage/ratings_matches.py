"""The queue of doubtful matches, and the user's decisions on it."""

from typing import Any

from velox_assets.errors import VeloxError
from velox_assets.storage.database import Database
from velox_ml.identity.names import lot_key, match_id

MATCH_COLUMNS = ("match_id", "status", "reason", "first", "second")

_RUNNER = """concat_ws(', ', {s}.horse_id, {s}.horse || coalesce(' (' || {s}.horse_suffix || ')', ''), {s}.sex,
    'born ' || {s}.born, 'by ' || {s}.sire, 'out of ' || {s}.dam,
    {s}.country || ' ' || {s}.first_start || ' to ' || {s}.last_start)"""
_LOT = """concat_ws(', ', l.sale || ' hip ' || l.hip, l.horse, l.sex, 'born ' || l.birth_year,
    'by ' || l.sire, 'out of ' || l.dam)"""

# A decision shows at once, though the tables follow it only at the next update.
_MATCHES = f"""
    with found as (
        select match_id, left_key, right_key, reason,
            case when status in ('accepted', 'rejected') then 'undone' else status end as status
        from (select * from published.horse_matches union all select * from published.lot_matches) built
    ),
    matches as (
        select match_id, coalesce(d.left_key, f.left_key) as left_key,
            coalesce(d.right_key, f.right_key) as right_key, coalesce(reason, 'settled by you') as reason,
            case d.same when true then 'accepted' when false then 'rejected' else status end as status
        from found f full join (select * from records.match_decisions where undone_at is null) d
            using (match_id)
    )
    select match_id, matches.status, reason,
        case when l.hip is null then {_RUNNER.format(s="a")} else {_LOT} end as first,
        {_RUNNER.format(s="b")} as second
    from matches
    left join records.lots l on 'lot:' || l.sale || ':' || l.hip = left_key
    left join published.sightings a on a.key = left_key
    left join published.sightings b on b.key = right_key
    where %(everything)s or matches.status = 'doubtful'
    order by matches.status, first, match_id"""


def read_decisions(db: Database) -> list[tuple[str, str, bool]]:
    """The decisions in force, oldest first, as (left key, right key, same horse)."""
    rows = db.rows(
        "select left_key, right_key, same from records.match_decisions where undone_at is null order by decision_id"
    )
    return [(row.left_key, row.right_key, row.same) for row in rows]


def list_matches(db: Database, *, everything: bool) -> list[Any]:
    """The matches in doubt or, with `everything`, also those made and those settled."""
    return db.rows(_MATCHES, {"everything": everything}) if db.exists("published.horse_matches") else []


def decide(db: Database, match_ids: list[str], *, same: bool) -> None:
    """Accept or reject matches, all of them or none."""
    known = "select match_id, left_key, right_key from records.match_decisions"
    if db.exists("published.horse_matches"):
        known += """ union select match_id, left_key, right_key from published.horse_matches
                     union select match_id, left_key, right_key from published.lot_matches"""
    rows = db.rows(f"select distinct * from ({known}) known where match_id = any(%s)", [match_ids])
    if unknown := set(match_ids) - {row.match_id for row in rows}:
        raise VeloxError(f"There is no match {min(unknown)}. `velox matches list --all` shows their ids.")
    _record(db, [(row.left_key, row.right_key) for row in rows], same)


def merge_horses(db: Database, first: str, second: str) -> str:
    """Declare two horses one, though nothing in the records says so. Gives the match's id."""
    if first == second:
        raise VeloxError(f"{first} was given twice. Name two different horses.")
    pair = (_first_sighting(db, first), _first_sighting(db, second))
    _record(db, [pair], same=True)
    return match_id(*pair)


def link_lot(db: Database, sale: str, hip: str, horse_id: str) -> str:
    """Declare that a lot became a horse. Gives the match's id."""
    if not db.value("select true from records.lots where sale = %s and hip = %s", [sale, hip]):
        raise VeloxError(f"The sale {sale} has no hip {hip}. `velox lots SALE` shows a sale's lots.")
    pair = (lot_key(sale, hip), _first_sighting(db, horse_id))
    _record(db, [pair], same=True)
    return match_id(*pair)


def undo(db: Database, match_ids: list[str]) -> None:
    """Withdraw decisions, all of them or none, and leave those matches to the evidence."""
    with db.transaction() as cursor:
        cursor.execute(
            """update records.match_decisions set undone_at = now()
               where match_id = any(%s) and undone_at is null returning match_id""",
            [match_ids],
        )
        if unknown := set(match_ids) - {row.match_id for row in cursor.fetchall()}:
            raise VeloxError(
                f"You have made no decision on {min(unknown)}. "
                "To part two that Velox linked by itself, use `velox matches reject`."
            )


def _first_sighting(db: Database, horse_id: str) -> str:
    key = db.exists("published.sightings") and db.value(
        "select key from published.sightings where horse_id = %s order by first_start, key", [horse_id]
    )
    if not key:
        raise VeloxError(f"There is no horse with the id {horse_id}. `velox horse NAME` shows a horse's id.")
    return str(key)


def _record(db: Database, pairs: list[tuple[str, str]], same: bool) -> None:
    with db.transaction() as cursor:
        for left, right in pairs:
            cursor.execute(
                """update records.match_decisions set undone_at = now()
                   where match_id = %(id)s and undone_at is null and same <> %(same)s;
                   insert into records.match_decisions (match_id, left_key, right_key, same)
                   values (%(id)s, %(left)s, %(right)s, %(same)s) on conflict do nothing""",
                {"id": match_id(left, right), "left": left, "right": right, "same": same},
            )
