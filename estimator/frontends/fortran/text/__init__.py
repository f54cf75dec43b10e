"""From a Fortran file as it was saved to whole statements that fparser reads correctly."""
