"""Which store a home uses, and the move from its folder to a bucket. A home never has two, nor shares one."""

import contextlib
import datetime as dt
import json
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from velox_assets.errors import VeloxError
from velox_assets.progress import progress
from velox_assets.storage.addresses import bucket_address, needs_farm_extra
from velox_assets.storage.store import ORIGINALS, Store, Stored

if TYPE_CHECKING:
    from velox_assets.storage.bucket import Bucket
    from velox_assets.storage.home import Home

_FOLDER = "store"
# Left in a home that uses a bucket, so that a shell without the setting does not start a second store.
_MARK = "bucket"


def open_store(home: "Home") -> "Store | Bucket":
    mark = home.settings.home / _MARK
    if home.settings.store_url is None:
        if mark.exists():
            raise VeloxError(
                f"This home's files are in the bucket at {mark.read_text()}. Set VELOX_STORE_URL to it. "
                f"If you have copied them back into {mark.with_name(_FOLDER)}, delete {mark}."
            )
        return Store(home.folder(_FOLDER))
    if any(Store(mark.with_name(_FOLDER)).keys()):
        raise VeloxError(
            f"VELOX_STORE_URL is set, and this home's files are still in {mark.with_name(_FOLDER)}. "
            "`velox move-store` copies them to the bucket."
        )
    bucket = _open_bucket(home, home.settings.store_url)
    last_used = mark.read_text() if mark.exists() else None
    if last_used != bucket.where():
        if bucket.is_empty() and last_used:
            raise VeloxError(
                f"The bucket at {bucket.where()} is empty, and this home has used {last_used}. "
                f"Correct VELOX_STORE_URL, or copy the files across. If there were none, delete {mark}."
            )
        mark.write_text(bucket.where())
    return bucket


def claim_bucket(home: "Home") -> None:
    """Before any change. Two homes would overwrite and delete each other's files.

    A home stays the owner when its folder moves, or its database, but not both at once.
    """
    if home.settings.store_url is None:
        return
    bucket = _open_bucket(home, home.settings.store_url)
    from velox_assets.storage.bucket import OWNER

    ours = {"database": home.db.identity(), "folder": f"{home.settings.home} on {socket.gethostname()}"}
    with contextlib.suppress(FileNotFoundError):
        if (owner := json.loads(bucket.read(OWNER))) == ours:
            return
        if ours.items().isdisjoint(owner.items()):
            raise VeloxError(
                f"The bucket at {bucket.where()} belongs to the home in {owner['folder']}. Give this home a folder of "
                f"its own in VELOX_STORE_URL. If it takes that home's place for good, delete {bucket.where(OWNER)}."
            )
    bucket.write(OWNER, json.dumps(ours).encode())


def move_to_bucket(home: "Home") -> tuple[int, Path | None]:
    """Gives the number of files, and the new name of their old folder. A move that was stopped carries on."""
    from velox_assets.storage import services

    if home.settings.store_url is None:
        raise VeloxError("Set VELOX_STORE_URL to the bucket that the files should go to. See docs/farm.md.")
    if services.running(home):
        raise VeloxError("Velox is running on this home's folder. Run `velox down`, and move the store again.")
    bucket, path = _open_bucket(home, home.settings.store_url), home.settings.home / _FOLDER
    folder = Store(path)
    files, there = list(folder.keys()), _by_key(bucket)
    if not files:
        return 0, None

    def is_there(file: Stored) -> bool:
        return file.key in there and there[file.key].size == file.size

    # Only an original's key vouches for its content, and the two machines' clocks may differ.
    due = [file.key for file in files if not (file.key.startswith(f"{ORIGINALS}/") and is_there(file))]
    copying = bucket.each(lambda key: bucket.put(key, folder.local_path(key)), due)
    list(progress(copying, "Copying files to the bucket", total=len(due), unit="file"))
    there = _by_key(bucket)
    if missing := [file.key for file in files if not is_there(file)]:
        raise VeloxError(f"The bucket did not keep {missing[0]}. Nothing is lost: run the command again.")
    path.with_name(_MARK).write_text(bucket.where())
    return len(files), path.rename(path.with_name(f"{_FOLDER}-until-{dt.datetime.now():%Y-%m-%d-%H%M%S}"))


def _by_key(bucket: "Bucket") -> dict[str, Stored]:
    return {stored.key: stored for stored in bucket.keys("")}


def _open_bucket(home: "Home", url: str) -> "Bucket":
    with needs_farm_extra("VELOX_STORE_URL"):
        from velox_assets.storage.bucket import Bucket

    return Bucket(bucket_address(url), home.folder("cache") / "bucket")
