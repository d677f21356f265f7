"""Media files on their way from the landing schema into the record."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psycopg2.extras import execute_values

from velox_assets.storage.home import Home
from velox_assets.storage.intake import set_status
from velox_assets.storage.media_queue import WANTS_A_HIP
from velox_assets.storage.media_takes import MediaFile, group_takes, single_takes

if TYPE_CHECKING:
    import pandas as pd

KIND = "media"


def land_media(home: Home, rows: Sequence[tuple[Any, ...]]) -> None:
    """Add rows to landing.media, each starting with its file_id."""
    file_ids = [row[0] for row in rows]
    with home.db.transaction() as cursor:
        cursor.execute("delete from landing.media where file_id = any(%s)", [file_ids])
        execute_values(cursor, "insert into landing.media values %s", rows, page_size=5000)
        set_status(cursor, file_ids, "landed")


def media_profile(home: Home) -> "pd.DataFrame":
    """A row per landed file, with what the suite judges."""
    return home.db.frame(
        """with landed as (
               select media.*, options->>'sale' as sale, options->>'hip' as hip,
                   coalesce((options->>'fps')::float8, media.fps) as frame_rate,
                   coalesce((options->>'taken')::date, tagged) as taken
               from landing.media join landing.files using (file_id)
               where status = 'landed'
           )
           select landed.file_id, landed.sale, landed.hip, frame_rate, placed_share, top_likelihood,
               shorter_side_px::float8 as shorter_side_px,
               taken::text as taken,
               lots.hip is not null as hip_known,
               (current_date - taken)::float8 as days_ago,
               (extract(year from taken) - lots.birth_year)::float8 as age_years
           from landed
           left join records.lots on lots.sale = landed.sale and lots.hip = landed.hip"""
    )


def publish_media(home: Home, inbox: Path) -> int:
    """Move accepted files into the record and regroup their lots' takes. Gives the count of files."""
    with home.db.transaction() as cursor:
        cursor.execute(
            """create temporary table arriving on commit drop as
               select file_id, options->>'sale' as sale, options->>'hip' as hip, path,
                   options->>'take' as take, sha256, is_video, frames, fps, tagged,
                   (options->>'fps')::float8 as stated_fps, (options->>'taken')::date as stated_taken,
                   now() as loaded_at, medium
               from landing.media join landing.files using (file_id)
               where status = 'accepted';
               analyze arriving;
               select file_id, sale, hip from arriving"""
        )
        arriving = cursor.fetchall()
        cured = _cured_rejects(cursor)
        # The same file again, with another medium, hip, date or frame rate, is a correction.
        cursor.execute(
            """delete from records.media_files
               where (sale, take, sha256) in (select sale, take, sha256 from arriving)
               returning file_id, sale, hip"""
        )
        corrected = cursor.fetchall()
        cursor.execute("insert into records.media_files select * from arriving")
        corrected += _remove_outdated(cursor, inbox)
        cursor.execute(
            """delete from landing.media where file_id in (select file_id from arriving);
               delete from landing.files where file_id = any(%s)""",
            [[row.file_id for row in corrected] + cured],
        )
        set_status(cursor, [row.file_id for row in arriving], "published")
        _regroup(cursor, {(row.sale, row.hip) for row in (*arriving, *corrected)})
    return len(arriving)


def stated_before(home: Home, sale: str) -> dict[str, list[Any]]:
    """By take, the sale's files whose hip, date or frame rate the user has given."""
    by_take = defaultdict(list)
    for row in home.db.rows(
        """select take, held.sha256, hip, stated_taken, stated_fps, options ? 'listed' as listed
           from records.media_files as held join landing.files using (file_id)
           where sale = %s and (options ? 'listed' or stated_taken is not null or stated_fps is not null)
           order by file_id desc""",
        [sale],
    ):
        by_take[row.take].append(row)
    return dict(by_take)


def held_media(home: Home, sale: str) -> dict[str, list[Any]]:
    """By take, the content and the medium of the sale's videos, which may be walks or scans."""
    by_take = defaultdict(list)
    for row in home.db.rows(
        "select take, sha256, medium from records.media_files where sale = %s and is_video", [sale]
    ):
        by_take[row.take].append(row)
    return dict(by_take)


