"""Runs a suite over a profile: a table with a `file_id` and one row per file."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Great Expectations keeps its context in a global.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Audit:
    expectations: int
    failures: dict[int, str]
    """Why each failing file failed, by its file_id."""


def audit_files(profile: "pd.DataFrame", expectations: Sequence[Any]) -> Audit:
    """Validate a profile against expectations that judge each row.

    An expectation's `description` is what the user reads when a file fails it: the cause and the cure.
    It may name the file's figures, as in "{winner_share:.0%}".
    """
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    profile = profile.reset_index(drop=True)
    with _ONE_AT_A_TIME:
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        table = context.data_sources.add_pandas("landing").add_dataframe_asset("profile")
        batch = table.add_batch_definition_whole_dataframe("files").get_batch({"dataframe": profile})
        suite = gx.ExpectationSuite(name="profile", expectations=list(expectations))
        outcome = batch.validate(suite, result_format={"result_format": "COMPLETE"})

    reasons: dict[int, list[str]] = defaultdict(list)
    for result in outcome.results:
        if result.success:
            continue
        # An expectation that names no rows, or could not be evaluated, vouches for none of them.
        for index in result.result.get("unexpected_index_list") or profile.index:
            figures = profile.loc[[index]].to_dict("records")[0]
            reasons[int(figures["file_id"])].append(result.expectation_config.description.format(**figures))
    return Audit(len(outcome.results), {file_id: " ".join(texts) for file_id, texts in reasons.items()})
