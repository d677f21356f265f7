"""What a media file's name and folders say: its hip, and the take that it belongs to."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

from velox_assets.readers.cells import normalise_hip

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".wmv", ".3gp")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".hif", ".webp")
DICOM_SUFFIXES = (".dcm", ".dicom")

_CURE = 'Give it one with `velox assign`, name it or its folder like "Hip 12", or list it in a --manifest.'
_HIP = r"(\d{1,5}(?:[a-z](?![a-z]))?)(?!\d)"
_LABELLED = re.compile(rf"(?<![a-z])(?:hip|lot)[\W_]*(?:no[\W_]*)?{_HIP}(?: *(?:-|&|\+|,|and|to) *(\d+))?")
_TAKE_WORDS = re.compile(r"\(\d+\)|(?<![a-z])(?:take[\W_]*\d+|(?:walk|photo|scan)\d(?!\d))")
# Cameras number their files too (IMG_1234, 00012), so a number counts only where it leads the name.
_BARE = re.compile(r"[\W_]*(?:walk[\W_]+)?(\d{1,4}[a-z]?)(?:[\W_]\D*)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
# A number can lead a name without being a hip: an unnamed yearling is "2023 Tapit colt", a day "9 Sept".
_NOT_A_HIP = re.compile(
    r"[\W_]*(?:20[0-3]\d[\W_]+(?!walk[\W_]*$)[^\W_]|\d[\W_]*(?:yo|yr|year)s?(?![a-z])"
    r"|\d\d?[\W_]+(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?![a-z]))"
)
_DEEPLABCUT_TAIL = re.compile(r"(?:DLC|DeepCut)_.*shuffle\d.*$")
_LONGEST_RANGE = 500


class UnknownHip(ValueError):
    """The name holds no hip, or more than one."""


def folded(name: str) -> str:
    """A name as it is compared. macOS stores accents apart from their letters, and spreadsheets do not."""
    return unicodedata.normalize("NFC", name).casefold()


def take_name(path: PurePath) -> str:
    """The stem that a video shares with its keypoint file, less what DeepLabCut adds to that."""
    return folded(_DEEPLABCUT_TAIL.sub("", path.stem))


def labelled_hips(name: str) -> set[str]:
    hips = set()
    for hip, following in _LABELLED.findall(name):
        hips.add(normalise_hip(hip))
        # "Hip 12-13" is two horses; "hip 12-2" and "hip 12-20240909" are one.
        if following and 0 < int(following) - int(re.sub(r"\D", "", hip)) <= _LONGEST_RANGE:
            hips.add(normalise_hip(following))
    return hips


def _bare_hips(name: str) -> set[str]:
    name = _TAKE_WORDS.sub("", name)
    match = _BARE.fullmatch(name)
    return {normalise_hip(match[1])} if match and not _NOT_A_HIP.match(name) else set()


def find_hip(path: PurePath, folders: Sequence[str]) -> str:
    """The one hip that a file is named for. `folders` lead to it from the one that the user named."""
    take, folders = take_name(path), [folder.casefold() for folder in folders]
    # A folder named for a range of hips says nothing of any one file in it.
    labelled = [hips for hips in map(labelled_hips, folders) if len(hips) == 1]
    hips = labelled_hips(take).union(*labelled)
    if not hips:
        # A whole sale is often kept in a folder named for its year.
        numbered = folders[1:] if folders and _YEAR.match(folders[0]) else folders
        hips = _bare_hips(take).union(*map(_bare_hips, numbered))
    if not hips:
        raise UnknownHip(f"Neither its name nor its folder's gives a hip. {_CURE}")
    if len(hips) > 1:
        raise UnknownHip(f"Its name and folders could mean hip {' or '.join(sorted(hips))}. {_CURE}")
    return hips.pop()
