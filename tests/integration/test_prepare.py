import huggingface_hub
import pytest
from PIL import Image

from velox_assets.cli.prepare import fetch_for_later
from velox_assets.demo.photos import write_photo
from velox_ml.video.backbone import WeightsUnavailable, hub_file


def test_once_prepared_a_photo_is_checked_with_no_network(velox, tmp_path):
    velox("prepare")
    write_photo(tmp_path / "cut_out.png", 0.0, 0, 1)
    Image.open(tmp_path / "cut_out.png").convert("RGB").save(tmp_path / "photo.jpg")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no_weights")}
    assert ",photo," in velox.process("check", tmp_path / "photo.jpg", "--format", "csv", env=offline).stdout


def test_offline_and_unprepared_the_cure_is_named(velox, tmp_path):
    Image.new("RGB", (400, 300), "white").save(tmp_path / "wall.jpg")
    bare = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    said = velox.process("check", tmp_path / "wall.jpg", status=1, env=bare).stderr
    assert "velox prepare" in said
    assert "Traceback" not in said


def test_a_download_that_breaks_off_stops_no_demo(monkeypatch, capsys):
    def breaks_off(*_):
        raise RuntimeError("peer closed connection")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", breaks_off)
    with pytest.raises(WeightsUnavailable):
        hub_file("timm/any", "model.safetensors")
    fetch_for_later()
    assert "velox prepare" in capsys.readouterr().err
