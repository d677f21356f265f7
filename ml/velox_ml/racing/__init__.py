"""Win probabilities for races, from what was known before the day."""
