"""The footprint of straight-line code on one rank, and how the loops around it move it.

An affine offset gives its strides directly. Any other, such as `mod(t, 2)` or a table's entry, is
probed along each loop and replaced by the even steps that reach as far.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import copysign, gcd
from typing import cast

import numpy as np

from estimator.cost.cache.footprints import Dims, Footprint, Group, Piece
from estimator.skeleton.nodes import Access, Storage
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Array, Atom, Index, Poly, Symbol, Term, Value, Vector

PROBES = 16
UNKNOWN_SIZE = 2**40  # bytes: far beyond any cache


def on_rank(known: Value, rank: int) -> int:
    return int(known.array[rank]) if isinstance(known, Vector) else cast(int, known)


@dataclass(slots=True)
class Window:
    """A stretch of each enclosing loop: its first index and its number of iterations."""

    rank: int
    spans: dict[Atom, tuple[int, int]] = field(default_factory=dict)
    _probed: dict[Poly, tuple[int, dict[Atom, tuple[int, int]]]] = field(default_factory=dict)

    def inside(self, index: Index, first: int, count: int) -> "Window":
        return Window(self.rank, {**self.spans, index: (first, count)})

    @property
    def middle(self) -> dict[Atom, int]:
        return {index: first + (count - 1) // 2 for index, (first, count) in self.spans.items()}

    def value(self, value: Value) -> float:
        """What a value is in the middle of the window."""
        return value if type(value) is int else float(evaluate(value, self.middle, self.rank))

    def size_of(self, storage: Storage) -> int:
        known = storage.size is not None and (size := self.value(storage.size)) > 0
        return int(size) if known else UNKNOWN_SIZE

    def motion(self, offset: Value) -> tuple[int, Dims]:
        """An offset at the window's start, and each loop's stride and number of places."""
        spans, base = self.spans, 0
        strides: dict[Atom, int] = {}
        if type(offset) is not Poly:
            return on_rank(offset, self.rank), ((0, 1),) * len(spans)
        curved: dict[Term, int] = {}
        for term, factor in offset.terms.items():
            amount = on_rank(factor, self.rank)
            atoms = term
            if term and (len(term) > 1 or type(term[0]) is not Index):
                atoms = tuple(atom for atom in term if type(atom) is not Symbol)
                for atom in term:
                    amount *= atom.witness if type(atom) is Symbol else 1
            if not atoms:
                base += amount
            elif len(atoms) == 1 and atoms[0] in spans:
                base += amount * spans[atoms[0]][0]
                strides[atoms[0]] = strides.get(atoms[0], 0) + amount
            else:
                curved[atoms] = curved.get(atoms, 0) + amount
        moves = {
            index: (strides[index], count) if count > 1 and strides.get(index) else (0, 1)
            for index, (_, count) in spans.items()
        }
        if curved:
            start, bent = self._probe(Poly({**curved}), strides)
            base += start
            moves.update(bent)
        return base, tuple(moves.values())

    def _probe(
        self, part: Poly, strides: dict[Atom, int]
    ) -> tuple[int, dict[Atom, tuple[int, int]]]:
        """Where the part that is not affine starts, and the whole offset's moves in its loops."""
        key = Poly({**part.terms, **{(i,): s for i, s in strides.items() if i in part.leaves}})
        if key not in self._probed:
            middle = self.middle
            centre = self.value(key)
            start, moves = centre, {}
            for index, (first, count) in self.spans.items():
                if index in part.leaves:
                    points = first + _probe_points(count)
                    values = evaluate(key, {**middle, index: points}, self.rank)
                    origin, moves[index] = _even_steps(values, count, centre)
                    start += origin - centre - strides.get(index, 0) * first
            self._probed[key] = int(start), moves
        return self._probed[key]


def _probe_points(count: int) -> Array:
    """Neighbours at both ends of a loop and in its middle."""
    if count <= 3 * PROBES:
        return np.arange(count)
    starts = np.array([0, (count - PROBES) // 2, count - PROBES])
    return np.ravel(starts[:, None] + np.arange(PROBES))


def _even_steps(values: Array, count: int, centre: float) -> tuple[float, tuple[int, int]]:
    """The first of the even steps that stand for a loop's probed offsets, and their move."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, (0, 1)
    gaps = sorted((gap for gap in np.diff(values).tolist() if gap), key=abs)
    stride = int(gaps[(len(gaps) - 1) // 2]) or 1
    places = int(high - low) // abs(stride) + 1
    if places >= count - 1 > 1:
        if places > count + 1:
            stride = int(copysign((high - low) // (count - 1), stride))
            return low if stride > 0 else high, (stride, count)
        # Neighbours that wrap round, as in `mod(i + 1, n)`, keep their distance in the middle.
        return centre - stride * ((count - 1) // 2), (stride, count)
    # Buffers that take turns start from opposite ends.
    return (high, (-abs(stride), places)) if values[0] == high else (low, (abs(stride), places))


def footprint(accesses: Sequence[Access], window: Window, line: int) -> Footprint:
    """The lines of one run of these accesses."""
    places: dict[tuple[int, Dims, bool], tuple[int, set[tuple[int, int]]]] = {}
    for access in accesses:
        low, moves = window.motion(access.offset)
        key = access.storage.number, moves, access.indirect
        if key not in places:
            grain = gcd(line, max(access.storage.alignment, access.size & -access.size))
            for stride, _ in moves:
                grain = gcd(grain, stride)
            places[key] = grain, set()
        places[key][1].add((low, low + max(access.size, 1)))
    return {
        Group(*key): _runs(sorted(spans), line, grain) for key, (grain, spans) in places.items()
    }


def _runs(spans: list[tuple[int, int]], line: int, grain: int) -> list[Piece]:
    """Joins accesses that are less than a line apart."""
    pieces = []
    low, high = spans[0]
    for start, end in spans:
        if start - high >= line:
            pieces.append(Piece(low, high - low, (), line, grain))
            low = start
        high = max(high, end)
    pieces.append(Piece(low, high - low, (), line, grain))
    return pieces
