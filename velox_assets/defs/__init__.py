"""Dagster assets and checks, a module or folder per domain."""

import warnings

# Single-run backfills and tags on asset specs are marked beta, which is no news to a buyer.
warnings.filterwarnings("ignore", message=".* is currently in beta")
