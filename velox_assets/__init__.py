"""The Velox platform: orchestration and every side effect."""
