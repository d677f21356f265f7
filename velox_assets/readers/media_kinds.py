"""The three media, as `--kind` and the record name them, and what one of each is called."""

NOUNS = {"walk": "walk", "photo": "photo", "cardio": "scan"}


class UnreadableMedia(ValueError):
    """The message gives the cause and the cure, without the file's name."""
