"""Conformation photos: the crop, the outline and the proportions of a standing horse."""
