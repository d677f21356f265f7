"""The stored format. Its version is the number of the last file in migrations/ that has been applied."""

from importlib.resources import files

from velox_assets.errors import VeloxError
from velox_assets.storage.database import Database


def migrations() -> dict[int, str]:
    """Each migration's SQL by its number. A released one is never edited; a change is a new file."""
    scripts = [file for file in files(__package__).joinpath("migrations").iterdir() if file.name.endswith(".sql")]
    return dict(sorted((int(file.name[:4]), file.read_text(encoding="utf-8")) for file in scripts))


def applied_versions(db: Database) -> set[int]:
    if not db.exists("velox.migrations"):
        return set()
    return {row.version for row in db.rows("select version from velox.migrations")}


def migrate(db: Database) -> None:
    """Bring a database up to this release's format, in one transaction."""
    known = migrations()
    applied = applied_versions(db)
    if applied - known.keys():
        raise VeloxError(
            f"This home is stored in format {max(applied)}, and this Velox reads up to {max(known)}. "
            "Upgrade Velox to open it."
        )
    if applied == known.keys():
        return
    with db.lock("migration"), db.transaction() as cursor:
        for version in sorted(known.keys() - applied_versions(db)):
            cursor.execute(known[version])
            cursor.execute("insert into velox.migrations (version) values (%s)", [version])
