"""Source text to IR, and nothing else."""
