"""Picks iterations to stand for a loop whose calls do not repeat.

Iterations that take the same branches form a class, so a rare one with a large cost is neither
missed nor overweighted. Each class gets its share of the samples, evenly spread; if the class
seldom changes, each unbroken run of it does.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from estimator.network.programs.program import Repetition
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Array, Atom, Index

MAX_LOOKED_AT = 2**17
ENDS = 64  # iterations at each end of a longer loop, which are looked at one by one
MAX_CLASSES = 12
FEW_CHANGES = 6
_GOLDEN = (5**0.5 - 1) / 2


def samples(
    loops: Iterable[tuple[Repetition, int, Mapping[Index, int]]], start: int, end: int, wanted: int
) -> list[tuple[int, float]]:
    """Indices and their weights. Each loop comes with a rank in it, and its outer indices there."""
    points, weights = _points(start, end)
    marks = np.zeros(len(points), dtype=np.int64)
    for loop, rank, outer in loops:
        at: dict[Atom, int | Array] = dict([*outer.items(), (loop.nest[-1], points)])
        for guard in loop.guards:
            marks = marks * 1_000_003 + (evaluate(guard, at, rank) != 0)
    chosen = []
    for members in _strata(marks, wanted):
        count = max(1, min(len(members), round(wanted * len(members) / len(points))))
        for part in np.array_split(members, count):
            chosen.append((int(points[part[len(part) // 2]]), float(weights[part].sum())))
    return sorted(chosen)


def _strata(marks: Array, wanted: int) -> list[Array]:
    changes = np.flatnonzero(np.diff(marks)) + 1
    if len(changes) <= max(wanted, FEW_CHANGES):
        # In order, lags build up and are paid as in a full run. Each change has its own aftermath.
        cuts = np.union1d(changes, changes + 1)
        return np.split(np.arange(len(marks)), cuts[cuts < len(marks)])
    _, kinds, sizes = np.unique(marks, return_inverse=True, return_counts=True)
    kinds = np.minimum(np.argsort(np.argsort(-sizes, kind="stable"))[kinds], MAX_CLASSES - 1)
    return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]


def _points(start: int, end: int) -> tuple[Array, Array]:
    if end - start <= MAX_LOOKED_AT:
        return np.arange(start, end), np.ones(end - start)
    # Even steps could fall in with a guard's period.
    inner = end - start - 2 * ENDS
    spread = np.sort(np.arange(MAX_LOOKED_AT) * _GOLDEN % 1 * inner).astype(np.int64)
    points = np.concatenate(
        [start + np.arange(ENDS), start + ENDS + spread, np.arange(end - ENDS, end)]
    )
    return points, np.pad(np.full(MAX_LOOKED_AT, inner / MAX_LOOKED_AT), ENDS, constant_values=1)
