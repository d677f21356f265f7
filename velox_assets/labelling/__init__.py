"""`velox pose label`: frames picked from clips, a local page to mark them in, and the project that it fills."""
