"""The demo's home, which unlike any other may be emptied."""

import shutil

from velox_assets.errors import VeloxError
from velox_assets.storage import services
from velox_assets.storage.home import Home

_MARK = "made-by-velox-demo"
_KEPT = {_MARK, "velox.toml", "cache", "inbox"}
_MADE_BY_ANY_COMMAND = {"postgres", "store", "dagster", "dbt", "services", "scratch", "landing"}


def is_simulated(home: Home) -> bool:
    """Also where VELOX_HOME names the demo's own folder."""
    return home.settings.demo or (home.settings.home / _MARK).exists()


def empty_demo_home(home: Home) -> None:
    """Remove what Velox made in it. A folder of the user's that happens to be called `demo` is refused."""
    folder = home.settings.home
    present = {entry.name for entry in folder.glob("*")}
    if not home.settings.demo or (_MARK not in present and present - _KEPT - _MADE_BY_ANY_COMMAND):
        raise VeloxError(f"{folder} holds files that the demo did not make. Move them, or set another VELOX_HOME.")
    services.stop(home)
    home.server.stop()
    for name in present & _MADE_BY_ANY_COMMAND:
        shutil.rmtree(folder / name)
    home.folder("postgres").with_name(_MARK).touch()


def mark_simulated(home: Home, hashes: list[str]) -> None:
    """The demo's models make no use of a take that is not marked."""
    home.db.execute("insert into records.simulated_media select unnest(%s::text[]) on conflict do nothing", [hashes])
