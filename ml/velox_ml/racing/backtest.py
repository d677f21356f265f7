"""Walking forward: each race is predicted by models fitted on earlier days only."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from velox_ml.racing.fields import Fields, starts_of
from velox_ml.racing.models import FEWEST_RACES, fit_models
from velox_ml.racing.rules import RacingRules


def refits(fields: Fields, first: int, rules: RacingRules) -> list[int]:
    """The rows before which models are fitted: `first`, and then each day by which enough has been added."""
    days = starts_of(fields.day)
    cuts, due = [], 0.0
    for row, races in zip(days, np.searchsorted(fields.races.starts, days), strict=True):
        if row >= first and races >= due:
            cuts.append(int(row))
            due = races + max(rules.refit_growth * min(races, rules.training_races), FEWEST_RACES)
    return cuts


def walk_forward(
    fields: Fields,
    first_day: int,
    names: Sequence[str],
    rules: RacingRules,
    watch: Callable[[list[Any]], Iterable[Any]] = iter,
) -> tuple[Fields, dict[str, np.ndarray]]:
    """The races from `first_day` on, and each model's chances for them. `watch` may wrap the fits in a progress bar."""
    first = int(np.searchsorted(fields.day, first_day))
    cuts = refits(fields, first, rules)
    chances: dict[str, list[np.ndarray]] = {name: [np.empty(0)] for name in names}
    for start, end in watch(list(zip(cuts, [*cuts[1:], len(fields)], strict=False))):
        coming = fields.where(slice(start, end))
        models = fit_models(fields.where(slice(start)), names, rules.training_races, twins=not coming.priced.all())
        for name in names:
            chances[name].append(models.chances(name, coming))
    return fields.where(slice(first, None)), {name: np.concatenate(parts) for name, parts in chances.items()}
