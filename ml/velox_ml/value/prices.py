"""The price that a lot's page should fetch, from earlier sales.

Log price is a sum of effects (sire, dam, consignor, sex, foaling month, age and sale day), each shrunk by as much
as the prices show that it should be: a linear mixed model, fitted by backfitting. A sale company sorts its lots
into books, so the sires of a lot's session also say what the company thought of it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from velox_ml.identity.names import name_key

RANGE_SHARE = 0.8
_HALF_LIFE_YEARS = 2.0
_ROUNDS, _FOLDS = 60, 5
# Where a catalogue names no sessions, so many hips in a row stand in for one.
_LOTS_A_SESSION = 300
_SAME_SEASON_DAYS = 30
_SIRE_PRIOR_LOTS = 3
# In log price. The level of a session that has no earlier edition is at least this unsure.
_LEAST_SESSION_SD = 0.5
# The slope on a session's sires rests on few sessions, so those that differ by less than this must not set it.
_LEAST_COMPANY_SD = 0.03
_RANGE_SDS = 1.28
# Each effect's variance starts at this share of the residual one, and stays there if it has few levels.
_PRIOR_RATIO, _PRIOR_LEVELS = 0.15, 4


@dataclass(frozen=True)
class ExpectedPrices:
    price: np.ndarray
    """The median: as many such lots fetch more as fetch less."""
    low: np.ndarray
    high: np.ndarray
    """Between these lay `RANGE_SHARE` of earlier lots, each estimated without its own price."""
    familiar: np.ndarray
    """Whether the lot's session has an earlier edition. The range is wider where it has none."""


@dataclass(frozen=True)
class _Design:
    levels: list[np.ndarray]
    """For each effect, each lot's level; 0 where it is not known."""
    sire: np.ndarray
    session: np.ndarray
    edition: np.ndarray
    """Shared by the same session of the same sale in different years."""
    weight: np.ndarray


def expect_prices(earlier: pd.DataFrame, lots: pd.DataFrame) -> ExpectedPrices:
    """`earlier` are whole catalogues in one currency, with some dozens of prices. No price of `lots` is read.

    Both are in hip order, with sale, date, session, sire, dam, consignor, sex, foaled and birth_year.
    """
    table = pd.concat([earlier.drop(columns="price"), lots.drop(columns="price", errors="ignore")], ignore_index=True)
    log_price = np.concatenate([np.log(earlier["price"].where(earlier["price"] > 0)), np.full(len(lots), np.nan)])
    design, sold = _design(table), np.flatnonzero(np.isfinite(log_price))
    misses = np.empty(len(sold))
    fold = np.random.default_rng(0).permutation(len(sold)) % _FOLDS
    for number in range(_FOLDS):
        misses[fold == number] = (log_price - _fitted(design, log_price, sold[fold != number]))[sold[fold == number]]
    tail = (1 - RANGE_SHARE) / 2
    low, middle, high = np.quantile(misses, [tail, 0.5, 1 - tail])
    expected = _fitted(design, log_price, sold)[len(earlier) :]
    expected += middle
    familiar = np.isin(design.edition[len(earlier) :], design.edition[sold])
    session_sd = pd.Series(log_price[sold]).groupby(design.session[sold]).transform("mean").std()
    unsure = np.where(familiar, 0, _RANGE_SDS * max(session_sd, _LEAST_SESSION_SD))
    below, above = np.hypot(middle - low, unsure), np.hypot(high - middle, unsure)
    return ExpectedPrices(np.exp(expected), np.exp(expected - below), np.exp(expected + above), familiar)


