"""Splits, measures of skill, and the gate."""
