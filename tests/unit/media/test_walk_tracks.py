import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from walkers import GAIT, filmed, hiding, jittered, posed

from velox_assets.readers.keypoints import read_keypoints
from velox_ml.gait.images import angular_field, recurrence_plot
from velox_ml.gait.tracks import TYPICAL_STRIDE_S, clean_walk, find_walk
from velox_ml.pose.keypoints import Keypoints
from velox_ml.pose.skeleton import HOOVES, POINTS, columns_of_points, mirrored_columns
from velox_ml.pose.tracking import Tracking
from velox_ml.video.features import UnusableWalk


def one_stride(keypoints, times_s):
    walk = clean_walk(keypoints, times_s)
    return walk.poses_at(walk.stride_start_s + np.linspace(0, walk.stride_s, 48))


@pytest.mark.parametrize("stride_s", [0.95, 1.2, 1.6])
def test_stride_time_is_recovered(stride_s):
    walk = clean_walk(*filmed(gait=dataclasses.replace(GAIT, stride_s=stride_s)))
    assert walk.stride_s == pytest.approx(stride_s, rel=0.01)


def test_hoof_swing_is_measured_in_withers_heights():
    swing = np.ptp(one_stride(*filmed())[:, HOOVES, 0], axis=0)
    assert swing == pytest.approx([GAIT.sweep] * 4, abs=0.05)


def test_size_and_frame_rate_make_no_difference():
    assert one_stride(*filmed(15, height_px=50)) == pytest.approx(one_stride(*filmed(60, height_px=900)), abs=0.02)


def test_a_mirrored_walk_is_the_same_walk():
    points, times_s = filmed()
    mirrored = dataclasses.replace(points, xy=points.xy[:, mirrored_columns(points.names)] * (-1, 1) + (3000, 0))
    assert one_stride(mirrored, times_s) == pytest.approx(one_stride(points, times_s), abs=1e-6)


def test_unsure_points_gaps_and_swapped_legs_are_mended():
    points, times_s = filmed()
    xy, likelihood = points.xy.copy(), points.likelihood.copy()
    left, right = points.names.index("LeftFrontHoof"), points.names.index("RightFrontHoof")
    xy[30:38, [left, right]] = xy[30:38, [right, left]]
    xy[60:80, left], likelihood[60:80, left] = 0, 0.1
    xy[10, right] += 150
    damaged = Keypoints(points.names, points.frames, xy, likelihood)
    assert clean_walk(damaged, times_s).poses_at(times_s) == pytest.approx(
        clean_walk(points, times_s).poses_at(times_s), abs=0.03
    )


def test_with_no_frame_rate_the_stride_takes_the_usual_time():
    for fps in (15, 60):
        assert clean_walk(filmed(fps)[0], None).stride_s == pytest.approx(TYPICAL_STRIDE_S, rel=0.02)


def test_the_walk_is_found_after_a_long_stand():
    points, times_s = filmed(seconds=14)
    points.xy[:270] = points.xy[270]
    walk = clean_walk(points, times_s)
    assert walk.times_s[0] > 8.5
    assert walk.stride_s == pytest.approx(GAIT.stride_s, rel=0.02)


def test_legs_that_stay_swapped_for_a_stride_and_a_half_are_mended():
    points, times_s = filmed(seconds=6)
    swapped = dataclasses.replace(points, xy=points.xy.copy())
    swapped.xy[60:114] = points.xy[60:114][:, mirrored_columns(points.names)]
    assert one_stride(swapped, times_s) == pytest.approx(one_stride(points, times_s), abs=0.01)


def test_a_trackers_points_are_written_with_their_swapped_legs_traded_back():
    points, times_s = filmed(seconds=6)
    swapped = dataclasses.replace(points, xy=points.xy.copy())
    swapped.xy[60:80] = points.xy[60:80][:, mirrored_columns(points.names)]
    mended = Tracking(swapped, times_s, [slice(0, len(times_s))], (1.0, 1.0)).mended()
    # Where two legs cross, either name will do.
    assert np.abs(mended.xy - points.xy).mean() < 0.1 * np.abs(swapped.xy - points.xy).mean()


def test_a_hoof_stuck_at_the_edge_of_the_picture_is_not_believed():
    points, times_s = filmed(seconds=6)
    hoof = points.names.index("LeftFrontHoof")
    stuck = dataclasses.replace(points, xy=points.xy.copy())
    stuck.xy[140:, hoof] = points.xy[140, hoof]
    assert clean_walk(stuck, times_s).poses_at(times_s) == pytest.approx(
        clean_walk(points, times_s).poses_at(times_s), abs=0.08
    )


def test_phase_follows_a_horse_that_quickens():
    times_s = np.arange(300) / 30
    phase = times_s / 1.3 + 0.008 * times_s**2
    walk = clean_walk(posed(phase), times_s)
    assert walk.strides > 8
    assert np.ptp(walk.phase_at(walk.times_s) - phase[walk.rows]) < 0.02


