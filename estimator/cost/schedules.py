"""When the last thread ends a shared loop, under each OpenMP schedule.

Work is given at some of the iterations, and taken to change evenly between them. Chunks are dealt
as the standard says: in turn if static, and else each to the thread that is free first.
"""

import heapq
from math import ceil
from typing import NamedTuple

import numpy as np

from estimator.ir.nodes import Workshare
from estimator.symbolic.values import Array

MOST_DEALT = 4096  # of more chunks than this many, and 16 a thread, only the last round is uneven


class Dealt(NamedTuple):
    """The slowest thread's work over the mean, and the chunks that were taken at run time."""

    imbalance: float
    dispatches: int


def deal(share: Workshare, iterations: int, threads: int, work: Array | None = None) -> Dealt:
    """`work` has the cost of an iteration in each of some equal stretches; None is even work."""
    if iterations < 1:
        return Dealt(1.0, 0)
    schedule, chunk = share.schedule, share.chunk
    if "schedule" in share.unread and schedule != "runtime":
        return Dealt(ceil(iterations / threads) * threads / iterations, 0)  # a well-chosen chunk
    dynamic = schedule in ("dynamic", "guided")
    if schedule == "guided":
        edges = _guided(iterations, threads, chunk or 1)
    elif chunk or dynamic:
        size = chunk or 1
        chunks = ceil(iterations / size)
        if chunks > max(MOST_DEALT, 16 * threads) or work is None:
            rounds, rest = divmod(iterations, size * threads)
            slowest = rounds * size + min(rest, size)
            return Dealt(slowest * threads / iterations, chunks * dynamic)
        edges = np.minimum(np.arange(chunks + 1) * float(size), iterations)
    elif work is None:
        return Dealt(ceil(iterations / threads) * threads / iterations, 0)
    else:
        each, rest = divmod(iterations, threads)
        turns = np.arange(min(threads, iterations) + 1)
        edges = turns * float(each) + np.minimum(turns, rest)
    done = np.cumsum([0, 1] if work is None else [0, *work])
    loads = np.diff(np.interp(edges, np.linspace(0, iterations, len(done)), done))
    if dynamic:
        slowest_load = _greedy(loads, threads)
    else:
        slowest_load = np.bincount(np.arange(len(loads)) % threads, loads).max()
    return Dealt(float(slowest_load * threads / done[-1]), len(loads) * dynamic)


def _guided(iterations: int, threads: int, least: int) -> Array:
    edges = [0]
    while left := iterations - edges[-1]:
        edges.append(edges[-1] + min(left, max(least, -(-left // threads))))
    return np.array(edges, dtype=float)


def _greedy(loads: Array, threads: int) -> float:
    ends = [0.0] * min(threads, len(loads))
    for load in loads.tolist():
        heapq.heapreplace(ends, ends[0] + load)
    return max(ends)
