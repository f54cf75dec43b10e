"""Arithmetic on counts that never overflows.

An amount is a Python number, or an array with one for each rank or point. Integer arrays are int64
while that is safe, and hold Python ints from then on. Floats come only from probabilities.
"""

from typing import Any

import numpy as np

from estimator.symbolic.values import Array

Amount = Any

SAFE = 2**62


def peak(amount: Amount) -> Any:
    """The greatest magnitude, as a Python number. A formula guards its own coefficients."""
    if type(amount) is not np.ndarray:
        return abs(amount) if isinstance(amount, int | float) else 0
    return max(map(abs, np.array([amount.min(initial=0), amount.max(initial=0)]).tolist()))


def _is_narrow(amount: Amount) -> bool:
    return type(amount) is np.ndarray and amount.dtype.kind == "i"


def wide(amount: Amount) -> Amount:
    return amount.astype(object) if _is_narrow(amount) else amount


def plus(a: Amount, b: Amount) -> Amount:
    if type(a) is int and a == 0:
        return b
    if (_is_narrow(a) or _is_narrow(b)) and peak(a) + peak(b) >= SAFE:
        return wide(a) + wide(b)
    return a + b


def times(a: Amount, b: Amount) -> Amount:
    if type(a) is int and a == 1:
        return b
    if type(b) is int and b == 1:
        return a
    if (_is_narrow(a) or _is_narrow(b)) and (peak(a) + 1) * (peak(b) + 1) >= SAFE:
        return wide(a) * wide(b)
    return a * b


def spread(amount: Amount, length: int) -> Array:
    """An array of this length; a read-only view of one number if the amount is uniform."""
    if type(amount) is np.ndarray:
        return amount
    huge = type(amount) is int and abs(amount) >= SAFE
    return np.broadcast_to(np.array(amount, dtype=object if huge else None), (length,))


def scatter(amount: Amount, where: Array, length: int) -> Array:
    """An array that has the amount at these positions, and zero elsewhere."""
    entries = spread(amount, len(where))
    result = np.zeros(length, dtype=entries.dtype)
    result[where] = entries
    return result


def run_sums(entries: Array, starts: Array) -> Array:
    """The sums of the stretches that begin at `starts`."""
    safe = peak(entries) * len(entries) < SAFE
    return np.add.reduceat(entries if safe else wide(entries), starts)


def sum_over(amount: Amount, populations: Array) -> Any:
    """The sum over all ranks, of an amount for classes that have so many ranks each."""
    if type(amount) is not np.ndarray:
        return amount * int(populations.sum())
    return sum(times(amount, populations).tolist())
