"""Groups of clips that were filmed alike."""
