"""Media files that wait for the user to say whose they are, and those that a sale already holds."""

import shlex
from typing import Any

from velox_assets.storage.home import Home
from velox_assets.storage.sale_day import lots_then, retakes_of, takes_by_hip
from velox_assets.storage.store import original_key

_HIPS_SHOWN = 20

# A file that is whole, and was set aside for want of one hip that is in the catalogue. This goes by the reason that
# was given, so that the file of a late entry still waits once the catalogue has gained its lot.
WANTS_A_HIP = """kind = 'media' and status = 'set_aside' and exists (
    select from landing.rejects as why where why.file_id = files.file_id
        and (why.reason = options ->> 'problem' or strpos(why.reason, ' has no hip ') > 0)
)"""


def waiting_files(home: Home, sale: str) -> list[Any]:
    """Oldest first. A file leaves the queue once the sale holds it, under whatever name.

    A video and the keypoint file beside it share a `walk_id`, as they will in the record.
    """
    files = home.db.rows(
        rf"""select distinct on (sha256) file_id, path, sha256, options, null as hip, reason,
                case when not options ? 'medium' then regexp_replace(path, '[^/\\]*$', '') || (options ->> 'take') end
                    as walk_id
            from landing.files join landing.rejects using (file_id)
            where {WANTS_A_HIP} and options ->> 'sale' = %(sale)s
                and sha256 not in (select sha256 from records.media_files where sale = %(sale)s)
            order by sha256, file_id desc""",
        {"sale": sale},
    )
    return sorted(file for file in files if home.store.exists(original_key(file.sha256)))


def filed_files(home: Home, sale: str) -> list[Any]:
    """The sale's files, each with the hip that it is under and the walk, photo or scan that it is part of."""
    return home.db.rows(
        """select file_id, held.path, held.sha256, options, held.hip, walk_id
           from records.media_files as held join landing.files using (file_id)
           left join records.walks on (walks.sale, walks.hip) = (held.sale, held.hip)
               and held.sha256 in (video_sha256, keypoints_sha256)
           where held.sale = %s order by file_id""",
        [sale],
    )


def loose_ends(home: Home, sale: str) -> list[str]:
    """What whoever films should see to before the horses leave."""
    takes, named = takes_by_hip(home.db, sale), shlex.quote(sale)
    withdrawn = [lot.hip for lot in lots_then(home.db, sale, None).values() if lot.status == "out" and lot.hip in takes]
    counts = {
        ("Files that wait for a hip", "queue"): len(waiting_files(home, sale)),
        ("Lots that need a retake", "retakes"): sum(bool(retakes_of(takes[hip])) for hip in takes.keys() - withdrawn),
    }
    lines = [
        f"{what}: {count:,}. `velox {verb} {named}` lists them." for (what, verb), count in counts.items() if count
    ]
    if withdrawn:
        hips = ", ".join(withdrawn[:_HIPS_SHOWN]) + ", ..." * (len(withdrawn) > _HIPS_SHOWN)
        lines.append(
            f"These lots have media, but are withdrawn, and so left out of the shortlist and retakes: hip {hips}."
        )
    return lines


def forget_waiting(home: Home, sale: str, sha256s: list[str]) -> None:
    """Take files out of the queue, and drop their copies unless something else is made of them."""
    home.db.execute(
        f"delete from landing.files where {WANTS_A_HIP} and options ->> 'sale' = %s and sha256 = any(%s)",
        [sale, sha256s],
    )
    needed = {row.sha256 for row in home.db.rows("select sha256 from landing.files where sha256 = any(%s)", [sha256s])}
    for sha256 in set(sha256s) - needed:
        home.store.remove(original_key(sha256))
