"""The first iteration at which a condition holds: in closed form if affine, else by search."""

from functools import lru_cache

import numpy as np

from estimator.symbolic.algebra import (
    both,
    eq,
    floordiv,
    floormod,
    le,
    linear,
    maximum,
    minimum,
    mul,
    select,
    sub,
)
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Apply, Index, Poly, Value, Vector, by_rank, leaves, varies

NEVER = 2**60
MAX_SEARCH = 2**26  # operations, over all points and ranks
_BATCH = 2**16  # points, over all ranks


def first(condition: Value, index: Index, ranks: int, horizon: int = NEVER) -> Value | None:
    """The least value of `index` that makes a condition 1, NEVER, or None if it cannot be told.

    One beyond the `horizon` is of no interest, and may be given as NEVER.
    """
    if type(condition) is not Poly or index not in condition.leaves:
        return select(condition, 0, NEVER)
    match condition.atom:
        case Apply(name="le0", args=(form,)) if line := linear(form, index):
            return _first_at_most_zero(*line)
        case Apply(name="eq0", args=(form,)) if line := linear(form, index):
            return _first_zero(*line)
        case Apply(name="or", args=(a, b)):
            x, y = first(a, index, ranks, horizon), first(b, index, ranks, horizon)
            if x is not None and y is not None:
                return earlier(x, y)
        case Apply(name="and", args=(a, b)) if index not in leaves(a) & leaves(b):
            fixed, moving = (b, a) if index in leaves(a) else (a, b)
            if (x := first(moving, index, ranks, horizon)) is not None:
                return select(fixed, x, NEVER)
    return _search(condition, index, ranks, horizon) if condition.leaves == {index} else None


def earlier(a: Value, b: Value) -> Value:
    return b if a == NEVER else a if b == NEVER else minimum(a, b)


def _first_at_most_zero(slope: Value, start: Value) -> Value | None:
    low, high = extremes(slope)
    if low < 0 <= high and type(slope) is not Vector:
        return None
    fall = maximum(mul(slope, -1), 1)
    falling = maximum(floordiv(sub(sub(start, 1), mul(fall, -1)), fall), 0)
    return select(le(slope, -1), falling, select(le(start, 0), 0, NEVER))


def _first_zero(slope: Value, start: Value) -> Value | None:
    if type(slope) is not int:
        return None
    distance = mul(start, -1 if slope > 0 else 1)
    reached = both(le(0, distance), eq(floormod(distance, abs(slope)), 0))
    return select(reached, floordiv(distance, abs(slope)), NEVER)


@lru_cache(maxsize=256)
def _search(condition: Poly, index: Index, ranks: int, horizon: int) -> Value | None:
    width = ranks if varies(condition) else 1
    trips = min(extremes(index.trips, at_witness=True)[1], horizon + 1)
    end = min(trips, MAX_SEARCH // (width * condition.size))
    found = np.full(width, NEVER)
    start = 0
    while start < end and (found == NEVER).any():
        points = np.arange(start, min(end, 4 * start + 64, start + _BATCH // width + 1))
        holds = np.broadcast_to(evaluate(condition, {index: points[:, None]}), (len(points), width))
        found = np.minimum(found, np.where(holds.any(0), points[holds.argmax(0)], NEVER))
        start += len(points)
    return by_rank(found) if end == trips or (found < NEVER).all() else None
