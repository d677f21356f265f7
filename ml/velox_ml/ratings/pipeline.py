"""The whole method in one call, for a notebook. The asset graph runs the same steps one by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from velox_ml.identity.horses import Identified, identify_horses
from velox_ml.identity.matches import Decision
from velox_ml.models.rules import LabelRules
from velox_ml.ratings.answers import NO_ANSWERS
from velox_ml.ratings.careers import rate_careers
from velox_ml.ratings.coverage import judge_coverage
from velox_ml.ratings.indices import index_seasons
from velox_ml.ratings.rules import RatingRules
from velox_ml.ratings.weights import choose_reference, fit_country_weights


@dataclass(frozen=True)
class Rated:
    identified: Identified
    indices: pa.Table
    coverage: pa.Table
    weights: pa.Table
    ratings: pa.Table


def rate_results(
    results: pa.Table,
    rules: RatingRules | None = None,
    *,
    as_of: date = date.max,
    answers: pa.Table = NO_ANSWERS,
    decisions: Sequence[Decision] = (),
    min_starts: int = LabelRules.min_starts,
) -> Rated:
    """Rate every horse from a table with the columns of the results record, using no later result."""
    rules = rules or RatingRules()
    flat_starts = pc.field("is_flat") & (pc.field("outcome") != "non_starter") & (pc.field("date") <= as_of)
    identified = identify_horses(results.filter(flat_starts), answers, decisions)
    indexed = index_seasons(identified.starts, identified.horses, rules)
    coverage = judge_coverage(identified.starts, indexed, rules)
    reference = choose_reference(coverage, answers, rules, stored=None)
    country = reference.country if reference else None
    weights = fit_country_weights(indexed.indices, coverage, rules, country, answers)
    ratings = rate_careers(
        identified.horses,
        indexed.indices,
        coverage,
        weights,
        rules,
        min_starts=min_starts,
        sightings=identified.sightings,
        answers=answers,
    )
    return Rated(identified, indexed.indices, coverage, weights, ratings)
