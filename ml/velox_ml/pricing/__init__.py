"""From win probabilities to prices, stakes and returns on a tote. docs/betting.md has the interface."""
