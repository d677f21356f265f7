"""What a horse's relations had done by the day that it was sold."""
