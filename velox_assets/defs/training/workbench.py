"""How training's steps hand their results on: through the store, never through memory or pickle."""

from typing import Any

import dagster as dg

from velox_assets.errors import VeloxError
from velox_assets.storage.home import Home
from velox_ml.models.packing import pack, unpack

WORKBENCH = "workbench"
"""The IO manager's resource key, and its folder in the store. Each training clears it first."""


class _Workbench(dg.IOManager):
    def __init__(self, home: Home) -> None:
        self._store = home.store

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        self._store.write(_key(context), pack(obj))

    def load_input(self, context: dg.InputContext) -> Any:
        if not self._store.exists(_key(context)):
            raise VeloxError("The earlier steps of this month's training have not run. Run `velox update`.")
        return unpack(context.dagster_type.typing_type, self._store.read(_key(context)))


def _key(context: dg.InputContext | dg.OutputContext) -> str:
    return f"{WORKBENCH}/{context.asset_partition_key}/{context.asset_key.to_user_string()}.safetensors"


@dg.io_manager(required_resource_keys={"home"})
def workbench(context: dg.InitResourceContext) -> dg.IOManager:
    return _Workbench(context.resources.home)
