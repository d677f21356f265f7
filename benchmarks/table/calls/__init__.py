"""What the rows of Python functions and of peers call. A peer first checks that it agrees with Velox."""
