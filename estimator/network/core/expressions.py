"""Evaluates a program's integer operands for one rank at its loops' present indices."""

from __future__ import annotations

from collections.abc import Callable

from estimator.network.core.codes import (
    ADD,
    BITAND,
    BITOR,
    BITXOR,
    BY_LOOP,
    BY_RANK,
    CONSTANT,
    DIVIDE,
    EQ0,
    FLOORDIV,
    FLOORMOD,
    FOREIGN,
    GREATEST,
    INDEX,
    LE0,
    LEAST,
    LOOKUP,
    MULTIPLY,
    SELECT,
    SHIFT_LEFT,
    SHIFT_RIGHT,
)
from estimator.network.core.native import Int, IntCube, IntRows, Ints, cython


@cython.final
@cython.cclass
class Expressions:
    """A node is an operation and three operands. `foreign` works out those with real numbers."""

    nodes: IntRows
    entries: Ints  # of vectors over the ranks, and of tables
    frames: IntCube  # by rank and depth
    foreign: Callable[[int, int], int]
    foreign_calls: Int

    def __init__(
        self, nodes: IntRows, entries: Ints, frames: IntCube, foreign: Callable[[int, int], int]
    ) -> None:
        self.nodes, self.entries, self.frames, self.foreign = nodes, entries, frames, foreign
        self.foreign_calls = 0

    @cython.cfunc
    def value(self, node: Int, rank: Int) -> Int:
        if self.nodes[node, 0] == CONSTANT:
            return self.nodes[node, 1]
        return self._compound(node, rank)

    @cython.cfunc
    def _compound(self, node: Int, rank: Int) -> Int:
        operation: Int = self.nodes[node, 0]
        first: Int = self.nodes[node, 1]
        if operation == BY_RANK:
            return self.entries[first + rank]
        if operation == BY_LOOP:
            return self.frames[rank, first, INDEX]
        if operation == FOREIGN:
            self.foreign_calls += 1
            return self.foreign(first, rank)
        a: Int = self.value(first, rank)
        if operation == LOOKUP:
            return self.entries[self.nodes[node, 2] + max(0, min(a, self.nodes[node, 3] - 1))]
        if operation == SELECT:
            return self.value(self.nodes[node, 2 if a else 3], rank)
        if operation == LE0:
            return 1 if a <= 0 else 0
        if operation == EQ0:
            return 1 if a == 0 else 0
        return _binary(operation, a, self.value(self.nodes[node, 2], rank))


@cython.cfunc
def _binary(operation: Int, a: Int, b: Int) -> Int:
    """As in NumPy, dividing by zero gives zero."""
    if operation == ADD:
        return a + b
    if operation == MULTIPLY:
        return a * b
    if operation == LEAST:
        return min(a, b)
    if operation == GREATEST:
        return max(a, b)
    if operation == BITAND:
        return a & b
    if operation == BITOR:
        return a | b
    if operation == BITXOR:
        return a ^ b
    if operation == SHIFT_LEFT:
        return a << b if 0 <= b < 64 else 0
    if operation == SHIFT_RIGHT:
        return a >> (b if 0 <= b < 64 else 63)
    if b == 0:
        return 0
    if operation == FLOORDIV:
        return a // b
    if operation == FLOORMOD:
        return a % b
    quotient: Int = abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))
    return quotient if operation == DIVIDE else a - quotient * b
