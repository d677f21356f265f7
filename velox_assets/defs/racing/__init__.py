"""Workouts, race features, backtests and the race model."""
