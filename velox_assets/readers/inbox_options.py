"""An inbox folder's options.toml: the options of `velox import`, for the files in and below that folder."""

import datetime as dt
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pydantic

from velox_assets.errors import VeloxError

_ALLOWED = {
    "results": ("layout", "dates"),
    "catalogue": ("date", "currency", "born", "replace", "layout", "dates"),
    "media": ("kind", "taken", "fps"),
    "ratings": ("date",),
    "dividends": ("per", "dates"),
    "pools": ("dates",),
    "workouts": ("dates",),
}


class Options(pydantic.BaseModel, frozen=True):
    layout: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    date: dt.date | None = None
    currency: str | None = None
    born: int | None = pydantic.Field(None, ge=1900, le=2200)
    replace: bool = False
    kind: Literal["walk", "photo", "cardio"] | None = None
    taken: dt.date | None = None
    fps: float | None = pydantic.Field(None, ge=5, le=1000)
    per: float | None = pydantic.Field(None, gt=0, allow_inf_nan=False)


def read_options(files: Sequence[Path], kind: str) -> Options:
    """Where two files set an option, the later one stands."""
    given: dict[str, Any] = {}
    for file in files:
        try:
            own = {name.lower(): value for name, value in tomllib.loads(file.read_text(encoding="utf-8-sig")).items()}
            Options(**own)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            raise VeloxError(f"{file}: {problem['loc'][0]}: {problem['msg']}. Correct it.") from None
        except (ValueError, OSError) as error:
            raise VeloxError(f"{file} cannot be read as TOML: {error}. Correct it, and save it as UTF-8.") from None
        for name in own.keys() - _ALLOWED[kind]:
            raise VeloxError(f"{file}: there is no option {name} here. Use {', '.join(_ALLOWED[kind])}.")
        if own.get("layout", "").lower().endswith(".toml"):
            own["layout"] = str(file.parent / own["layout"])
        given |= own
    return Options(**given)
