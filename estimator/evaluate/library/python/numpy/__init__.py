"""Models of NumPy. Importing this registers them."""
