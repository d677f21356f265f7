"""Horses, their ratings, and the lots that they were."""
