"""Sums a nest by listing the points of its outer loops with NumPy, a chunk at a time.

Listing stops at the first depth where the loops that remain have a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from estimator.polyhedra.amounts import Amount, plus, run_sums, scatter, spread, times
from estimator.polyhedra.nests import Nest
from estimator.polyhedra.points import Points
from estimator.symbolic.algebra import linear, mul
from estimator.symbolic.values import Apply, Array, Atom, Poly, Value, leaves

CHUNK = 2**17

Line = tuple[Value, Value]  # slope * index + intercept <= 0


class LimitError(Exception):
    """One method of counting went past its limit. Another may still work."""


@dataclass(slots=True)
class Enumeration:
    """May list so many `points`. `closed_form` is tried on inner loops that are not a box."""

    points: int
    closed_form: Callable[[Nest, Points], Amount | None] = lambda nest, points: None

    def sum(self, nest: Nest, points: Points) -> Amount:
        """The nest's sum at each of the points, which give its outer indices."""
        indices = nest.indices
        for at, condition in enumerate(nest.conditions):
            if indices.isdisjoint(leaves(condition)):
                rest = nest._replace(conditions=nest.conditions[:at] + nest.conditions[at + 1 :])
                return self._where(np.flatnonzero(points.column(condition)), rest, points)
        if (amount := _box(nest, points)) is not None:
            return amount
        if (amount := self.closed_form(nest, points)) is not None:
            return amount
        return self._list_outermost(nest, points)

    def _where(self, rows: Array, nest: Nest, points: Points) -> Amount:
        if len(rows) == len(points):
            return self.sum(nest, points)
        return scatter(self.sum(nest, points.rows(rows)), rows, len(points)) if len(rows) else 0

    def _list_outermost(self, nest: Nest, points: Points) -> Amount:
        (index, trips), inner = nest.loops[0], nest._replace(loops=nest.loops[1:])
        lengths = np.clip(points.column(trips), 0, self.points + 1).astype(np.int64)
        ends = np.cumsum(lengths)
        self.points -= int(ends[-1])
        if self.points < 0:
            raise LimitError
        result = 0
        for start in range(0, ends[-1], CHUNK):
            positions = np.arange(start, min(start + CHUNK, ends[-1]))
            rows = np.searchsorted(ends, positions, side="right")
            chunk = points.rows(rows).having(index, positions - ends[rows] + lengths[rows])
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            sums = run_sums(spread(self.sum(inner, chunk), len(rows)), firsts)
            result = plus(result, scatter(sums, rows[firsts], len(points)))
        return result


def _box(nest: Nest, points: Points) -> Amount | None:
    """The sum, if each index runs over an interval of its own and no factor holds one."""
    indices = nest.indices
    if any(indices & leaves(value) for value in (*dict(nest.loops).values(), *nest.factors)):
        return None
    lines: dict[Atom, list[Line]] = {index: [] for index in indices}
    for condition in nest.conditions:
        index, *others = indices & leaves(condition)
        if others or (found := _lines(condition, index)) is None:
            return None
        lines[index] += found
    result = 1
    for index, trips in nest.loops:
        result = times(result, _length(trips, lines[index], points))
    for factor in nest.factors:
        result = times(result, points.value(factor))
    return result


def _lines(condition: Value, index: Atom) -> list[Line] | None:
    match condition.atom if type(condition) is Poly else None:
        case Apply(name="le0", args=(form,)) if line := linear(form, index):
            return [line]
        case Apply(name="eq0", args=(form,)) if line := linear(form, index):
            return [line, (mul(line[0], -1), mul(line[1], -1))]
    return None


def _length(trips: Value, lines: list[Line], points: Points) -> Amount:
    end = points.value(trips)
    if not lines:
        return np.maximum(end, 0) if type(end) is np.ndarray else max(end, 0)
    start, end = spread(0, len(points)), spread(end, len(points))
    for line in lines:
        slope, intercept = map(points.column, line)
        edge = -intercept // np.maximum(abs(slope), 1)
        start = np.where(slope < 0, np.maximum(start, -edge), start)
        end = np.where(slope > 0, np.minimum(end, edge + 1), end)
        end = np.where((slope == 0) & (intercept > 0), 0, end)
    return np.maximum(end, start) - start
