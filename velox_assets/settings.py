"""The only reader of the environment and of velox.toml."""

import datetime as dt
import os
import shutil
import sys
import sysconfig
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from velox_assets.errors import VeloxError
from velox_ml.models.rules import LabelRules, TrainingRules
from velox_ml.racing.rules import RacingRules
from velox_ml.ratings.rules import RatingRules

# Dagster's telemetry is switched off in its instance settings, and dbt's in its project file too.
_QUIET_DEPENDENCIES = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "NO_ALBUMENTATIONS_UPDATE": "1",
}


@dataclass(frozen=True)
class UpkeepRules:
    """How a home keeps itself up to date."""

    inbox: str = "inbox"
    """The folder that is watched, within the home or anywhere else."""
    settle_s: float = 5
    """How long a dropped file must lie still before it is taken."""
    fresh_hours: float = 26
    """The freshness policy of the published ratings and the scores: over a day, which can have 25 hours."""
    results_days: int = 45
    """The age at which a country's last result is called old."""

    def __post_init__(self) -> None:
        if not (self.inbox.strip() and self.settle_s >= 0 and 0 < self.fresh_hours < 100_000):
            raise ValueError("inbox must name a folder, settle_s must be 0 or more, and fresh_hours above 0")

    @property
    def fresh_for(self) -> dt.timedelta:
        # Dagster allows no shorter policy.
        return max(dt.timedelta(hours=self.fresh_hours), dt.timedelta(minutes=1))


@dataclass(frozen=True)
class Settings:
    """Where a home is, and the rules that it runs by."""

    home: Path
    demo: bool = False
    as_of: dt.date | None = None
    """The date to build for, where that is not today."""
    database_url: str | None = field(default=None, repr=False)
    store_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    provider_key: str | None = field(default=None, repr=False)
    webhook_url: str | None = field(default=None, repr=False)
    ratings: RatingRules = field(default_factory=RatingRules)
    labels: LabelRules = field(default_factory=LabelRules)
    training: TrainingRules = field(default_factory=TrainingRules)
    racing: RacingRules = field(default_factory=RacingRules)
    upkeep: UpkeepRules = field(default_factory=UpkeepRules)

    def environment(self) -> dict[str, str]:
        """The environment under which a child process loads these same settings."""
        chosen = {
            "VELOX_HOME": str(self.home.parent if self.demo else self.home),
            "VELOX_DEMO": "1" if self.demo else "",
            "VELOX_DATABASE_URL": self.database_url or "",
            "VELOX_STORE_URL": self.store_url or "",
            "VELOX_BROKER_URL": self.broker_url or "",
            "VELOX_PROVIDER_KEY": self.provider_key or "",
        }
        return {**os.environ, **chosen}


_SECTIONS = {
    "ratings": RatingRules,
    "labels": LabelRules,
    "training": TrainingRules,
    "racing": RacingRules,
    "upkeep": UpkeepRules,
}


def load_settings(*, demo: bool = False, home: Path | None = None) -> Settings:
    """Settings from VELOX_HOME and its velox.toml. The demo is a home of its own inside that folder."""
    os.environ.update(_QUIET_DEPENDENCIES)
    # Threads that spin while they wait make torch many times slower when anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    demo = demo or demo_is_set()
    folder = home_folder(demo=demo, root=home)
    rules = _read_rules(folder / "velox.toml")
    rules["webhook_url"] = os.environ.get("VELOX_WEBHOOK_URL") or None
    if demo:
        return Settings(home=folder, demo=True, **rules)
    return Settings(
        home=folder,
        database_url=os.environ.get("VELOX_DATABASE_URL") or None,
        store_url=os.environ.get("VELOX_STORE_URL") or None,
        broker_url=os.environ.get("VELOX_BROKER_URL") or None,
        provider_key=os.environ.get("VELOX_PROVIDER_KEY") or None,
        **rules,
    )


def demo_is_set() -> bool:
    return os.environ.get("VELOX_DEMO") == "1"


def home_folder(*, demo: bool, root: Path | None = None) -> Path:
    root = Path(root or os.environ.get("VELOX_HOME") or platformdirs.user_data_dir("velox")).expanduser().resolve()
    return root / "demo" if demo else root


def running_as_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def programs_folder() -> Path:
    """Where fetched programs are kept, for every home. Root's must be one that other users can enter."""
    return platformdirs.site_cache_path("velox") if running_as_root() else platformdirs.user_cache_path("velox")


def installed_program(name: str) -> str:
    """A dependency's command, from this Python's own environment, which need not be on the PATH."""
    return shutil.which(name, path=sysconfig.get_path("scripts")) or name


def shipped(name: str, *, in_wheel: str) -> Path:
    """A file that lies beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parent
    return package / in_wheel if (package / in_wheel).exists() else package.with_name(name)


def _read_rules(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    try:
        sections = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise VeloxError(f"{file} is not valid TOML: {error}. Correct it, and save it as UTF-8.") from None
    for name in sections.keys() - _SECTIONS.keys():
        raise VeloxError(f"{file}: there is no section [{name}]. Use one of {', '.join(_SECTIONS)}.")
    return {name: _validated(file, name, values) for name, values in sections.items()}


def _validated(file: Path, section: str, values: Any) -> Any:
    import pydantic

    try:
        return pydantic.TypeAdapter(_SECTIONS[section]).validate_python(values, extra="forbid")
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(str(part) for part in (section, *problem["loc"]))
        raise VeloxError(f"{file}: {where}: {problem['msg']}. See docs/settings.md.") from None
