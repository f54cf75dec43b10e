"""IR to skeleton: runs a program's control for all ranks at once and counts its arithmetic."""
