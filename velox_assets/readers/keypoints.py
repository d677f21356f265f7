"""DeepLabCut's keypoint files, CSV or H5: its predictions, or points that a person placed."""

import csv
import io
import pickle
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.skeleton import missing_points
from velox_ml.video.container import MAX_FRAMES
from velox_ml.video.unreadable import UnreadableMedia, refusing_damage

KEYPOINT_SUFFIXES = (".csv", ".h5")
MAX_KEYPOINT_BYTES = 50_000_000
_BEFORE_THE_HEADER = '",;\t\r\n '
_CURE = "Use the CSV or H5 file that DeepLabCut wrote for the video."


class UnreadableKeypoints(UnreadableMedia):
    """The file is not a whole table of one horse's points."""


@dataclass(frozen=True)
class _Sheet:
    labels: list[str]
    """Per row, a frame number or the path of a labelled image."""
    columns: list[tuple[str, ...]]
    """Per column: scorer, in a project of several animals the individual, point and coordinate."""
    values: Floats


def _csv_sheet(content: bytes) -> _Sheet:
    text = content.decode("utf-8-sig", "replace")
    head = text.lstrip(_BEFORE_THE_HEADER)[:16]
    if not head.lower().startswith("scorer"):
        raise UnreadableKeypoints(f"It does not start with DeepLabCut's 'scorer' row. {_CURE}")
    separator = head[len("scorer") :].lstrip('"')[:1]
    if separator not in (",", ";", "\t"):
        raise UnreadableKeypoints(f"Its 'scorer' row names no columns. {_CURE}")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, row) for row in reader if any(row)]
    depth = next((i + 1 for i, (_, row) in enumerate(rows[:4]) if row[0].lower() == "coords"), 0)
    if depth < 3:
        raise UnreadableKeypoints(f"Its header has no 'bodyparts' and 'coords' rows. {_CURE}")
    coords = rows[depth - 1][1]
    first = next((i for i, cell in enumerate(coords) if i and cell), len(coords))
    values = np.empty((len(rows) - depth, len(coords) - first))
    for index, (line, row) in enumerate(rows):
        if len(row) != len(coords):
            raise UnreadableKeypoints(
                f"Row {line} has {len(row)} cells, not {len(coords)}, so the file is cut off or damaged. Copy it again."
            )
        if index >= depth:
            try:
                values[index - depth] = [float(c.replace(",", ".") or "nan") for c in row[first:]]
            except ValueError as error:
                raise UnreadableKeypoints(f"Row {line} holds text where a number belongs. {_CURE}") from error
    columns = list(zip(*(row[first:] for _, row in rows[:depth]), strict=True))
    return _Sheet(["/".join(row[:first]) for _, row in rows[depth:]], columns, values)


class _PlainUnpickler(pickle.Unpickler):
    """pandas pickles an H5 table's column names, and its own reader would run any code in them."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def _h5_text(labels: np.ndarray) -> np.ndarray:
    return np.char.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels.astype(str)


def _h5_axis(group: Any, axis: str) -> list[tuple[str, ...]]:
    """The index of a frame that pandas saved in its fixed format."""
    if axis in group:
        return [(label,) for label in _h5_text(group[axis][:])]
    levels = (
        _h5_text(group[f"{axis}_level{level}"][:])[group[f"{axis}_label{level}"][:]]
        for level in range(group.attrs[f"{axis}_nlevels"])
    )
    return list(zip(*levels, strict=True))


def _h5_sheet(content: bytes) -> _Sheet:
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        group = next(iter(file.values()))
        data = group["table" if "table" in group else "block0_values"]
        if data.nbytes > MAX_KEYPOINT_BYTES:
            raise UnreadableKeypoints(f"It unpacks to over {MAX_KEYPOINT_BYTES // 10**6} MB.")
        if "table" not in group:
            labels = ["/".join(parts) for parts in _h5_axis(group, "axis1")]
            return _Sheet(labels, _h5_axis(group, "block0_items"), data[:].astype(float))
        columns = _PlainUnpickler(io.BytesIO(data.attrs["values_block_0_kind"])).load()
        return _Sheet(list(_h5_text(data["index"])), columns, data["values_block_0"].astype(float))


def _frame_numbers(labels: list[str]) -> np.ndarray:
    matches = [re.search(r"(\d{1,9})(?:\.[A-Za-z]+)?$", label) for label in labels]
    return np.array([int(match[1]) if match else -1 for match in matches])


def _points(sheet: _Sheet) -> Keypoints:
    if not sheet.labels:
        raise UnreadableKeypoints(f"It has a header and no frames. {_CURE}")
    if len(sheet.labels) > MAX_FRAMES:
        raise UnreadableKeypoints(f"It has over {MAX_FRAMES:,} frames. Keep the side-on walk only.")
    place = {(str(c[-2]), str(c[-1]).lower()): i for i, c in enumerate(sheet.columns)}
    if len(place) < len(sheet.columns):
        raise UnreadableKeypoints("It tracks several animals. Keep the columns of the lot only.")
    names = tuple(name for name, coord in place if coord == "x" and (name, "y") in place)
    if missing := missing_points(names):
        raise UnreadableKeypoints(
            f"None of its points is named as the {', '.join(missing).replace('_', ' ')}. "
            "Name them like Withers, Hip, LeftFrontHoof and RightHindHoof."
        )
    xy = np.stack([sheet.values[:, [place[n, axis] for n in names]] for axis in "xy"], axis=-1)
    placed = np.isfinite(xy).all(axis=-1)
    likelihood = placed.astype(float)
    if all((name, "likelihood") in place for name in names):
        likelihood *= np.nan_to_num(sheet.values[:, [place[n, "likelihood"] for n in names]])
    xy[~placed] = np.nan
    return Keypoints(names, _frame_numbers(sheet.labels), xy, likelihood)


def _sheet(content: bytes) -> _Sheet:
    if not content:
        raise UnreadableKeypoints("It is empty. Copy it again.")
    if len(content) > MAX_KEYPOINT_BYTES:
        raise UnreadableKeypoints(f"It is over {MAX_KEYPOINT_BYTES // 10**6} MB. {_CURE}")
    # HDF5 raises a dozen unrelated kinds for a damaged file.
    with refusing_damage(UnreadableKeypoints(f"It is cut off or not a keypoint table. {_CURE}"), Exception):
        return _h5_sheet(content) if content.startswith(b"\x89HDF") else _csv_sheet(content)


def read_keypoints(content: bytes) -> Keypoints:
    """The keypoints of one video, in frame order."""
    points = _points(_sheet(content))
    frames, order = np.unique(points.frames, return_index=True)
    if len(frames) < len(points.frames) or frames[0] < 0:
        raise UnreadableKeypoints(f"Its rows are not the numbered frames of one video. {_CURE}")
    return Keypoints(points.names, frames, points.xy[order], points.likelihood[order])


def read_keypoint_file(path: Path) -> Keypoints:
    """A file past the limit is refused without being read whole."""
    with path.open("rb") as stream:
        return read_keypoints(stream.read(MAX_KEYPOINT_BYTES + 1))


def read_labelled_images(content: bytes) -> tuple[list[str], Keypoints]:
    """A project's `CollectedData` file: the name of each row's image, and its points."""
    sheet = _sheet(content)
    return [re.split(r"[/\\]", label)[-1] for label in sheet.labels], _points(sheet)
