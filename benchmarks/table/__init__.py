"""The table of timings. docs/speed.md has its method."""
