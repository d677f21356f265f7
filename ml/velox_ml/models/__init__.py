"""Base models and the bundle that is promoted whole."""
