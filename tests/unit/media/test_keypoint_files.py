import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

from velox_assets.readers.keypoints import UnreadableKeypoints, read_keypoints, read_labelled_images

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

NAMES = ["Withers", "Hip", "LeftFrontHoof", "RightFrontHoof", "LeftHindHoof", "RightHindHoof"]


def table(names=NAMES, coords=("x", "y", "likelihood")):
    """Three frames, as DeepLabCut holds them in pandas."""
    columns = pd.MultiIndex.from_product([["net"], names, coords], names=["scorer", "bodyparts", "coords"])
    return pd.DataFrame(np.arange(3 * len(columns)).reshape(3, -1) / 100, columns=columns)


def assert_holds(points, frame):
    assert points.names == tuple(NAMES)
    assert points.frames.tolist() == [0, 1, 2]
    assert np.dstack([points.xy, points.likelihood]).reshape(3, -1) == pytest.approx(frame.to_numpy())


@pytest.mark.parametrize(
    "content",
    [
        table().to_csv().encode(),
        table().to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig") + b";;;\r\n",
        table().to_csv(sep="\t").encode(),
        table().to_csv(quoting=1).encode(),
        table().iloc[::-1].to_csv().encode(),
        b",,,\r\n\r\n" + table().to_csv().replace(",", ", ").encode(),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(content):
    assert_holds(read_keypoints(content), table())


@pytest.mark.parametrize("layout", ["table", "fixed"])
def test_both_of_pandas_h5_layouts_are_read(tmp_path, layout):
    table().to_hdf(tmp_path / "walk.h5", key="df_with_missing", format=layout)
    assert_holds(read_keypoints((tmp_path / "walk.h5").read_bytes()), table())


def test_what_velox_writes_pandas_reads(tmp_path):
    (tmp_path / "out.csv").write_text(read_keypoints(table().to_csv().encode()).to_csv("net"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv", header=[0, 1, 2], index_col=0), table())


def test_an_h5_whose_column_names_hold_objects_is_refused(tmp_path):
    table().to_hdf(tmp_path / "walk.h5", key="df_with_missing", format="table")
    with h5py.File(tmp_path / "walk.h5", "r+") as file:
        names = [(tmp_path, *column[1:]) for column in table().columns]
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(names, 0))
    with pytest.raises(UnreadableKeypoints, match="not a keypoint table"):
        read_keypoints((tmp_path / "walk.h5").read_bytes())


def test_labelled_images_keep_their_names_and_empty_points():
    labels = table(coords=("x", "y"))
    labels.index = pd.MultiIndex.from_product([["labeled-data"], ["ring"], ["img7.png", "img2.png", "img9.png"]])
    labels.iloc[1, :2] = np.nan
    names, points = read_labelled_images(labels.to_csv().encode())
    assert names == ["img7.png", "img2.png", "img9.png"]
    assert points.likelihood[:, 0].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "empty"),
        ("hip,sire\n1,Tapit\n", "'scorer' row"),
        (table().to_csv()[:-30], "Row 6 has .* cut off"),
        (table().to_csv().replace("0.21", "lost"), "Row 5 holds text"),
        (table().iloc[:0].to_csv(), "no frames"),
        (table(NAMES[1:]).to_csv(), "named as the withers"),
        (pd.concat([table(), table()]).to_csv(), "frames of one video"),
        (pd.concat([table(), table()], axis=1).to_csv(), "several animals"),
    ],
)
def test_a_bad_file_says_what_is_wrong(content, reason):
    with pytest.raises(UnreadableKeypoints, match=reason):
        read_keypoints(content.encode())


def test_a_real_h5_matches_its_csv(shared):
    stem = "20210315_annie_1615822725639"
    h5 = read_keypoints((shared / "tracks" / "other" / f"{stem}.h5").read_bytes())
    csv = read_keypoints((shared / "tracks" / "auburn" / f"{stem}.csv").read_bytes())
    assert h5.names == csv.names
    assert h5.xy == pytest.approx(csv.xy, abs=0.001)


def test_names_with_accents_and_commas_survive_an_h5_and_a_csv(tmp_path):
    labels = table([*NAMES, "Épaule, gauche"])
    labels.index = pd.MultiIndex.from_product([["labeled-data"], ["Éclair"], ["img0.png", "img1.png", "img2.png"]])
    labels.iloc[1, :2] = np.nan
    labels.to_hdf(tmp_path / "labels.h5", key="df_with_missing")
    points = read_keypoints((tmp_path / "labels.h5").read_bytes())
    assert read_keypoints(points.to_csv("net").encode()).names == (*NAMES, "Épaule, gauche")
    assert "\n1,,," in points.to_csv("net")


def test_an_h5_whose_column_names_are_cut_off_is_refused(tmp_path):
    table().to_hdf(tmp_path / "walk.h5", key="df_with_missing", format="table")
    with h5py.File(tmp_path / "walk.h5", "r+") as file:
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(b"(lp0\n")
    with pytest.raises(UnreadableKeypoints, match="not a keypoint table"):
        read_keypoints((tmp_path / "walk.h5").read_bytes())
