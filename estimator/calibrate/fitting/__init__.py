"""Fits the COS model to a table of measured runs."""
