"""What is stale, and what to do next. Nothing here imports Dagster, so any command can ask at once."""
