"""Statements to trees, and trees to nested constructs."""
