"""Explains the cache misses: by array, by the reuse that loops carry, and what would lower them."""
