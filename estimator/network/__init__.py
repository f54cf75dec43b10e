"""The time that a skeleton takes: its messages, its collectives and the waiting between them."""
