"""A tote's rules, which are data: the files of totes/, or a user's own."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from velox_ml.pricing.harville import Exponents
from velox_ml.pricing.late_money import LateMoney
from velox_ml.pricing.pools import Pool, PricingError, find_pool

DEFAULT_TOTE = "north_america"
_SHARES = ("takeout", "rebate", "consolation", "jackpot_share")
_AMOUNTS = ("minimum_bet", "bet_step", "breakage", "minimum_dividend", "rebate_from")
_WORDS = {"rounding": ("down", "nearest"), "split": ("profit", "net", "pool"), "rebate_on": ("all", "losing")}
_KEYS = ("description", "extends", "exponents", "late_money", "all", "pools")
_CENT = 0.01


@dataclass(frozen=True)
class PoolRules:
    """docs/betting.md explains each."""

    takeout: float
    minimum_bet: float = _CENT
    bet_step: float = _CENT
    breakage: float = 0.0
    rounding: str = "down"
    minimum_dividend: float = 1.0
    split: str = "profit"
    rebate: float = 0.0
    rebate_on: str = "all"
    rebate_from: float = 0.0
    consolation: float = 0.0
    jackpot_share: float = 0.0
    places: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in _SHARES + _AMOUNTS:
            value, limit = getattr(self, name), 1 if name in _SHARES else math.inf
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < limit:
                wanted = "a share from 0 to below 1, such as 0.175" if name in _SHARES else "a number from 0 up"
                raise PricingError(f"{name} is {value!r}. Write {wanted}.")
        for name, words in _WORDS.items():
            if getattr(self, name) not in words:
                raise PricingError(f"{name} is {getattr(self, name)!r}. Write {' or '.join(words)}.")
        if not _CENT <= self.bet_step <= self.minimum_bet:
            raise PricingError(f"bet_step must be from {_CENT} up to minimum_bet.")
        if self.rebate > self.takeout:
            raise PricingError(
                f"A rebate of {self.rebate:g} is more than the takeout of {self.takeout:g} that pays it."
            )
        if not isinstance(self.places, Mapping) or not all(
            str(runners).isdecimal() and isinstance(paid, int) and 1 <= paid <= 3
            for runners, paid in self.places.items()
        ):
            raise PricingError("places gives 1 to 3 places from a number of runners up, as in { 4 = 2, 7 = 3 }.")


@dataclass(frozen=True)
class Tote:
    name: str
    pools: Mapping[str, PoolRules]
    description: str = ""
    exponents: Exponents = field(default_factory=Exponents)
    late_money: LateMoney | None = None

    def rules(self, pool: str) -> PoolRules:
        if pool not in self.pools:
            raise PricingError(f"The tote {self.name} has no {pool} pool. It has {', '.join(self.pools)}.")
        return self.pools[pool]

    def places(self, pool: Pool, runners: int) -> int:
        """How many horses a place or show pool pays; 0 where the field is too small to have one."""
        steps = sorted((int(least), paid) for least, paid in self.rules(pool.name).places.items())
        return next((paid for least, paid in reversed(steps) if runners >= least), 0) if steps else pool.places

    def with_terms(
        self,
        *,
        takeout: float | None = None,
        rebate: float | None = None,
        breakage: float | None = None,
        minimum_bet: float | None = None,
        places: int | None = None,
    ) -> "Tote":
        """With these in every pool. A `rebate` is on all stakes, win or lose; `places` is the place pool's."""
        changes: dict[str, Any] = {}
        if takeout is not None:
            changes["takeout"] = takeout
        if breakage is not None:
            changes["breakage"] = breakage
        if rebate is not None:
            changes |= {"rebate": rebate, "rebate_on": "all", "rebate_from": 0.0}
        if minimum_bet is not None:
            changes |= dict.fromkeys(["minimum_bet", "bet_step"], max(minimum_bet, _CENT))
        pools = {name: replace(rules, **changes) for name, rules in self.pools.items()}
        if places is not None:
            self.rules("place")
            pools["place"] = replace(pools["place"], places={"0": places})
        return replace(self, pools=pools)


def builtin_totes() -> list[str]:
    return sorted(Path(file.name).stem for file in files(__package__).joinpath("totes").iterdir())


def load_tote(name_or_file: str | Path = DEFAULT_TOTE) -> Tote:
    """A built-in tote, or a TOML file, which may begin from another with `extends`."""
    written = _written(str(name_or_file), Path(), ())
    where = ""
    try:
        pools = {}
        for name, own in written["pools"].items():
            where = f"[pools.{name}]: "
            pools[find_pool(name).name] = _made(PoolRules, own)
        where = "[late_money]: "
        late = _made(LateMoney, written["late_money"]) if "late_money" in written else None
        where = "exponents: "
        exponents = Exponents(*written.get("exponents", ()))
    except (PricingError, TypeError) as error:
        cause = str(error) if isinstance(error, PricingError) else "Write numbers, as docs/betting.md shows."
        raise PricingError(f"{name_or_file}: {where}{cause}") from None
    if not pools:
        raise PricingError(f'{name_or_file} has no pools. Add [pools.win], or extends = "{DEFAULT_TOTE}".')
    return Tote(str(name_or_file), pools, str(written.get("description", "")), exponents, late)


def _made(kind: Any, values: Mapping[str, Any]) -> Any:
    known = [each.name for each in fields(kind)]
    if unknown := [name for name in values if name not in known]:
        raise PricingError(f"there is no rule {unknown[0]}. The rules are {', '.join(known)}.")
    if known[0] not in values:
        raise PricingError(f"{known[0]} is missing.")
    return kind(**values)


def _written(name: str, folder: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    """A file's keys over those that it extends, with [all] folded into each pool."""
    builtin = name.lower().replace("-", "_").replace(" ", "_")
    source = Path(__file__).with_name("totes") / f"{builtin}.toml" if builtin in builtin_totes() else folder / name
    if source.resolve() in extended_by:
        raise PricingError(f"{name} extends itself. Extend a built-in tote.")
    try:
        own = tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except OSError:
        raise PricingError(f"There is no tote {name}. Use {', '.join(builtin_totes())} or a TOML file.") from None
    except ValueError as error:
        raise PricingError(f"{name} is not valid TOML: {error}. Correct it, and save it as UTF-8.") from None
    if unknown := [key for key in own if key not in _KEYS]:
        raise PricingError(f"{name}: there is no key {unknown[0]} at the top. The keys are {', '.join(_KEYS)}.")
    base = _written(str(own["extends"]), source.parent, (*extended_by, source.resolve())) if "extends" in own else {}
    try:
        shared, inherited, given = base.get("all", {}) | own.get("all", {}), base.get("pools", {}), own.get("pools", {})
        pools = {
            pool: inherited.get(pool, shared) | own.get("all", {}) | given.get(pool, {}) for pool in inherited | given
        }
    except TypeError:
        raise PricingError(f"{name}: rules go under [all], or under a pool such as [pools.win].") from None
    return base | own | {"all": shared, "pools": pools}
