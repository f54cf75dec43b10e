"""Evaluation of an HPF program as a sequential one, with the records that `hpf` compiles."""
