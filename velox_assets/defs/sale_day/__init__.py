"""Gathers a sale's report and its review from what is stored. Nothing here needs Dagster."""