def test_of_a_long_film_the_walk_is_taken_and_not_the_longer_stand_that_faces_the_other_way():
    points = posed(np.concatenate([np.full(3000, 0.2), np.arange(150) / 36, np.full(600, 150 / 36)]))
    points.xy[:3000, :, 0] = 2000 - points.xy[:3000, :, 0]
    walk = clean_walk(jittered(points, 1, np.random.default_rng(0)), points.frames / 30)
    assert walk.rows[[0, -1]] == pytest.approx([3000, 3150], abs=12)
    assert walk.stride_s == pytest.approx(1.2, rel=0.02)


def test_two_shots_are_not_joined_across_a_cut():
    points = posed(np.concatenate([np.arange(130) / 36, 0.3 + np.arange(80) / 45]))
    walk = clean_walk(points, points.frames / 30)
    assert walk.rows[-1] < 131
    assert walk.stride_s == pytest.approx(1.2, rel=0.01)


TROT = filmed(
    gait=dataclasses.replace(GAIT, stride_s=0.75, duty_factor=0.42), late={"LeftFront": 0.25, "RightFront": 0.25}
)


def test_a_trot_is_known_for_one():
    trot = find_walk(*TROT)
    assert trot.is_trot
    assert trot.stride_s == pytest.approx(0.75, rel=0.01)
    assert not find_walk(*filmed()).is_trot


@pytest.mark.parametrize(
    ("walk", "reason"),
    [
        (filmed(seconds=0.9), "less than one stride"),
        (filmed(gait=dataclasses.replace(GAIT, sweep=0.0, lift=0.0)), "stride"),
        (filmed(gait=dataclasses.replace(GAIT, stride_s=2.6), seconds=8), "2.6 s is not a walk"),
        (TROT, "trotting"),
        (filmed(late={"LeftFront": 0.25, "RightFront": 0.25}), "four beats"),
        ((hiding(filmed()[0], "LeftHindHoof"), filmed()[1]), "far hind hoof could not be followed"),
        ((hiding(filmed()[0], "Hind"), filmed()[1]), "hooves could not be followed"),
    ],
)
def test_what_is_not_a_walk_says_why(walk, reason):
    with pytest.raises(UnusableWalk, match=reason):
        clean_walk(*walk)


@given(st.integers(0, 10_000), st.floats(0.05, 0.5), st.floats(0, 0.9), st.integers(1, 120), st.booleans())
def test_hooves_that_jump_about_at_random_are_never_a_walk(seed, spread, unsure, frames, timed):
    points, times_s = filmed(15, (frames + 0.5) / 15, gait=dataclasses.replace(GAIT, sweep=0.0))
    rng = np.random.default_rng(seed)
    points.xy[:, 4:] += rng.normal(0, 200 * spread, points.xy[:, 4:].shape) * (1, 0.1)
    points.likelihood[rng.random(points.likelihood.shape) < unsure] = 0
    with pytest.raises(UnusableWalk):
        find_walk(points, times_s if timed else None)


def test_the_recurrence_plot_repeats_one_stride_from_its_diagonal():
    plot = recurrence_plot(clean_walk(*filmed())) > 0
    stride_px = round(GAIT.stride_s / 2.4 * len(plot))
    assert np.diagonal(plot, stride_px).mean() > 0.9
    assert not np.diagonal(plot, stride_px // 2).any()


def test_a_longer_stride_gives_a_stronger_angular_field():
    short, long = (clean_walk(*filmed(gait=dataclasses.replace(GAIT, sweep=sweep))) for sweep in (0.4, 0.7))
    assert angular_field(long).std() > 1.3 * angular_field(short).std()


@pytest.mark.parametrize(
    ("name", "facing_right", "point"),
    [
        ("RightFrontHoof", True, "near_fore_hoof"),
        ("RightFrontHoof", False, "far_fore_hoof"),
        ("Offhindfoot", False, "far_hind_hoof"),
        ("LF_carpi", True, "far_fore_knee"),
        ("RH_hoof_tip", True, "near_hind_hoof"),
        ("leftHfetlock", False, "near_hind_fetlock"),
        ("back_left_paw", True, "far_hind_hoof"),
        ("Wither", True, "withers"),
        ("handlerRknee", True, None),
    ],
)
def test_skeletons_share_one_set_of_names(name, facing_right, point):
    columns = columns_of_points((name,), facing_right)
    assert [POINTS[index] for index, column in enumerate(columns) if column == 0] == ([point] if point else [])


@pytest.mark.parametrize(("horse", "frames"), [("Sample20", 33.9), ("Sample13", 34.6), ("Sample2", 71.1)])
def test_real_stride_times_match_a_periodogram_of_paired_hooves(shared, horse, frames):
    points = read_keypoints((shared / "tracks" / "horse10" / f"{horse}.csv").read_bytes())
    fps = 60 if frames > 50 else 30
    assert clean_walk(points, points.frames / fps).stride_s * fps == pytest.approx(frames, rel=0.01)


def test_real_tracks_give_images_with_a_pattern_or_a_reason(shared):
    files = [*(shared / "tracks" / "auburn").iterdir(), *(shared / "tracks" / "horse10").iterdir()]
    usable = 0
    for file in files:
        try:
            walk = clean_walk(read_keypoints(file.read_bytes()), None)
        except UnusableWalk:
            continue
        usable += 1
        assert 0.05 < (recurrence_plot(walk) > 0).mean() < 0.3, file
        assert angular_field(walk).std() > 20, file
    assert usable > 0.85 * len(files)
