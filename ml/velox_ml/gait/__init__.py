"""The walk as a motion: cleaned tracks, the stride cycle and its two images."""
