"""What an expression lowers to: a value, a place in memory, or a rule for an array's elements.

A descriptor holds an address; then a deferred length, or the address of the dynamic type's table;
then each dimension's lower bound, extent and stride in bytes. That of a plain scalar is the address
alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from estimator.frontends.fortran.folding import ONE, ZERO, add, mul, sub
from estimator.frontends.fortran.symbols.types import DataType, Inexpressible
from estimator.ir.nodes import LONG, POINTER, Element, Expr, Field, Load, Subscript

if TYPE_CHECKING:
    from estimator.frontends.fortran.symbols.scopes import Symbol

Position = Sequence[Expr]  # in an array, counted from 0 in each dimension


class Dimension(NamedTuple):
    lower: Expr
    extent: Expr | None  # None for the last of an assumed-size array
    stride: Expr = ZERO

    @property
    def size(self) -> Expr:
        if self.extent is None:
            raise Inexpressible("the size of an assumed-size array")
        return self.extent

    @property
    def upper(self) -> Expr:
        return add(self.size, sub(self.lower, 1))


class Access(NamedTuple):
    """The part of an array that an expression reads or writes, for the overlap test.

    `cut` has each dimension's first subscript and its step, or None for a single subscript. It is
    itself None when elements are not taken in order.
    """

    path: str
    cut: tuple[tuple[Expr, Expr | None], ...] | None
    aliasing: str = ""  # "pointer", "target" or "equivalence"


@dataclass(frozen=True, slots=True)
class Operand:
    type: DataType
    value: Expr | None = None  # of a scalar that is not in memory
    address: Expr | None = None  # of a scalar, or of an array's first element
    dimensions: tuple[Dimension, ...] = ()
    rule: Callable[[Position], Operand] | None = None  # gives an array's elements
    items: tuple[Expr, ...] | None = None  # of a constant array, in storage order
    contiguous: bool = True  # known to be so before the program runs
    descriptor: Expr | None = None  # of a whole pointer or allocatable
    table: Expr | None = None  # of the dynamic type
    presence: Expr | None = None  # an address that is null if an optional dummy is absent
    symbol: Symbol | None = None
    name: str = ""
    extent: int | None = None
    aliasing: str = ""
    accesses: tuple[Access, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.dimensions)

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(dimension.size for dimension in self.dimensions)

    @property
    def place(self) -> Expr:
        if self.address is None:
            raise Inexpressible("an expression where a variable is needed")
        return self.address

    @property
    def scalar(self) -> Expr:
        if self.dimensions:
            raise Inexpressible("an array where a scalar is needed")
        return self.load if self.value is None else self.value

    @property
    def load(self) -> Load:
        return Load(self.place, self.type.ir, self.type.length)

    def has(self, attribute: str) -> bool:
        """Whether this is a whole variable or component that was declared so."""
        return self.symbol is not None and attribute in self.symbol.attributes

    def at(self, position: Position) -> Operand:
        """An element. A scalar is its own, everywhere."""
        if not self.dimensions:
            return self
        if len(position) != self.rank:
            raise Inexpressible("arrays of different ranks in one expression")
        if self.rule:
            return self.rule(position)
        subscripts = (
            Subscript(index, ZERO, dimension.stride)
            for index, dimension in zip(position, self.dimensions, strict=True)
        )
        return self.element(tuple(subscripts))

    def element(self, subscripts: tuple[Subscript, ...]) -> Operand:
        address = Element(self.place, subscripts, self.name, self.extent)
        return Operand(
            self.type, address=address, table=self.table, name=self.name, aliasing=self.aliasing
        )


def packed(
    size: Expr, extents: Sequence[Expr | None], lowers: Sequence[Expr] | None = None
) -> tuple[Dimension, ...]:
    """The dimensions of a contiguous array of elements of `size` bytes."""
    dimensions = []
    for at, extent in enumerate(extents):
        dimensions.append(Dimension(lowers[at] if lowers else ONE, extent, size))
        size = mul(size, extent or ONE)
    return tuple(dimensions)


def unplaced(shape: Sequence[Expr]) -> tuple[Dimension, ...]:
    return tuple(Dimension(ONE, extent) for extent in shape)


def descriptor_size(type: DataType, rank: int) -> int:
    plain = not rank and not type.polymorphic and type.base != "character"
    return 8 if plain else 16 + 24 * rank


def address_in(descriptor: Expr) -> Load:
    return Load(descriptor, POINTER)


def length_in(descriptor: Expr) -> Load:
    return Load(Field(descriptor, 8), LONG)


def table_in(descriptor: Expr) -> Load:
    return Load(Field(descriptor, 8), POINTER)


def offsets_of(dimension: int) -> tuple[int, int, int]:
    start = 16 + 24 * dimension
    return start, start + 8, start + 16


def dimension_in(descriptor: Expr, at: int) -> tuple[Load, Load, Load]:
    lower, extent, stride = (Load(Field(descriptor, offset), LONG) for offset in offsets_of(at))
    return lower, extent, stride
