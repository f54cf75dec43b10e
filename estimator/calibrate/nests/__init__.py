"""Kernels for a program's own loop nests: choosing them, writing them in C, and their entries."""
