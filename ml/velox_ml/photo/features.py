"""What the models see of a photo. Importing this module loads nothing heavier than NumPy."""

from velox_ml.video.features import IMAGE_WIDTH

# Part of every derived file's key. Raise the number whenever a change would move a crop or a measure.
EXTRACTOR = "detr-sam-mobilenetv3-small-1"

CROP_SIZE = (500, 400)

# All in heights of the back, at its lowest point.
PROPORTIONS = ("body_length", "leg_length", "flank_depth", "withers_height", "croup_height", "head_reach", "trunk_area")

WIDTHS = {"photo": IMAGE_WIDTH, "proportions": len(PROPORTIONS)}
