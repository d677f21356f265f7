"""A tote's dividends and pools, from users' files into the record."""
