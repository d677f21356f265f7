"""The three media, as `--kind` and the record name them, and what one of each is called."""

NOUNS = {"walk": "walk", "photo": "photo", "cardio": "scan"}
