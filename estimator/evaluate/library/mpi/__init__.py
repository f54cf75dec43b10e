"""MPI for all ranks at once: what each call sends, and the values that it gives back."""
