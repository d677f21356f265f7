"""What each lot is expected to fetch."""
