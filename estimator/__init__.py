"""p3t: a static performance estimator for parallel programs."""
