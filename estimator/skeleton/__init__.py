"""One loop-structured tree, for all ranks, of computation and communication."""
