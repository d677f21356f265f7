"""A home: the settings, the database and the store of one user's Velox."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from velox_assets.errors import VeloxError
from velox_assets.settings import Settings
from velox_assets.storage.database import Database
from velox_assets.storage.schema import migrate
from velox_assets.storage.server import EmbeddedServer

if TYPE_CHECKING:
    from velox_assets.storage.bucket import Bucket
    from velox_assets.storage.store import Store


class Home:
    """Each part opens on first use, so a command pays only for what it needs."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.server = EmbeddedServer(settings.home / "postgres")

    def folder(self, name: str) -> Path:
        """A folder of the home that only its owner can enter."""
        folder = self.settings.home / name
        try:
            self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise VeloxError(
                f"{folder} cannot be made ({error.strerror}). Set VELOX_HOME to a writable folder."
            ) from None
        return folder

    @cached_property
    def db(self) -> Database:
        url = self.settings.database_url
        if url is None:
            self.folder("postgres")
            url = self.server.url()
        db = Database(url)
        migrate(db)
        return db

    @cached_property
    def store(self) -> "Store | Bucket":
        from velox_assets.storage.store_choice import open_store

        return open_store(self)
