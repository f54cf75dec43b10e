"""Sums over the integer points of loop nests. The only package that uses islpy."""
