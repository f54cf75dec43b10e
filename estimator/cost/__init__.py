"""What a skeleton costs: counts, cache misses and computation time."""
