"""From an alignment to errors and scores, in NumPy."""
