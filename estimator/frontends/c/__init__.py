"""C to IR, on libclang and stub headers: no compiler or MPI installation is needed."""
