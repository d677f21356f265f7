"""PostgreSQL, the media store and the model registry."""
