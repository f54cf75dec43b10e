"""A loop on one core with its data in L1: what the compiler makes of it, and its cycles."""
