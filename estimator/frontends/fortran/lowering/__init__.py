"""Expressions, statements and routines to IR."""
