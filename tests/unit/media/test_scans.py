import datetime as dt

import cv2
import numpy as np
import pydicom
import pytest
from pydicom.uid import DeflatedExplicitVRLittleEndian, RLELossless

from velox_assets.demo.scans import FPS, draw_scan, write_scan
from velox_assets.readers.dicom import probe_dicom, read_dicom
from velox_assets.readers.media import guess_medium, read_scan
from velox_ml.cardio.cine import Cine, frames_to_read
from velox_ml.cardio.judging import find_beating_heart
from velox_ml.detection.retakes import Retake
from velox_ml.video.unreadable import UnreadableMedia


def cine(greys, fps=FPS):
    return Cine([np.dstack([grey] * 3) for grey in greys], np.arange(len(greys)) / fps)


def enlarged(seed):
    greys, rate_bpm = draw_scan(1.0, seed, seed)
    return np.array([cv2.resize(grey, (320, 240)) for grey in greys]), rate_bpm


@pytest.mark.parametrize("speed", [0.7, 1, 2, 3.3])
def test_heart_rate_is_found_from_rest_to_gallop(speed):
    for seed in range(3):
        greys, rate_bpm = draw_scan(0.0, seed, seed)
        assert 60 / find_beating_heart(cine(greys, FPS * speed)).beat_s == pytest.approx(rate_bpm * speed, rel=0.05)


@pytest.mark.parametrize(("name", "on_screen"), [("takotsubo_a4c", 75), ("takotsubo_psax-1", 79), ("normal_a4c", 62)])
def test_real_heart_rates_agree_with_the_screen(shared, name, on_screen):
    [path] = shared.glob(f"cardio/*{name}.mp4")
    scan = read_scan(path, path.name, None)
    uneven = np.flatnonzero(np.arange(len(scan.images)) % 7 != 3)
    mirrored_with_gaps = Cine([scan.images[i][:, ::-1].copy() for i in uneven], scan.times_s[uneven])
    assert guess_medium(path) == "cardio"
    for version in (scan, mirrored_with_gaps):
        assert 60 / find_beating_heart(version).beat_s == pytest.approx(on_screen, rel=0.1)


@pytest.mark.parametrize(("place", "ink"), [((200, 20), 255), ((115, 100), 255), ((110, 215), 255), ((110, 215), 0)])
def test_what_is_written_on_the_screen_leaves_no_trace(place, ink):
    def sector(name):
        greys = [cv2.putText(grey.copy(), name, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (ink,), 2) for grey in plain]
        return find_beating_heart(cine(greys)).sector.astype(int)

    plain = cv2.convertScaleAbs(enlarged(0)[0].reshape(-1, 320), alpha=1.7).reshape(-1, 240, 320)
    one, other = sector("HIP 1234"), sector("HIP 4321")
    shown_in_both = (one.max(axis=0) > 0) & (other.max(axis=0) > 0)
    assert np.array_equal(one[:, shown_in_both], other[:, shown_in_both])
    assert shown_in_both.mean() > 0.35


def test_a_page_of_details_before_the_scan_is_left_out():
    greys, rate_bpm = enlarged(1)
    page = cv2.putText(np.full_like(greys[0], 200), "OWNER", (90, 140), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0,), 4)
    heart = find_beating_heart(cine([*[page] * 40, *greys]))
    assert len(heart.sector) == len(greys)
    assert 60 / heart.beat_s == pytest.approx(rate_bpm, rel=0.05)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda greys, _: greys[:6], "Too short"),
        (lambda greys, _: greys[[0] * 30], "frozen"),
        (lambda greys, _: greys // 4, "Too dark"),
        (
            lambda greys, rng: greys[0] // 2 + rng.integers(0, 40, greys.shape, np.uint8) * (greys[0] > 0),
            "No heartbeat",
        ),
        (lambda greys, _: greys // 2 + 100, "No scan"),
    ],
)
def test_a_spoilt_scan_is_to_be_taken_again(spoil, reason):
    with pytest.raises(Retake, match=reason):
        find_beating_heart(cine(spoil(draw_scan(0.0, 0, 0)[0], np.random.default_rng(0))))


def test_a_lung_has_no_heartbeat(shared):
    path = shared / "cardio" / "litfl_not-cardiac_lung.mp4"
    with pytest.raises(Retake, match="No heartbeat"):
        find_beating_heart(read_scan(path, path.name, None))


def test_a_real_dicom_of_less_than_a_beat_is_read_and_gives_no_rate(shared):
    scan = read_dicom(shared / "cardio" / "US-MONO2-8-8x-execho.dcm")
    assert len(scan.images) == 8
    with pytest.raises(Retake, match="Too short"):
        find_beating_heart(scan)


def test_no_more_of_a_long_recording_is_read():
    assert len(frames_to_read(np.arange(36_000) / 60)) == len(frames_to_read(np.arange(1800) / 60)) < 400


def as_palette(scan, pixels):
    scan.set_pixel_data(255 - pixels, "PALETTE COLOR", 8)
    for colour in ("Red", "Green", "Blue"):
        scan.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        scan.add_new(f"{colour}PaletteColorLookupTableData", "OW", (np.arange(256)[::-1] * 257).astype("<u2").tobytes())


def with_a_vector_of_times(scan, pixels):
    del scan.FrameTime
    scan.FrameTimeVector = [0] + [1000 / FPS] * (len(pixels) - 1)


@pytest.mark.parametrize(
    "store",
    [
        lambda scan, pixels: scan.set_pixel_data(255 - pixels, "MONOCHROME1", 8),
        lambda scan, pixels: scan.set_pixel_data(pixels.astype(np.uint16) * 16, "MONOCHROME2", 12),
        lambda scan, pixels: scan.set_pixel_data(np.stack([pixels] * 3, axis=-1), "RGB", 8),
        lambda scan, _: scan.compress(RLELossless),
        lambda scan, _: setattr(scan.file_meta, "TransferSyntaxUID", DeflatedExplicitVRLittleEndian),
        lambda scan, _: setattr(scan, "PixelAspectRatio", [0, 0]),
        as_palette,
        with_a_vector_of_times,
    ],
)
def test_dicom_gives_the_same_frames_however_it_is_stored(tmp_path, store):
    write_scan(path := tmp_path / "scan.dcm", 0.0, 0, 0)
    scan, pixels = pydicom.dcmread(path), draw_scan(0.0, 0, 0)[0]
    store(scan, pixels)
    scan.save_as(path)
    read = read_dicom(path)
    assert np.abs(np.array(read.images, int) - pixels[..., None]).max() <= 1
    assert read.times_s == pytest.approx(np.arange(len(pixels)) / FPS)


@pytest.mark.parametrize(
    ("tag", "value", "reason"),
    [("FrameTime", None, "--fps"), ("NumberOfFrames", 1, "still picture"), ("NumberOfFrames", 10**6, "is over")],
)
def test_dicom_that_cannot_be_used_says_why(tmp_path, tag, value, reason):
    write_scan(path := tmp_path / "scan.dcm", 0.0, 0, 0)
    scan = pydicom.dcmread(path)
    setattr(scan, tag, value)
    scan.save_as(path)
    with pytest.raises(UnreadableMedia, match=reason):
        probe_dicom(path)


def test_a_date_that_was_blanked_gives_way_to_the_studys(tmp_path):
    write_scan(path := tmp_path / "scan.dcm", 0.0, 0, 0)
    scan = pydicom.dcmread(path)
    scan.ContentDate, scan.StudyDate = "19000101", "20240907"
    scan.save_as(path)
    assert probe_dicom(path).taken == dt.date(2024, 9, 7)
