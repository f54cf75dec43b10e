"""The program's memory, for all ranks at once."""
