"""Turns a skeleton's values into the core's expressions, and finds their periods in an index."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import lcm

import numpy as np

from estimator.network.core import codes
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import (
    Apply,
    Array,
    Atom,
    Index,
    Poly,
    Table,
    Value,
    Vector,
    by_rank,
    leaves,
    poly,
    varies,
)

MAX_TABLE = 2**18  # entries, for real arithmetic on one index
MAX_PERIOD = 2**40
_LARGEST = 2**62

_OPERATIONS = {
    "le0": codes.LE0,
    "eq0": codes.EQ0,
    "not": codes.EQ0,
    "and": codes.MULTIPLY,
    "or": codes.GREATEST,
    "select": codes.SELECT,
    "floordiv": codes.FLOORDIV,
    "floormod": codes.FLOORMOD,
    "div": codes.DIVIDE,
    "mod": codes.REMAINDER,
    "min": codes.LEAST,
    "max": codes.GREATEST,
    "bitand": codes.BITAND,
    "bitor": codes.BITOR,
    "bitxor": codes.BITXOR,
    "shl": codes.SHIFT_LEFT,
    "shr": codes.SHIFT_RIGHT,
}

Nest = tuple[Index, ...]


class Operands:
    """What has real numbers in it is looked up in a table, or else left to NumPy."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, ...], int] = {}
        self._known: dict[tuple[Value, Nest], int] = {}
        self._offsets: dict[Vector, int] = {}
        self._length = 0
        self._foreign: list[tuple[Value, Nest]] = []

    @property
    def nodes(self) -> Array:
        return np.array([*self._numbers, (0, 0, 0, 0)], dtype=np.int64)

    @property
    def entries(self) -> Array:
        arrays = [_whole(vector.array) for vector in self._offsets]
        return np.concatenate([*arrays, np.zeros(1, dtype=np.int64)])

    def foreign(self, frames: Array) -> Callable[[int, int], int]:
        @lru_cache(64)
        def for_all(number: int, at: tuple[int, ...]) -> Array:
            value, nest = self._foreign[number]
            return _whole(np.atleast_1d(evaluate(value, dict(zip(nest, at, strict=False)))))

        def for_one(number: int, rank: int) -> int:
            depth = len(self._foreign[number][1])
            values = for_all(number, tuple(frames[rank, :depth, codes.INDEX].tolist()))
            return int(values[rank % len(values)])

        return for_one

    def number(self, value: Value, nest: Nest) -> int:
        """The node of a value inside these loops."""
        if type(value) is int:
            return self._node(codes.CONSTANT, max(-_LARGEST, min(value, _LARGEST)))
        if (value, nest) not in self._known:
            self._known[value, nest] = self._compile(value, nest)
        return self._known[value, nest]

    def _node(self, *fields: int) -> int:
        return self._numbers.setdefault((*fields, 0, 0, 0)[:4], len(self._numbers))

    def _offset(self, vector: Vector) -> int:
        if vector not in self._offsets:
            self._offsets[vector] = self._length
            self._length += len(vector.array)
        return self._offsets[vector]

    def _compile(self, value: Value, nest: Nest) -> int:
        if type(value) is Vector:
            return self._node(codes.BY_RANK, self._offset(value))
        if type(value) is not Poly or value.leaves.isdisjoint(nest):
            return self.number(by_rank(_whole(np.atleast_1d(evaluate(value, {})))), nest)
        if (atom := value.atom) is not None:
            return self._atom(atom, nest)
        terms = []
        for term, coefficient in value.terms.items():
            factors = [self.number(poly(atom), nest) for atom in term]
            if coefficient != 1 or not term:
                factors.append(self.number(coefficient, nest))
            terms.append(reduce(lambda a, b: self._node(codes.MULTIPLY, a, b), factors))
        return reduce(lambda a, b: self._node(codes.ADD, a, b), terms)

    def _atom(self, atom: Atom, nest: Nest) -> int:
        if type(atom) is not Apply:
            return self._node(codes.BY_LOOP, len(nest) - 1 - nest[::-1].index(atom))
        if atom.name in _OPERATIONS:
            return self._node(_OPERATIONS[atom.name], *(self.number(a, nest) for a in atom.args))
        if atom.name == "lookup" and isinstance(table := atom.args[0], Table):
            return self._lookup(table, atom.args[1], nest)
        (index, *others), value = [one for one in nest if one in atom.leaves], poly(atom)
        trips = extremes(index.trips, at_witness=True)[1]
        if not others and not varies(value) and 0 < trips <= MAX_TABLE:
            return self._lookup(
                Table(evaluate(value, {index: np.arange(trips)})), poly(index), nest
            )
        self._foreign.append((value, nest))
        return self._node(codes.FOREIGN, len(self._foreign) - 1)

    def _lookup(self, table: Table, at: Value, nest: Nest) -> int:
        return self._node(
            codes.LOOKUP, self.number(at, nest), self._offset(table), len(table.array)
        )


def _whole(array: Array) -> Array:
    if array.dtype.kind in "fO":
        array = np.clip(np.nan_to_num(array.astype(float)), -_LARGEST, _LARGEST)
    return array.astype(np.int64, copy=False)


def period(values: Sequence[Value], index: Index) -> int:
    """After how many iterations the values are sure to repeat; 0 if that is not known."""
    return _common([_period(value, index, False) for value in values])


def _common(periods: Sequence[int]) -> int:
    common = lcm(*periods)
    return common if common <= MAX_PERIOD else 0


def _period(value: Value, index: Index, may_grow: bool) -> int:
    """With `may_grow`, the period of the coefficients of the value as a polynomial."""
    if type(value) is not Poly or index not in leaves(value):
        return 1
    atoms = {atom for term in value.terms for atom in term if index in atom.leaves}
    return _common([_atom_period(atom, index, may_grow) for atom in atoms])


def _atom_period(atom: Atom, index: Index, may_grow: bool) -> int:
    if type(atom) is not Apply:
        return int(may_grow)
    match atom.name, atom.args:
        case "floormod" | "mod", [inner, int(modulus)] if modulus > 0:
            return modulus * _period(inner, index, True)
        case "bitand", [inner, int(mask)] | [int(mask), inner] if mask >= 0:
            return _period(inner, index, True) << mask.bit_length()
        case "floordiv" | "div", [inner, int(divisor)] if may_grow and divisor > 0:
            return divisor * _period(inner, index, True)
    return period(atom.args, index)