def remove_takes(home: Home, medium: str, sale: str, hips: Sequence[str] | None) -> int:
    """Take the walks, photos or scans of some lots, or of a whole sale, out of the record. Gives their count."""
    lots = "sale = %(sale)s and (%(hips)s::text[] is null or hip = any(%(hips)s))"
    takes = f"records.walks where {lots}" if medium == "walk" else f"records.takes where {lots} and medium = %(medium)s"
    with home.db.transaction() as cursor:
        # Forgetting the import lets the same files be imported again.
        cursor.execute(
            f"""with removed as (delete from records.media_files where {lots} and medium = %(medium)s returning file_id)
                delete from landing.files where file_id in (select file_id from removed);
                delete from {takes}""",
            {"medium": medium, "sale": sale, "hips": None if hips is None else list(hips)},
        )
        return int(cursor.rowcount)


def is_gone(path: str) -> bool:
    """A member of an archive is there for as long as the archive is."""
    return not any(place.is_file() for place in (Path(path), *Path(path).parents))


def _remove_outdated(cursor: Any, inbox: Path) -> list[Any]:
    """The inbox's files that are now arriving saved again, or renamed for another lot. They would count twice."""
    cursor.execute(
        """select held.file_id, held.path, true as saved_again
           from records.media_files as held join arriving using (sale, hip, path) where held.file_id < arriving.file_id
           union
           select held.file_id, held.path, false
           from records.media_files as held join arriving using (sha256)
           where held.file_id not in (select file_id from arriving)
               and (held.sale, held.hip) <> (arriving.sale, arriving.hip) and starts_with(arriving.path, %s)""",
        [f"{inbox}{os.sep}"],
    )
    dropped = [row for row in cursor.fetchall() if Path(row.path).is_relative_to(inbox)]
    outdated = [row.file_id for row in dropped if row.saved_again or is_gone(row.path)]
    cursor.execute("delete from records.media_files where file_id = any(%s) returning file_id, sale, hip", [outdated])
    return list(cursor.fetchall())


def _cured_rejects(cursor: Any) -> list[int]:
    """Files that were set aside, and are now arriving repaired or under a better name.

    A wiped camera card gives the same paths to other horses, so only its own content cures a file that waits for a hip.
    """
    cursor.execute(
        f"""select file_id, path, path in (select path from arriving) as repaired from landing.files
           where kind = %s and status = 'set_aside'
               and (path in (select path from arriving) and not ({WANTS_A_HIP})
                   or sha256 in (select sha256 from arriving))""",
        [KIND],
    )
    return [row.file_id for row in cursor.fetchall() if row.repaired or not Path(row.path).exists()]


def _regroup(cursor: Any, lots: set[tuple[str, str]]) -> None:
    among = "(sale, hip) in (select * from unnest(%s::text[], %s::text[]))"
    sales_and_hips = [[sale for sale, _ in lots], [hip for _, hip in lots]]
    cursor.execute(
        f"select {', '.join(field.name for field in fields(MediaFile))} from records.media_files where {among}",
        sales_and_hips,
    )
    walk_files: dict[tuple[str, str], list[MediaFile]] = defaultdict(list)
    other_files: dict[tuple[str, str], list[MediaFile]] = defaultdict(list)
    for row in cursor.fetchall():
        (walk_files if row.medium == "walk" else other_files)[row.sale, row.hip].append(MediaFile(*row))
    walks = [astuple(take) for members in walk_files.values() for take in group_takes(members)]
    others = [astuple(take) for members in other_files.values() for take in single_takes(members)]
    for table, key, rows in (("walks", "walk_id", walks), ("takes", "take_id", others)):
        by_id = {row[0]: row for row in rows}
        cursor.execute(
            f"delete from records.{table} where {among} and {key} not in (select unnest(%s::text[]))",
            [*sales_and_hips, list(by_id)],
        )
        execute_values(
            cursor,
            f"""insert into records.{table} values %s
                on conflict ({key}) do update set taken = excluded.taken, file = excluded.file""",
            by_id.values(),
            page_size=5000,
        )
