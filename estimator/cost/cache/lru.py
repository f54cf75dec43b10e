"""An exact set-associative LRU cache, for a whole trace at once.

With the trace sorted by set, a place in the LRU stack holds whatever the last access that got past
the places above pushed into it. So each way is one shift and one comparison over the accesses left.
"""

import numpy as np

from estimator.symbolic.values import Array


def missed(lines: Array, sets: int, ways: int) -> Array:
    """The positions, in order, at which a trace of line numbers misses. None is negative."""
    chosen = lines & (sets - 1) if sets & (sets - 1) == 0 else lines % sets
    left = np.argsort(chosen.astype(np.min_scalar_type(sets - 1)), kind="stable")
    wanted = pushed = lines[left]
    nothing = np.full(1, -1, dtype=lines.dtype)
    for _ in range(ways):
        held = np.concatenate((nothing, pushed))[:-1]
        passes = wanted != held
        if passes.all():
            pushed = held
        else:
            kept = np.flatnonzero(passes)
            left, wanted, pushed = left.take(kept), wanted.take(kept), held.take(kept)
    is_miss = np.zeros(len(lines), dtype=bool)
    is_miss[left] = True
    return np.flatnonzero(is_miss)
