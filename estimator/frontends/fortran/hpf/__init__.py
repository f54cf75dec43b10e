"""High Performance Fortran: its directives, from their text to the IR's `Map`, `On` and hints."""
