"""How the four legs are named and coloured wherever they are drawn."""

# In the order in which a walk sets them down.
LEG_ORDER = ("near_hind", "near_fore", "far_hind", "far_fore")
# To horse people the near side is the left, whichever way the horse faces, so that word is not shown.
LEG_TITLES = {
    "near_hind": "camera-side hind",
    "near_fore": "camera-side fore",
    "far_hind": "far-side hind",
    "far_fore": "far-side fore",
}
# From Okabe and Ito's palette for colour-blind readers: warm on the camera's side, cool on the other.
LEG_COLOURS = {
    "near_hind": (230, 159, 0),
    "near_fore": (213, 94, 0),
    "far_hind": (0, 158, 115),
    "far_fore": (86, 180, 233),
}
