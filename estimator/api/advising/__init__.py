"""Ranks the data distributions of an HPF program, by estimating it under each."""
