import datetime as dt

import numpy as np
import pandas as pd
import pytest

from velox_assets.demo.stud import SIZES, simulate

TODAY = dt.date(2026, 3, 15)


@pytest.mark.parametrize("signal", [0, 0.8])
def test_the_walk_carries_as_much_of_ability_as_the_signal_says(signal):
    lots = pd.concat(
        sale.lots[["trace", "page", "ability"]] for sale in simulate(SIZES["small"], signal, 1, TODAY).sales
    )
    assert lots["trace"].corr(lots["ability"]) == pytest.approx(signal, abs=0.07)
    assert lots["page"].corr(lots["ability"]) == pytest.approx(np.sqrt(0.3 * signal), abs=0.08)


def test_the_files_hold_no_hidden_value_and_no_race_of_the_future():
    stud = simulate(SIZES["small"], 0.8, 2, TODAY)
    columns = {name.lower() for table in (stud.results, stud.sales[0].catalogue()) for name in table}
    assert not columns & {"ability", "trace", "page", "form", "effort"}
    assert stud.results["date"].max().date() < TODAY
    assert not stud.results.duplicated(["date", "horse"]).any()
    assert not stud.sales[-1].lots["horse"].isin(stud.results["horse"]).any()
