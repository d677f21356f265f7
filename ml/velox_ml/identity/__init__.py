"""Which horse is which: within a source, across sources, and from a sale lot to a career."""
