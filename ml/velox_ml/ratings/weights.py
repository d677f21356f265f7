"""Country weights: what an index of 1.0 in each country is worth in the reference country.

Every traveller compares two countries, and least squares over the whole graph of comparisons gives
each country a log weight.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, maximum_flow
from scipy.special import stdtrit

from velox_ml.ratings.answers import NO_ANSWERS
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.travellers import Floats, Moves, measure_moves

# Travel may cost or gain something whichever way it goes. Traffic in both directions measures that;
# with traffic one way it cannot be told from a weight, and this prior widens the interval instead.
_TRAVEL_EFFECT_SD = 0.1
# No number of travellers removes the method's own error: they are better and older than most of their
# cohort, and in simulated worlds that draws each log weight about a tenth of the way toward 0.
_METHOD_SD, _METHOD_SD_PER_LOG_WEIGHT = 0.015, 0.08
# Sums made in parallel differ in their last digits from run to run.
DIGITS = 10

_WEIGHTS = pa.schema(
    {
        "country": pa.string(),
        "weight": pa.float64(),
        "low": pa.float64(),
        "high": pa.float64(),
        "travellers": pa.int32(),
        "source": pa.string(),
        "coverage": pa.string(),
    }
)


class NoSuchReference(ValueError):
    """The settings name a reference country that has no results."""


@dataclass(frozen=True)
class Reference:
    """`settled` is false while no season is whole: a few days' results must not fix the scale for good."""

    country: str
    settled: bool


def choose_reference(coverage: pa.Table, answers: pa.Table, rules: RatingRules, stored: str | None) -> Reference | None:
    """The user's choice, else the one stored at the first rating, else the country with most starts."""
    held: Counter[str] = Counter()
    whole: Counter[str] = Counter()
    for season in coverage.to_pylist():
        held[season["country"]] += season["starts"]
        whole[season["country"]] += season["starts"] * season["whole"]
    for row in answers.group_by("country").aggregate([("starts", "sum")]).to_pylist():
        held[row["country"]] += row["starts_sum"]
        whole[row["country"]] += row["starts_sum"]
    if not held:
        return None
    if rules.reference_country and rules.reference_country not in held:
        raise NoSuchReference(
            f"The reference country {rules.reference_country} has no results. Set reference_country "
            f"under [ratings] in velox.toml to one of {', '.join(sorted(held))}, or remove it."
        )
    if chosen := rules.reference_country or (stored if stored in held else None):
        return Reference(chosen, settled=True)
    busiest = max(sorted(held), key=lambda country: (whole[country], held[country]))
    return Reference(busiest, settled=whole[busiest] > 0)


def fit_country_weights(
    indices: pa.Table,
    coverage: pa.Table,
    rules: RatingRules,
    reference: str | None,
    answers: pa.Table = NO_ANSWERS,
) -> pa.Table:
    """A row per country. `low` and `high` bound a 95% interval; `weight` is null with no estimate."""
    seasons = coverage.to_pylist()
    countries = sorted({s["country"] for s in seasons} | set(pc.unique(answers["country"]).to_pylist()))
    if reference is None:
        return _WEIGHTS.empty_table()
    moves = measure_moves(indices, coverage, countries)
    traffic = np.zeros((len(countries), len(countries)), np.int32)
    np.add.at(traffic, (moves.home, moves.abroad), 1)
    traffic = traffic + traffic.T
    graph = csr_array(traffic)

    # A weight that the user sets also carries over to countries that are tied only to that one.
    overridden = [country for country in countries if rules.weights.get(country)]
    anchors = [(reference, 1.0), *((country, rules.weights[country]) for country in overridden)]
    estimates: dict[str, tuple[float, float, float]] = {}
    for anchor, worth in anchors:
        if anchor in estimates:
            continue
        origin = countries.index(anchor)
        estimates[anchor] = (worth, worth, worth)
        tied = [
            number
            for number, country in enumerate(countries)
            if country not in estimates and maximum_flow(graph, origin, number).flow_value >= rules.min_travellers
        ]
        if tied:
            bounds = worth * np.exp(_log_weights(moves, graph, origin))
            estimates |= {countries[number]: tuple(bounds[number].round(DIGITS)) for number in tied}

    rows = []
    for number, country in enumerate(countries):
        figures: tuple[float | None, ...] = estimates.get(country, (None, None, None))
        source = "reference" if country == reference else "estimated" if country in estimates else "none"
        if country in rules.weights:
            figures, source = (rules.weights[country], None, None), "override"
        whole = [season["whole"] for season in seasons if season["country"] == country]
        held = "provider" if not whole else "whole" if all(whole) else "mixed" if any(whole) else "partial"
        values = (country, *figures, traffic[number].sum(), source, held)
        rows.append(dict(zip(_WEIGHTS.names, values, strict=True)))
    return pa.Table.from_pylist(rows, _WEIGHTS)


def _log_weights(moves: Moves, graph: csr_array, origin: int) -> Floats:
    """For each country tied to `origin`, its log weight against it, and the interval's two ends."""
    component = connected_components(graph)[1]
    inside = component == component[origin]
    used = inside[moves.home]
    free = np.flatnonzero(inside & (np.arange(len(inside)) != origin))
    pairs = (moves.home[used, None] == free).astype(float) - (moves.abroad[used, None] == free)
    design = np.column_stack([pairs, np.ones(len(pairs))])
    gain, precision = moves.gain[used], moves.precision[used]
    weighted = design.T * precision
    spare = max(len(gain) - len(free), 1)

    plain = np.linalg.lstsq(weighted @ design, weighted @ gain, rcond=None)[0]
    variance = max(precision @ (gain - design @ plain) ** 2 / spare, 1e-6)
    prior = np.diag([0] * len(free) + [variance / _TRAVEL_EFFECT_SD**2])
    inverse = np.linalg.inv(weighted @ design + prior)
    fitted = inverse @ weighted @ gain
    # A sandwich estimate, since a few travellers do far better or worse than any precision allows for.
    scores = weighted * (gain - design @ fitted)
    spread = scores @ scores.T * len(gain) / spare + variance * prior
    method = _METHOD_SD**2 + (_METHOD_SD_PER_LOG_WEIGHT * fitted) ** 2
    margin = stdtrit(spare, 0.975) * np.sqrt(np.diag(inverse @ spread @ inverse) + method)

    bounds = np.zeros((len(inside), 3))
    bounds[free] = np.column_stack([fitted, fitted - margin, fitted + margin])[:-1]
    return bounds
