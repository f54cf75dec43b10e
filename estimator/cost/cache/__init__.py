"""The cache model: which lines each block of a skeleton fetches into each level, and why."""
