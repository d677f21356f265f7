"""What the models see of a scan. Importing this module loads nothing heavier than NumPy."""

from velox_ml.video.features import GRID_CHANNELS, IMAGE_WIDTH, SCENE

# Part of every derived file's key. Raise the number whenever a change would move a sector or a measure.
EXTRACTOR = "sector-mobilenetv3-small-1"

MEASURES = ("heart_rate_bpm", "beats")

# The sector's mean brightness on this grid is the layout of its chambers, which is what tells types apart.
LAYOUT_GRID = (6, 8)

WIDTHS = {"cardio_video": 2 * IMAGE_WIDTH, SCENE: GRID_CHANNELS + LAYOUT_GRID[0] * LAYOUT_GRID[1]}
