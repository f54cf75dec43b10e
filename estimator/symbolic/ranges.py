"""Interval arithmetic: the least and greatest that an integer value can be, rank by rank."""

from typing import Any

import numpy as np

from estimator.symbolic.numeric import TRUTH_VALUED
from estimator.symbolic.values import Apply, Atom, Index, Poly, Symbol, Table, Value, Vector

Interval = tuple[Any, Any]  # numbers, or arrays over ranks

_HUGE = 1e30  # finite, so that a product with zero is zero
_ANY: Interval = (-_HUGE, _HUGE)


def bounds(value: Value, *, at_witness: bool = False) -> Interval:
    """Bounds that hold inside the loops of the value's indices.

    A symbol is only known to keep a positive witness's sign, unless `at_witness`.
    """
    if type(value) is int:
        return value, value
    if type(value) is Vector:
        entries = value.array.astype(np.float64)
        return entries, entries
    if type(value) is not Poly:
        return _ANY
    if value.bounds is None:
        value.bounds = {}
    if at_witness not in value.bounds:
        low = high = 0
        for term, coefficient in value.terms.items():
            product = bounds(coefficient)
            for atom in term:
                product = _times(product, _of_atom(atom, at_witness))
            low, high = low + product[0], high + product[1]
        value.bounds[at_witness] = low, high
    return value.bounds[at_witness]


def extremes(value: Value, *, at_witness: bool = False) -> tuple[int, int]:
    """Bounds over all ranks."""
    if type(value) is Vector:
        return value.range
    low, high = bounds(value, at_witness=at_witness)
    return (
        int(low.min() if isinstance(low, np.ndarray) else low),
        int(high.max() if isinstance(high, np.ndarray) else high),
    )


def _least(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if type(a) is np.ndarray or type(b) is np.ndarray else min(a, b)


def _most(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if type(a) is np.ndarray or type(b) is np.ndarray else max(a, b)


def _times(a: Interval, b: Interval) -> Interval:
    p, q = a[0] * b[0], a[0] * b[1]
    if a[0] is a[1]:
        return _least(p, q), _most(p, q)
    r, s = a[1] * b[0], a[1] * b[1]
    return _least(_least(p, q), _least(r, s)), _most(_most(p, q), _most(r, s))


def _of_atom(atom: Atom, at_witness: bool) -> Interval:
    match atom:
        case Index():
            return 0, _most(bounds(atom.trips, at_witness=at_witness)[1] - 1.0, 0)
        case Symbol() if at_witness:
            return atom.witness, atom.witness
        case Symbol():
            return (1, _HUGE) if atom.witness > 0 else _ANY
        case Apply() if atom.name not in TRUTH_VALUED:
            if isinstance(table := atom.args[0], Table):
                return table.range
            return _of_apply(atom.name, [bounds(arg, at_witness=at_witness) for arg in atom.args])
    return 0, 1


def _of_apply(name: str, args: list[Interval]) -> Interval:
    match name, args:
        case "min", [a, b]:
            return _least(a[0], b[0]), _least(a[1], b[1])
        case "max", [a, b]:
            return _most(a[0], b[0]), _most(a[1], b[1])
        case "select", [_, a, b]:
            return _least(a[0], b[0]), _most(a[1], b[1])
        case "floordiv", [a, b] if np.all(b[0] > 0):
            return _least(a[0] // b[0], a[0] // b[1]), _most(a[1] // b[0], a[1] // b[1])
        case "floormod", [_, b] if np.all(b[0] > 0):
            return 0, b[1] - 1
        case "div", [a, _]:
            reach = _most(abs(a[0]), abs(a[1]))
            return -reach, reach
        case "mod", [_, b]:
            reach = _most(abs(b[0]), abs(b[1]))
            return 1 - reach, reach - 1
        case "bitand", [a, b] if np.all(a[0] >= 0) and np.all(b[0] >= 0):
            return 0, _least(a[1], b[1])
    return _ANY
