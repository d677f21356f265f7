"""Keypoints: one set of point names, and the DeepLabCut network that places them."""
