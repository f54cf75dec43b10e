"""Estimates a sum whose conditions or weight are too costly to count, from a fixed sample.

Each sample descends the nest at random and stands for the product of the trips that it met. The
mean of the summand is then scaled to the exact size of the nest.
"""

import numpy as np

from estimator.polyhedra.amounts import Amount
from estimator.polyhedra.nests import Nest
from estimator.polyhedra.points import Points
from estimator.symbolic.values import Array

SAMPLES = 2**19  # over all ranks
LEAST_SAMPLES = 32  # for one rank


def mean(nest: Nest, ranks: Array) -> Amount:
    """For each rank, the summand's mean over the nest's loops."""
    each = max(SAMPLES // len(ranks), LEAST_SAMPLES)
    generator = np.random.default_rng(0)
    points = Points(np.repeat(ranks, each))
    shares = np.ones(len(points))
    for index, trips in nest.loops:
        lengths = np.clip(points.column(trips), 0, 2**62).astype(np.int64)
        points = points.having(index, generator.integers(np.maximum(lengths, 1)))
        shares *= lengths
    summands = shares
    for value in (*nest.conditions, *nest.factors):
        summands = np.where(summands == 0, 0, summands * points.column(value).astype(np.float64))
    return summands.reshape(-1, each).sum(1) / np.maximum(shares.reshape(-1, each).sum(1), 1)
