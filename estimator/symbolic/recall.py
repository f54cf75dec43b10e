"""Remembers the results of operations: the same subscripts are computed again and again."""

from collections.abc import Callable, Hashable
from functools import wraps

from estimator.symbolic.values import Value, Vector

_CAPACITY = 200_000  # results, when vectors are short
_RANKS_PER_RESULT = 48  # a vector takes as much room as one result for each so many ranks

Binary = Callable[[Value, Value], Value]


def recalled(operation: Binary) -> Binary:
    results: dict[Hashable, Value] = {}

    @wraps(operation)
    def recall(a: Value, b: Value) -> Value:
        result = results.get((a, b))
        if result is None:
            if len(results) * (1 + Vector.longest // _RANKS_PER_RESULT) > _CAPACITY:
                results.clear()
            result = results[a, b] = operation(a, b)
        return result

    return recall
