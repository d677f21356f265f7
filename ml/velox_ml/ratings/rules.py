"""The settings of the rating method: the `[ratings]` section of velox.toml."""

import math
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

DISTANCE_CATEGORIES = ("5-7f", "6-8f", "8-10f", "10f+")


@dataclass(frozen=True)
class ProviderRules:
    """How to ask a ratings provider. Without a `url` nothing is asked."""

    url: str | None = None
    retire_days: int = 1000
    batch_size: int = 200
    requests_per_s: float = 5.0
    retries: int = 5
    backoff_s: float = 1.0
    timeout_s: float = 30.0

    def __post_init__(self) -> None:
        for name in ("retire_days", "batch_size", "requests_per_s", "timeout_s"):
            if not getattr(self, name) > 0:
                raise ValueError(f"provider.{name} must be above 0")
        if self.retries < 0 or self.backoff_s < 0:
            raise ValueError("provider.retries and provider.backoff_s cannot be negative")
        if self.url:
            address = urlsplit(self.url)
            if address.username or address.password or address.query:
                raise ValueError("provider.url cannot hold a password or a query; put the key in VELOX_PROVIDER_KEY")
            if not address.hostname or not (address.scheme == "https" or (address.scheme == "http" and self.is_local)):
                raise ValueError("provider.url must start with https://, so that the key is not sent in the clear")

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url or "").hostname in ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class RatingRules:
    """Every choice in the way from a race's purse to a horse's rating.

    Countries are racing codes (GB, IRE, USA). A season is the calendar year in which a
    country's racing year starts, so `whole_seasons = { NZ = [2019] }` means 2019-20.
    """

    purse_exponent: float = 1.5
    basis: Literal["per_start", "per_year"] = "per_start"
    min_cohort_horses: int = 20
    min_travellers: int = 30
    reference_country: str | None = None
    weights: dict[str, float] = field(default_factory=dict)
    whole_seasons: dict[str, tuple[int, ...]] = field(default_factory=dict)
    distance_cuts_f: tuple[float, float, float] = (6.5, 8.0, 10.0)
    provider: ProviderRules = field(default_factory=ProviderRules)

    def __post_init__(self) -> None:
        if not 0 <= self.purse_exponent <= 10:
            raise ValueError("purse_exponent must be between 0 and 10")
        if self.basis not in ("per_start", "per_year"):
            raise ValueError("basis must be per_start or per_year")
        if self.min_cohort_horses < 1 or self.min_travellers < 2:
            raise ValueError("min_cohort_horses must be at least 1, and min_travellers at least 2")
        for country, weight in self.weights.items():
            if not (math.isfinite(weight) and weight >= 0):
                raise ValueError(f"the weight of {country} must be 0 or more, not {weight}")
        short, mile, middle = self.distance_cuts_f
        if not 0 < short < mile < middle:
            raise ValueError("distance_cuts_f must be three rising numbers of furlongs")
        # Results hold codes in capitals; a setting for "nz" must not be silently ignored.
        for name in ("weights", "whole_seasons"):
            by_code = {code.upper(): value for code, value in getattr(self, name).items()}
            object.__setattr__(self, name, by_code)
        if self.reference_country:
            object.__setattr__(self, "reference_country", self.reference_country.upper())
