"""Measures a host with a kit of C programs, and turns what they print into a machine file."""
