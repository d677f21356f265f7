"""The conditional logit against statsmodels', on the same races and features.

python benchmarks/race_logit_peer.py HONG_KONG_RESULTS
"""

import sys
import time
from pathlib import Path

import numpy as np
from statsmodels.discrete.conditional_models import ConditionalLogit

from velox_assets.readers.races import read_races
from velox_assets.readers.results import ResultsFile
from velox_ml.racing.features import describe
from velox_ml.racing.inputs import Design
from velox_ml.racing.likelihood import placings
from velox_ml.racing.logit import fit_logit
from velox_ml.racing.runners import list_runners

RACES, FEATURES = 400, 10


def timed(fit):
    started = time.perf_counter()
    return fit(), time.perf_counter() - started


def main():
    with read_races([ResultsFile(0, Path(sys.argv[1]))]) as read:
        runners = list_runners(read.results().read_all())
    fields = describe(runners, since=runners["date"][-1].as_py(), races_before=RACES + 50)
    # statsmodels counts a dead heat as a choice of two, which is another likelihood.
    fields = fields.where(fields.races.each(fields.races.highest(fields.won) == 1)).latest(RACES)
    matrix = Design.of(fields, with_odds=False).inputs(fields).matrix[:, ::24][:, :FEATURES].astype(float)

    fit_logit(matrix[:, :1], placings(fields, 1))  # so that neither side's time includes imports
    ours, our_s = timed(lambda: fit_logit(matrix, placings(fields, 1)))
    print(f"{len(fields.races)} races, {matrix.shape[1]} features. Velox: {our_s:.3f} s")
    for method in ("bfgs", "newton"):
        model = ConditionalLogit(fields.won, matrix, groups=fields.race_no)
        theirs, their_s = timed(lambda model=model, method=method: model.fit(method=method, maxiter=500).params)
        apart = np.abs(ours - theirs).max()
        print(f"statsmodels, {method}: {their_s:.1f} s, {their_s / our_s:.0f} times as long; at most {apart:.1e} apart")


if __name__ == "__main__":
    main()
