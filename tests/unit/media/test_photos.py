import datetime as dt

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from velox_assets.demo.photos import write_photo
from velox_assets.readers import pictures
from velox_assets.readers.pictures import probe_picture, read_photo
from velox_ml.detection.retakes import Retake
from velox_ml.photo.extraction import crop_to_horse
from velox_ml.photo.judging import judge_outline
from velox_ml.video.unreadable import UnreadableMedia


@pytest.fixture
def photo(tmp_path):
    write_photo(tmp_path / "horse.png", 0.0, 0, 3)
    return read_photo(tmp_path / "horse.png")


def block_horse(length=220, legs=110, fore_spread=0):
    """Facing right, with a back 200 pixels high."""
    outline = np.zeros((330, 480), np.uint8)
    chest = 60 + length
    cv2.rectangle(outline, (60, 110), (chest, 309 - legs), (1,), cv2.FILLED)
    for top, hoof in ((72, 72), (chest - 20, chest - 20), (chest - 20, chest - 20 + fore_spread)):
        cv2.line(outline, (top, 180), (hoof, 301), (1,), 16)
    cv2.polylines(outline, [np.array([(chest - 5, 130), (chest + 60, 50), (chest + 105, 90)])], False, (1,), 36)
    return outline > 0


@pytest.mark.parametrize(("length", "legs"), [(200, 100), (240, 116)])
def test_proportions_are_those_that_were_drawn(length, legs):
    proportions = judge_outline(block_horse(length, legs)).proportions
    drawn = {"body_length": length, "leg_length": legs, "flank_depth": 200 - legs, "croup_height": 200}
    assert {name: proportions[name] * 200 for name in drawn} == pytest.approx(drawn, rel=0.04)


def test_crop_and_proportions_do_not_depend_on_direction_size_or_place(photo):
    def moved(image):
        return np.pad(
            np.repeat(np.repeat(image[:, ::-1], 3, 0), 3, 1), [(90, 10), (0, 200), (0, 0)][: image.ndim], "edge"
        )

    horse, other = judge_outline(photo.cut_out), judge_outline(moved(photo.cut_out))
    assert horse.faces_left != other.faces_left
    assert other.proportions == pytest.approx(horse.proportions, abs=0.03)
    crop = crop_to_horse(photo.image, horse).astype(int)
    assert crop.shape == (400, 500, 3)
    assert np.abs(crop - crop_to_horse(moved(photo.image), other)).mean() < 2
    assert np.nonzero(crop[:100, :, 0] < 170)[1].mean() > 300


@pytest.mark.parametrize(
    ("outline", "reason"),
    [
        (block_horse(length=110), "Not side-on"),
        (block_horse(fore_spread=120), "Not standing"),
        (block_horse()[:280], "Cut off"),
        (block_horse()[:, :350], "Cut off"),
        (block_horse()[::4, ::4].copy(), "Too small"),
        (np.pad(np.ones((200, 300), bool), 9), "Not side-on"),
    ],
)
def test_an_unfit_outline_says_why(outline, reason):
    with pytest.raises(Retake, match=reason):
        judge_outline(outline)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_picture_is_turned_as_its_tag_says(photo, tmp_path, suffix):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photo.image)).save(tmp_path / f"turned{suffix}", exif=tags)
    assert np.abs(read_photo(tmp_path / f"turned{suffix}").image.astype(int) - photo.image).mean() < 3


def test_sixteen_bit_and_print_colours_are_read_as_they_look(photo, tmp_path):
    cv2.imwrite(tmp_path / "deep.png", photo.image[..., 1].astype(np.uint16) * 257)
    Image.fromarray(photo.image).convert("CMYK").save(tmp_path / "print.jpg")
    assert np.abs(read_photo(tmp_path / "deep.png").image.astype(int) - photo.image[..., 1:2]).max() <= 1
    assert np.abs(read_photo(tmp_path / "print.jpg").image.astype(int) - photo.image).mean() < 3


def test_a_phones_heic_is_upright_and_of_working_size(shared):
    assert read_photo(shared / "phone" / "arrow.heic").image.shape == (2000, 1500, 3)


def test_a_picture_that_is_cut_off_or_past_the_limit_is_refused(photo, tmp_path, monkeypatch):
    Image.fromarray(photo.image).save(whole := tmp_path / "whole.jpg")
    (tmp_path / "half.jpg").write_bytes(whole.read_bytes()[:2500])
    with pytest.raises(UnreadableMedia, match="cut off"):
        probe_picture(tmp_path / "half.jpg")
    monkeypatch.setattr(pictures, "MAX_PICTURE_PIXELS", 10_000)
    with pytest.raises(UnreadableMedia, match="megapixels"):
        probe_picture(whole)


@pytest.mark.parametrize("name", ["arrow.heic", "Landscape_6.jpg"])
@pytest.mark.parametrize("read", [probe_picture, read_photo])
def test_a_half_copied_phone_picture_is_refused(shared, tmp_path, name, read):
    whole = (shared / "phone" / name).read_bytes()
    (tmp_path / name).write_bytes(whole + b"what some phones append")
    read(tmp_path / name)
    (tmp_path / name).write_bytes(whole[: len(whole) * 9 // 10])
    with pytest.raises(UnreadableMedia, match="cut off"):
        read(tmp_path / name)


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
def test_a_tag_of_the_wrong_type_spoils_neither_the_turn_nor_the_date(photo, tmp_path, suffix):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Make] = 6, "Phone"
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:09:07 10:00:00"
    # The maker's name becomes the resolution, which should be a fraction.
    spoilt = tags.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    Image.fromarray(np.rot90(photo.image)).save(path := tmp_path / f"edited{suffix}", exif=spoilt)
    assert probe_picture(path).taken == dt.date(2024, 9, 7)
    assert np.abs(read_photo(path).image.astype(int) - photo.image).mean() < 3


def test_a_picture_that_has_gone_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_photo(tmp_path / "gone.jpg")
