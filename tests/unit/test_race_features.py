import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from racing_cases import FIRST_DAY, as_record, simulate

from velox_ml.racing.elo import elo_ratings
from velox_ml.racing.features import day_number, describe
from velox_ml.racing.lines import form_lines
from velox_ml.racing.runners import list_runners
from velox_ml.racing.workouts import WORKOUTS

RESULTS = simulate(days=12)
LAST_DAY = RESULTS["date"].max()


def test_a_card_gets_the_features_that_its_race_later_trains_with():
    trained = describe(list_runners(as_record(RESULTS)))
    trained = trained.where(trained.day == day_number(LAST_DAY))
    one_race = RESULTS[(RESULTS["date"] == LAST_DAY) & (RESULTS["race"] == "1")].sample(frac=1, random_state=0)
    card = as_record(one_race).drop_columns(["position", "outcome", "time_s", "running_positions", "odds"])
    record = pa.concat_tables([as_record(RESULTS[RESULTS["date"] < LAST_DAY]), card], promote_options="default")

    priced = describe(list_runners(record), since=LAST_DAY)

    assert np.isfinite(priced.values).mean() > 0.7
    np.testing.assert_array_equal(priced.values, trained.values[:8])


def test_coupled_runners_share_the_odds_of_their_entry():
    race = {"date": FIRST_DAY, "country": "USA", "course": "Ayr", "race": "1", "horse": list("ABCD")}
    runs = pd.DataFrame(
        race | {"number": ["1", "1A", "2", "3"], "odds": [1.6, 1.6, 3.2, 3.2], "position": [1, 2, 3, 4]}
    )
    assert list_runners(as_record(runs))["public"].to_pylist() == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(("in_results", "on_card"), [("turf", None), (None, "turf")])
def test_a_card_keeps_its_courses_form_if_only_one_side_names_the_surface(in_results, on_card):
    def features(surface):
        past, today = RESULTS[RESULTS["date"] < LAST_DAY], RESULTS[RESULTS["date"] == LAST_DAY]
        card = as_record(today.assign(surface=surface)).drop_columns(["position", "outcome", "time_s"])
        record = pa.concat_tables([as_record(past.assign(surface=in_results)), card], promote_options="default")
        return describe(list_runners(record), since=LAST_DAY).values

    np.testing.assert_array_equal(features(on_card), features(in_results))


def test_a_slow_track_does_not_lower_speed_figures():
    slowed = RESULTS.assign(time_s=RESULTS["time_s"] * np.where(RESULTS["date"] == LAST_DAY, 1.02, 1))
    usual, slow = (form_lines(list_runners(as_record(each)))["speed"].to_numpy()[-48:] for each in (RESULTS, slowed))
    assert np.abs(slow - usual).max() < 0.6  # of the 2 per cent by which the times grew


def test_the_bias_of_the_draw_is_found():
    lines = form_lines(list_runners(as_record(RESULTS)))
    assert lines["stall_bias"][0].as_py() == 0
    assert lines["stall_bias"][-1].as_py() < -0.05


def test_elo_moves_half_of_k_between_equals():
    match = pd.DataFrame({"country": "GB", "course": "Ayr", "race": "1", "horse": ["A", "B"], "position": [1, 2]})
    runners = list_runners(as_record(pd.concat(match.assign(date=FIRST_DAY + dt.timedelta(days=n)) for n in (0, 9))))
    points = elo_ratings(runners, "elo_horse")["elo_horse_32"]
    assert dict(zip(runners["horse"].to_pylist()[2:], points[2:], strict=True)) == {"A": 16, "B": -16}
    assert not points[:2].any()


def test_workouts_count_against_like_ones_and_only_before_the_day():
    runners = list_runners(as_record(RESULTS))
    first, second = runners["horse"].to_pylist()[-2:]
    works = [("Other", 9, 51.0, 800), ("Another", 9, 51.0, 800), ("Stayer", 9, 75.0, 1200)]
    works += [(first.upper(), 5, 48.0, 800), (second, 0, 46.0, 800)]
    rows = [
        {"horse": horse, "date": LAST_DAY - dt.timedelta(days=days), "time_s": time_s, "distance_m": distance_m}
        for horse, days, time_s, distance_m in works
    ]
    fields = describe(runners, pa.Table.from_pylist(rows, WORKOUTS), since=LAST_DAY)
    worked, too_late = fields.columns(["works", "work_last"])[-2:]
    assert worked == pytest.approx([1, 4.0])  # 48 s is 4% under the mean of 50
    assert too_late[0] == 0


def test_a_race_whose_result_lacks_starters_is_neither_learned_from_nor_scored():
    listed = RESULTS[(RESULTS["race"] != "1") | (RESULTS["position"] <= 3)].assign(field_size=8)
    fields = describe(list_runners(as_record(listed)), since=LAST_DAY)
    assert (len(fields.races), len(fields.where(fields.decided).races)) == (6, 5)
