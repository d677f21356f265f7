"""Ultrasound scans of the heart: the sector, the beat and their embeddings."""
