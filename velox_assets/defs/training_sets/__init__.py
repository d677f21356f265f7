"""Aging, labels and the balanced training tables, built by dbt and published whole."""
