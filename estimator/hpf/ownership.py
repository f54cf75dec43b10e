"""Which processors own an element. Positions, cells and coordinates count from 0.

An element lies at a *cell* of each distributed dimension of its template, and each such dimension
is dealt over one *axis* of a processor grid. Along an axis with no rule, the array is replicated.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from estimator.skeleton.nodes import Storage
from estimator.symbolic.algebra import add, apply, either, eq, floordiv, floormod, le, lt, mul
from estimator.symbolic.values import Atom, Index, Table, Unknown, Value, by_rank, leaves


class Axis(NamedTuple):
    """So many processors, `stride` ranks apart."""

    processors: int
    stride: int

    def coordinate(self, rank: Value) -> Value:
        return floormod(floordiv(rank, self.stride), self.processors)


@cache
def own_rank(ranks: int) -> Value:
    return by_rank(np.arange(ranks))


def look_up(entries: Sequence[int], at: Value) -> Value:
    return apply("lookup", Table(np.array(entries, dtype=np.int64)), at)


class Dealing(NamedTuple):
    """Blocks of cells, one to a processor or `cyclic`. GEN_BLOCK's have `starts`, and the end.

    An array that only some of the axis holds copies of has `sources`: for each coordinate, the
    nearest to use. Its cell means nothing.
    """

    axis: Axis
    block: Value = 1
    cyclic: bool = False
    starts: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()

    def first(self, coordinate: Value) -> Value:
        return look_up(self.starts, coordinate) if self.starts else mul(self.block, coordinate)

    def owner(self, cell: Value) -> Value:
        if self.starts:
            owner: Value = 0
            for start in self.starts[1:-1]:
                owner = add(owner, le(start, cell))
            return owner
        course = floordiv(cell, self.block)
        return floormod(course, self.axis.processors) if self.cyclic else course

    def holds(self, cell: Value, coordinate: Value) -> tuple[Value, ...]:
        if self.sources:
            return (eq(look_up(self.sources, coordinate), coordinate),)
        if self.cyclic:
            return (eq(self.owner(cell), coordinate),)
        return le(self.first(coordinate), cell), lt(cell, self.first(add(coordinate, 1)))

    def holds_affinely(self, cell: Value, coordinate: Value) -> tuple[Value, ...]:
        """The same with no look-up, for isl."""
        if self.sources:
            return (reduce(either, (eq(coordinate, holder) for holder in set(self.sources))),)
        return (eq(self.owner(cell), coordinate),) if self.starts else self.holds(cell, coordinate)


class Claim(NamedTuple):
    """Picks out the processors that hold a cell."""

    dealing: Dealing
    cell: Value

    @property
    def axis(self) -> Axis:
        return self.dealing.axis

    @property
    def indices(self) -> frozenset[Atom]:
        atoms = leaves(self.cell) | leaves(self.dealing.block)
        return frozenset(atom for atom in atoms if type(atom) is Index)

    def on(self, rank: Value) -> tuple[Value, ...]:
        return self.dealing.holds(self.cell, self.axis.coordinate(rank))


Claims = tuple[Claim, ...]


def within(claims: Iterable[Claim], indices: Sequence[Index]) -> Claims:
    """The claims that can be tested inside just these loops."""
    return tuple(claim for claim in claims if claim.indices.issubset(indices))


def is_known(claims: Claims) -> bool:
    return not any(type(claim.cell) is Unknown for claim in claims)


class Rule(NamedTuple):
    """The cell is `stride` times the position along a `dimension`, if any, plus `offset`."""

    dealing: Dealing
    dimension: int | None = None
    stride: int = 0
    offset: Value = 0


def first_of(size: int, ranks: int) -> tuple[Rule, ...]:
    """Confines an array to the first so many ranks."""
    return (Rule(Dealing(Axis(-(-ranks // size), size))),) if size < ranks else ()


@dataclass(frozen=True, slots=True)
class Array:
    """A mapped array, `start` bytes into its storage. Strides are in bytes."""

    name: str
    storage: Storage
    start: Value
    extents: tuple[Value, ...]
    strides: tuple[Value, ...]
    element: int
    rules: tuple[Rule, ...] = ()
    shadow: tuple[tuple[int, int], ...] = ()

    @property
    def layout(self) -> tuple[int, Value, tuple[Value, ...]]:
        """Where this is equal, equal positions are the same element."""
        return self.storage.number, self.start, self.strides

    def claims(self, position: Sequence[Value]) -> Claims:
        return tuple(
            Claim(dealing, offset if at is None else add(mul(position[at], stride), offset))
            for dealing, at, stride, offset in self.rules
        )
