"""Loops: summarised where that is enough, iterated where it is not."""
