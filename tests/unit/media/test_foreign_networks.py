import pytest
import torch

from velox_ml.pose import foreign
from velox_ml.pose.model import PoseSettings
from velox_ml.pose.network import dlc
from velox_ml.pose.skeleton import POINTS, columns_of_points, mirrored_columns

ANY_SIZE = foreign.TrainedOn(100, 2, faces_left=False)


@pytest.fixture(scope="module")
def config():
    return foreign.superanimal_config()


def test_superanimals_points_map_to_a_horses(config):
    names = tuple(config["metadata"]["bodyparts"])
    mapped = {
        point: names[column] for point, column in zip(POINTS, columns_of_points(names), strict=True) if column >= 0
    }
    assert set(POINTS) - set(mapped) == {point for point in POINTS if "fetlock" in point}
    assert [mapped[point] for point in ("withers", "hip", "near_hind_hock", "far_fore_hoof")] == [
        "back_base",
        "back_end",
        "back_right_knee",
        "front_left_paw",
    ]
    assert names[mirrored_columns(names)[names.index("left_eye")]] == "right_eye"


def test_superanimals_architecture_is_adopted_with_untrained_weights(config, tmp_path, monkeypatch):
    network = dlc.PoseModel.build(foreign.superanimal_config()["model"])
    torch.save({"model": network.state_dict()}, tmp_path / "snapshot.pt")
    monkeypatch.setattr(foreign, "hub_file", lambda *_: tmp_path / "snapshot.pt")
    settings = foreign.superanimal().settings
    assert settings.crop_px == (256, 256)
    assert PoseSettings.from_json(settings.to_json()) == settings


def test_a_snapshot_that_holds_objects_is_refused(config, tmp_path):
    torch.save({"model": tmp_path}, tmp_path / "snapshot.pt")
    with pytest.raises(foreign.UnusableNetwork, match="damaged"):
        foreign.adopt_network(config, tmp_path / "snapshot.pt", ANY_SIZE)


def test_a_network_of_another_animal_names_what_it_lacks(config, tmp_path):
    mouse = config | {"metadata": {"bodyparts": ["snout", "tailbase"]}}
    with pytest.raises(foreign.UnusableNetwork, match="withers, near fore hoof"):
        foreign.adopt_network(mouse, tmp_path / "snapshot.pt", ANY_SIZE)


@pytest.mark.parametrize("step", [{"normalize_images": False}, {"resize": {"height": 256, "width": 256}}])
def test_a_network_that_expects_other_pictures_is_refused(config, tmp_path, step):
    other = config | {"data": {"inference": config["data"]["inference"] | step}}
    with pytest.raises(foreign.UnusableNetwork, match="expects its pictures"):
        foreign.adopt_network(other, tmp_path / "snapshot.pt", ANY_SIZE)
