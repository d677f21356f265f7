"""Dagster assets and checks, a module or folder per domain."""
