"""PostgreSQL's programs, fetched from conda-forge once for every home."""

import sys
from pathlib import Path

from filelock import FileLock

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.settings import programs_folder

# A data folder belongs to one major version, so raising this needs a migration.
MAJOR_VERSION = 18


def postgres_program(name: str, major_version: int = MAJOR_VERSION) -> Path:
    """Where one of them is, such as `pg_ctl`."""
    folder = programs_folder() / f"postgresql-{major_version}"
    complete = folder / "complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not complete.exists():
                _fetch(major_version, folder)
                complete.touch()
    return folder / ("Library/bin" if sys.platform == "win32" else "bin") / name


def _fetch(major_version: int, folder: Path) -> None:
    import asyncio

    import rattler

    async def install() -> None:
        packages = await rattler.solve(
            ["conda-forge"], [f"postgresql {major_version}.*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(packages, folder, show_progress=False)

    say(f"Fetching PostgreSQL {major_version} from conda-forge. This happens once.")
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise VeloxError(
            f"PostgreSQL could not be fetched ({error}). Connect to the internet for this first use. "
            "Only a backup needs it where VELOX_DATABASE_URL names a server of your own."
        ) from error
