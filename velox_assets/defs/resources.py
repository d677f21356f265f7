"""What assets are given to work with."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from velox_assets.settings import Settings
from velox_assets.storage.home import Home

HomeResource = dg.ResourceParam[Home]
"""Annotates an asset's `home` argument."""


def home_resource(settings: Settings) -> dg.ResourceDefinition:
    @dg.resource(description="The database, the media store and the settings of this Velox home.")
    def home(_: Any) -> Iterator[Home]:
        opened = Home(settings)
        yield opened
        opened.db.close()

    return home
