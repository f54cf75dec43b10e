"""What a write to more than one fixed place leaves: a run of bytes, or a lattice of elements.

A `Fill` is what keeps `rows[i] = data + i * n` or `counts(p) = n / np` known without iterating.
"""

from __future__ import annotations

import struct
from functools import reduce
from typing import NamedTuple

from estimator.ir.nodes import Type
from estimator.symbolic.algebra import add, apply, both, eq, floordiv, le, lt, mul, sub, substitute
from estimator.symbolic.ranges import extremes
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Atom, Index, Table, Unknown, Value, Vector, poly

UNDEFINED = Unknown("memory that the program has not set")
FIELD = Unknown("array data")
PUNNED = Unknown("memory that was written as another type")

_REAL_FORMATS = {4: "<f", 8: "<d"}


class Run(NamedTuple):
    """Bytes, zeros or unknown contents. With a `type`, scalars of other types are untouched."""

    low: int
    high: int
    content: bytes | int | Unknown
    type: Type | None = None

    def probe(self, offset: Value, low: int, high: int, type: Type) -> tuple[Value, Value]:
        """Whether a read of `low..high` falls here, and what it then gives."""
        content = self.content
        if self.low <= low and high <= self.high:
            inside: Value = 1
        elif isinstance(content, Unknown) and content is not UNDEFINED:
            return 1, content
        else:
            inside = both(le(self.low, offset), le(add(offset, type.size), self.high))
        if not isinstance(content, bytes):
            return inside, zero(type) if content == 0 else content
        if not isinstance(offset, int):
            return inside, lost("a character of a string", offset)
        if not inside:
            return 1, PUNNED
        return 1, decode(content[offset - self.low : offset - self.low + type.size], type)

    def moved(self, by: int) -> Run:
        return self._replace(low=self.low + by, high=self.high + by)

    def clipped(self, low: int, high: int) -> Run:
        low, high, content = max(low, self.low), min(high, self.high), self.content
        if isinstance(content, bytes):
            content = content[low - self.low : high - self.low]
        return Run(low, high, content, self.type)


class Fill(NamedTuple):
    """`value` at `start + sum(stride * index)`, for each value of each index.

    Strides are positive and descending, and no two elements overlap.
    """

    low: int
    high: int
    start: Value
    dimensions: tuple[tuple[Index, Value], ...]
    value: Value
    type: Type

    def probe(self, offset: Value, low: int, high: int, type: Type) -> tuple[Value, Value]:
        rest = sub(offset, self.start)
        position: dict[Atom, Value] = {}
        inside: Value = 1
        for index, stride in self.dimensions:
            position[index] = step = floordiv(rest, stride)
            rest = sub(rest, mul(step, stride))
            inside = both(inside, both(le(0, step), lt(step, index.trips)))
        inside = both(eq(rest, 0), inside)
        return inside, 0 if inside == 0 else substitute(self.value, position)

    def moved(self, by: int) -> Fill:
        return self._replace(low=self.low + by, high=self.high + by, start=add(self.start, by))

    @property
    def width(self) -> Value:
        """From the first byte to the last."""
        spans = (mul(sub(index.trips, 1), stride) for index, stride in self.dimensions)
        first: Value = self.type.size
        return reduce(add, spans, first)

    def repeated(self, index: Index, start: Value, stride: Value) -> Fill | None:
        """This at every value of an index, if the copies make a lattice."""
        value = self.value
        if not isinstance(stride, int | Vector):
            return None
        if extremes(stride)[1] < 0:
            last = sub(index.trips, 1)
            start, stride = add(start, mul(stride, last)), mul(stride, -1)
            value = substitute(value, {index: sub(last, poly(index))})
        lattice = self._replace(start=start, dimensions=(), value=value)
        for dimension in sorted((*self.dimensions, (index, stride)), key=lambda d: extremes(d[1])):
            if extremes(sub(dimension[1], lattice.width), at_witness=True)[0] < 0:
                return None
            lattice = lattice._replace(dimensions=(dimension, *lattice.dimensions))
        return lattice


Piece = Run | Fill


def scalar(offset: int, value: Value, type: Type) -> Fill:
    return Fill(offset, offset + type.size, offset, (), value, type)


def table(entries: Table, type: Type) -> Fill:
    """Consecutive elements from offset 0."""
    index = Index.of("table", 0, len(entries.array))
    looked_up = apply("lookup", entries, poly(index))
    return Fill(0, len(entries.array) * type.size, 0, ((index, type.size),), looked_up, type)


def zero(type: Type) -> Value:
    return FIELD if type.kind == "complex" else 0.0 if type.kind == "real" else 0


def decode(data: bytes, type: Type) -> Value:
    if type.kind == "int":
        return int.from_bytes(data, "little", signed=type.size > 1)
    if type.kind == "real" and type.size in _REAL_FORMATS:
        number: float = struct.unpack(_REAL_FORMATS[type.size], data)[0]
        return number
    return PUNNED


def overlap(a: Piece, low: int, high: int, type: Type | None) -> bool:
    return a.low < high and low < a.high and (a.type is type or a.type is None or type is None)
