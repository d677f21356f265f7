import dataclasses

import numpy as np
import pytest
from walkers import GAIT, by_hand, filmed, hiding, jittered, true_measures

from benchmarks.gait_accuracy import stride_errors
from benchmarks.gait_repeatability import read_walks
from velox_assets.demo.walks_gait import draw_gait
from velox_assets.readers.keypoints import read_keypoints
from velox_ml.gait.measures import measure
from velox_ml.gait.names import MEASURES, NOTES
from velox_ml.gait.repeatability import at_one_speed, repeatability
from velox_ml.gait.tracks import find_walk


def measured(points, times_s):
    return measure(find_walk(points, times_s)).values


def empty(points, times_s):
    return {name for name, value in measured(points, times_s).items() if np.isnan(value)}


@pytest.mark.parametrize("camera", ["fixed", "hand-held"])
@pytest.mark.parametrize("trace", [-2, 0, 2])
def test_every_measure_matches_the_simulated_walkers_true_gait(trace, camera):
    rng = np.random.default_rng(trace + 2)
    gait = draw_gait(trace, rng)
    points, times_s = filmed(seconds=6, gait=gait)
    found = measured(jittered(by_hand(points, rng) if camera == "hand-held" else points, 1, rng), times_s)
    for name, truth in true_measures(gait).items():
        tolerance = 0.1 * truth if name.endswith("_deg") else 0.006 if name == "head_nod_body" else 0.02
        assert found[name] == pytest.approx(truth, abs=tolerance), name


def test_a_late_pair_of_legs_shows_as_uneven_steps():
    found = measured(*filmed(seconds=6, late={"LeftFront": 0.04, "LeftHind": 0.04}))
    assert found["step_symmetry"] == pytest.approx(0.46 / 0.54, abs=0.01)
    assert found["stance_symmetry"] > 0.99


def test_a_side_that_stands_for_less_time_shows_in_the_stance():
    points, times_s = filmed(seconds=6)
    sore = dataclasses.replace(GAIT, duty_factor=0.55, sweep=GAIT.sweep * 0.55 / GAIT.duty_factor)
    left = [name.startswith("Left") for name in points.names]
    points.xy[:, left] = filmed(seconds=6, gait=sore)[0].xy[:, left]
    assert measured(points, times_s)["stance_symmetry"] == pytest.approx(0.55 / 0.62, abs=0.02)


def test_a_mirrored_walk_measures_the_same_whether_or_not_its_legs_are_renamed():
    points, times_s = filmed(late={"LeftFront": 0.03})
    mirrored = dataclasses.replace(points, xy=points.xy * (-1, 1))
    assert measured(mirrored, times_s) == pytest.approx(measured(points, times_s), rel=0.01)


def test_what_a_clip_cannot_support_is_empty():
    points, times_s = filmed()
    assert empty(points, times_s) == set()
    assert empty(points, None) == {"stride_s", "speed_body_s"}
    assert empty(*filmed(seconds=2)) == {"step_symmetry", "stance_symmetry"}
    assert empty(*filmed(seconds=1.4)) >= {"stride_s", "speed_body_s"}
    assert empty(hiding(points, "Poll"), times_s) == {"head_nod_body"}
    assert empty(hiding(points, "Hock"), times_s) == {"hock_range_deg", "hind_fetlock_range_deg"}


def test_with_the_hooves_in_long_grass_the_fetlocks_give_the_stride_and_no_footfalls():
    points, times_s = filmed()
    found = measured(hiding(points, "Hoof"), times_s)
    assert found["stride_s"] == pytest.approx(GAIT.stride_s, rel=0.01)
    assert found["stride_length_body"] == pytest.approx(true_measures(GAIT)["stride_length_body"], rel=0.1)
    assert np.isnan([found[name] for name in ("duty_factor", "overtrack_body", "fore_fetlock_range_deg")]).all()


def test_a_knee_that_is_never_seen_bent_has_no_range():
    points, times_s = filmed()
    for side in ("Left", "Right"):
        in_the_air = points.xy[:, points.names.index(f"{side}FrontHoof"), 1] < 899
        points.likelihood[in_the_air, points.names.index(f"{side}Knee")] = 0
    assert empty(points, times_s) == {"knee_range_deg", "fore_fetlock_range_deg"}


def test_the_vector_is_in_the_order_of_the_names():
    vector = measure(find_walk(*filmed())).vector()
    assert vector.dtype == np.float32
    assert vector[MEASURES.index("duty_factor")] == pytest.approx(GAIT.duty_factor, abs=0.01)


def test_repeatability_matches_shrout_and_fleiss():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
    assert repeatability(ratings.ravel(), np.repeat(range(6), 4)).icc == pytest.approx(0.17, abs=0.005)


def test_allowing_for_speed_leaves_what_is_the_horses_own():
    rng = np.random.default_rng(0)
    horses, speeds = np.repeat(range(50), 3), rng.normal(size=150)
    values = rng.normal(size=50)[horses] + 2 * speeds
    assert repeatability(values, horses).icc < 0.4
    assert repeatability(at_one_speed(values, speeds, horses), horses).icc == pytest.approx(1)


def test_stride_time_is_within_3_percent_of_a_periodogram_on_every_horse10_track(shared):
    tracks = sorted((shared / "tracks" / "horse10").iterdir())
    assert len(tracks) > 20
    for track in tracks:
        errors = stride_errors(read_keypoints(track.read_bytes()), np.random.default_rng(1))
        assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=0.03), track.name


def test_the_repeatability_shown_is_that_of_the_auburn_horses(shared):
    walks, _, horses = read_walks(shared / "tracks" / "auburn", fps=15)
    table = dict(zip(MEASURES, np.array([measure(walk).vector() for walk in walks], float).T, strict=True))
    for name, note in NOTES.items():
        found = repeatability(table[name], horses)
        assert found.icc == pytest.approx(note.repeatability, abs=0.015), name
        assert found.within_sd == pytest.approx(note.within_sd, rel=0.04), name
        if note.at_one_speed is not None:
            steady = repeatability(at_one_speed(table[name], table["speed_body_s"], horses), horses)
            assert steady.icc == pytest.approx(note.at_one_speed, abs=0.015), name
