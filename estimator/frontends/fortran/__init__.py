"""Fortran source to IR."""