def _design(table: pd.DataFrame) -> _Design:
    date = pd.to_datetime(table["date"])
    by_sale = table.groupby("sale")
    age = (date.dt.year - table["birth_year"]).groupby(table["sale"]).transform("median")
    session = table["session"].fillna("run " + (by_sale.cumcount() // _LOTS_A_SESSION).astype(str))
    # A session that is named for its date has another name each year, but the same place.
    dated = session.str.contains(r"\d{4}|\d[/.-]\d")
    session = session.mask(dated, session.groupby(table["sale"]).transform(lambda own: _levels(own).astype(str)))
    sessions = session.groupby(table["sale"]).transform("nunique")
    days_before = (date.iloc[-1] - date).dt.days
    # The second day of last year's edition says what this year's will be. Another sale's second day does not.
    same_fixture = (
        (np.minimum(days_before % 365.25, -days_before % 365.25) <= _SAME_SEASON_DAYS)
        & (age == age.iloc[-1])
        & ((sessions / sessions.iloc[-1]).between(0.75, 1.34))
    )
    sire, own_session = _levels(_keys(table["sire"])), _levels(table["sale"] + "\n" + session)
    edition = session.where(same_fixture, table["sale"] + "\n" + session)
    effects = [
        _keys(table["dam"]),
        # "Gainesway, Agent XXVII" and "Gainesway, Agent II" are one consignor.
        _keys(table["consignor"].astype("string").str.replace(r"(?i)[\s,(]+agent\b.*", "", regex=True)),
        table["sex"],
        pd.to_datetime(table["foaled"]).dt.month,
        age,
        edition,
        table["sale"].mask(same_fixture, "\n"),
    ]
    weight = 0.5 ** (
        (days_before - days_before[table["sale"] != table["sale"].iloc[-1]].min()) / 365 / _HALF_LIFE_YEARS
    )
    return _Design([sire, *map(_levels, effects)], sire, own_session, _levels(edition), weight.to_numpy())


def _keys(names: pd.Series) -> pd.Series:
    return names.map({name: name_key(name) for name in names.dropna().unique()})


def _levels(values: pd.Series) -> np.ndarray:
    return np.asarray(pd.factorize(values)[0] + 1)


def _company(design: _Design, centred: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each lot, how dear the sires of its whole session are. A lot's own price is left out of its sire's."""
    weight, own = np.zeros(len(design.sire)), np.zeros(len(design.sire))
    weight[rows], own[rows] = design.weight[rows], centred
    weight[design.sire == 0] = 0
    total, count = (np.bincount(design.sire, each)[design.sire] - each for each in (weight * own, weight))
    dearness = total / (count + _SIRE_PRIOR_LOTS)
    return np.asarray((np.bincount(design.session, dearness) / np.bincount(design.session).clip(1))[design.session])


def _fitted(design: _Design, log_price: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every lot's log price, from those of `rows`."""
    weight = design.weight[rows]
    level = float(np.average(log_price[rows], weights=weight))
    left = log_price[rows] - level
    company = _company(design, left, rows)
    company -= np.average(company[rows], weights=weight)
    penalty = weight.sum() * _LEAST_COMPANY_SD**2
    slope, spread = 0.0, weight @ company[rows] ** 2 + penalty
    own = [levels[rows] for levels in design.levels]
    effects = [np.zeros(levels.max() + 1) for levels in design.levels]
    counts = [np.bincount(levels, weight, len(effect)) for levels, effect in zip(own, effects, strict=True)]
    ratios, noise = np.full(len(effects), _PRIOR_RATIO), float(np.average(left**2, weights=weight)) + 1e-9
    for _ in range(_ROUNDS):
        step = ((weight * company[rows]) @ left - slope * penalty) / spread
        slope, left = slope + step, left - step * company[rows]
        spent = 0.0
        for index, (levels, effect, count) in enumerate(zip(own, effects, counts, strict=True)):
            left = left + effect[levels]
            effect[:] = np.bincount(levels, weight * left, len(effect)) / (count + 1 / ratios[index])
            effect[0] = 0
            left = left - effect[levels]
            # MacKay's update: an effect's variance is its squares over the degrees of freedom that it uses.
            freedom = np.sum(count[1:] / (count[1:] + 1 / ratios[index]))
            ratios[index] = (effect @ effect / noise + _PRIOR_LEVELS * _PRIOR_RATIO) / (freedom + _PRIOR_LEVELS)
            spent += freedom
        shift = float(np.average(left, weights=weight))
        level, left = level + shift, left - shift
        noise = float(weight @ left**2) / max(weight.sum() - spent, weight.sum() / 4) + 1e-9
    # A sale of quite other sires is not carried far beyond the sessions that have been seen.
    seen = company[rows]
    company = company.clip(seen.min() - np.ptp(seen), seen.max() + np.ptp(seen))
    return np.asarray(
        level + slope * company + sum(effect[levels] for effect, levels in zip(effects, design.levels, strict=True))
    )
