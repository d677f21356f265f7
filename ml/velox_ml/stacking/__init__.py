"""From base models' views to one calibrated probability."""
