"""The verdicts on real photos and on altered copies of them, and how well the proportions repeat.

PHOTOS holds the folders `standing` and `unfit`.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from velox_assets.readers.pictures import read_photo
from velox_ml.detection.retakes import Retake
from velox_ml.photo.extraction import crop_to_horse
from velox_ml.photo.features import PROPORTIONS
from velox_ml.photo.judging import Photo, StandingHorse, find_standing_horse
from velox_ml.video.colour import Image

Alteration = Callable[[Image, StandingHorse], Image]


def judged(image: Image) -> StandingHorse | str:
    try:
        return find_standing_horse(Photo(np.ascontiguousarray(image)))
    except Retake as retake:
        return str(retake).split(":")[0]


def tally(name: str, verdicts: list[StandingHorse | str]) -> None:
    counts = Counter(verdict if isinstance(verdict, str) else "ok" for verdict in verdicts)
    print(f"{name}, of {len(verdicts)}: {dict(counts.most_common())}", flush=True)


def retaken(image: Image, _: StandingHorse) -> Image:
    """Mirrored, tilted by two degrees, dimmer and from further back."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 2, 0.85)
    moved = cv2.warpAffine(image[:, ::-1].copy(), matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.convertScaleAbs(moved, alpha=0.85)


def far(image: Image, _: StandingHorse) -> Image:
    height, width = image.shape[:2]
    return np.pad(image, ((height, height // 2), (width, width // 2), (0, 0)), mode="linear_ramp", end_values=140)


def without_legs(image: Image, horse: StandingHorse) -> Image:
    _, top, _, height = cv2.boundingRect(horse.outline.view(np.uint8))
    return image[: top + int(0.85 * height)]


def without_head(image: Image, horse: StandingHorse) -> Image:
    left, _, width, _ = cv2.boundingRect(horse.outline.view(np.uint8))
    return image[:, left + int(0.15 * width) :] if horse.faces_left else image[:, : left + int(0.85 * width)]


ALTERATIONS: dict[str, Alteration] = {
    "small in the picture": far,
    "legs cut": without_legs,
    "head cut": without_head,
    "a quarter as bright": lambda image, _: image // 4,
    "on its side": lambda image, _: np.rot90(image),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--altered", type=int, default=20, help="how many photos to alter in each way")
    parser.add_argument("--crops", type=Path, help="a folder for the crops")
    options = parser.parse_args()

    tally("unfit", [judged(read_photo(path).image) for path in sorted(options.photos.glob("unfit/*"))])
    images = [read_photo(path).image for path in sorted(options.photos.glob("standing/*"))]
    verdicts = [judged(image) for image in images]
    tally("standing", verdicts)
    good = [(image, horse) for image, horse in zip(images, verdicts, strict=True) if not isinstance(horse, str)]
    if options.crops:
        options.crops.mkdir(parents=True, exist_ok=True)
        for number, (image, horse) in enumerate(good):
            cv2.imwrite(options.crops / f"{number}.jpg", crop_to_horse(image, horse)[..., ::-1])

    again = [judged(retaken(image, horse)) for image, horse in good]
    tally("mirrored, tilted, dimmed and shrunk", again)
    pairs = [(one, two) for (_, one), two in zip(good, again, strict=True) if not isinstance(two, str)]
    print(f"turned to face the same way: {sum(one.faces_left != two.faces_left for one, two in pairs)} of {len(pairs)}")
    for name in PROPORTIONS:
        first, second = np.array([[horse.proportions[name] for horse in pair] for pair in pairs]).T
        known = np.isfinite(first + second)
        first, second = first[known], second[known]
        print(
            f"{name}: median {np.median(first):.2f}, median difference {np.median(np.abs(first - second)):.3f}, "
            f"correlation {np.corrcoef(first, second)[0, 1]:.2f}"
        )
    some = good[:: max(1, len(good) // options.altered)][: options.altered]
    for name, alter in ALTERATIONS.items():
        tally(name, [judged(alter(image, horse)) for image, horse in some])


if __name__ == "__main__":
    main()
