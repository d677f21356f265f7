"""A standing horse's proportions, in heights of its back."""

import numpy as np

from velox_ml.photo.features import PROPORTIONS
from velox_ml.photo.silhouette import Silhouette, largest_part, opened


def measure_proportions(horse: Silhouette) -> dict[str, float]:
    """By the names of `PROPORTIONS`. Heights are taken from the ground below, so a slope matters little."""
    unit_px, arch_px = horse.back_px, horse.elbow - horse.stifle
    heights, depths = horse.topline - horse.ground, horse.topline - horse.underline
    girth = horse.elbow - arch_px // 6
    # Rows count from the ground. A disc this wide fits neither tail nor legs.
    trunk = largest_part(opened(horse.mask, 0.13 * unit_px))[::-1]
    # From the point of the buttock to the point of the shoulder, which is below the neck.
    shoulder_level = np.flatnonzero(trunk[min(round(horse.underline[girth] + 0.25 * depths[girth]), len(trunk) - 1)])
    if not len(shoulder_level):
        return dict.fromkeys(PROPORTIONS, np.nan)
    buttock, chest = int(trunk.any(axis=0).argmax()), int(shoulder_level[-1])
    lengths_px = {
        "body_length": chest - buttock,
        "leg_length": horse.underline[girth] - horse.ground[girth],
        "flank_depth": depths[horse.stifle + arch_px // 5 : horse.middle + 1].min(),
        "withers_height": heights[girth],
        "croup_height": heights[min(buttock + arch_px // 3, horse.stifle) : horse.middle + 1].max(),
        "head_reach": _reach_px(horse, girth),
    }
    area_px = trunk[: horse.topline[girth], : chest + 1].sum()
    return {name: float(px / unit_px) for name, px in lengths_px.items()} | {"trunk_area": float(area_px / unit_px**2)}


def _reach_px(horse: Silhouette, girth: int) -> float:
    """From the withers to the farthest part of the head, less its ears."""
    upper = opened(horse.mask, 0.05 * horse.back_px)[::-1]
    upper[: horse.underline[girth]] = False
    rows, columns = np.nonzero(upper[:, horse.elbow :])
    distances = np.hypot(columns + horse.elbow - girth, rows - horse.topline[girth])
    return float(distances.max()) if len(distances) else np.nan
