"""Models of mpi4py, over those of MPI. Importing this registers them."""
