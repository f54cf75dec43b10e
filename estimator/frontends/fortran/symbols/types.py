"""Fortran's types, laid out as gfortran lays them out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from estimator.frontends.fortran.folding import long
from estimator.ir.nodes import POINTER, TEXT, Expr, Type

if TYPE_CHECKING:
    from estimator.frontends.fortran.symbols.scopes import Scope, Symbol


class Inexpressible(Exception):
    """Source that has no IR. The argument is a noun phrase for the user."""


@dataclass(slots=True)
class Binding:
    """A type-bound procedure. `target` names it, or a deferred one's interface, in `scope`."""

    scope: Scope
    target: str
    attributes: tuple[str, ...]


@dataclass(eq=False, slots=True)
class Derived:
    """A derived type. The fields from `parent` on include what it inherits, once `laid_out`."""

    name: str
    members: Scope
    extends: str | None = None
    bindings: dict[str, Binding] = field(default_factory=dict)
    generics: dict[str, list[str]] = field(default_factory=dict)
    handle: int = 0  # the size of a built-in type that is held as one scalar
    laid_out: bool = False
    parent: Derived | None = None
    components: dict[str, tuple[Symbol, int]] = field(default_factory=dict)
    size: int = 0
    alignment: int = 1

    @property
    def lineage(self) -> list[Derived]:
        """Its ancestors, oldest first, then itself."""
        return [*(self.parent.lineage if self.parent else ()), self]


@dataclass(frozen=True, slots=True)
class DataType:
    """`base` is an intrinsic type's name, or one of these.

    derived    has components; with `derived` None it is CLASS(*)
    handle     an MPI handle or a C pointer
    procedure  a procedure's address
    unknown    comes from a module that was not given
    """

    base: str
    kind: int = 4
    length: Expr | None = None
    derived: Derived | None = None
    polymorphic: bool = False

    @property
    def ir(self) -> Type:
        match self.base:
            case "character":
                return TEXT
            case "real":
                return Type("real", self.bytes)
            case "complex":
                return Type("complex", self.bytes)
            case "derived":
                raise Inexpressible("a structure where a simple value is needed")
            case "procedure" | "handle" if self.kind == 8:
                return POINTER
        return Type("int", self.kind)

    @property
    def bytes(self) -> int:
        """The size of a value, or of one character."""
        if self.base == "derived":
            return self.derived.size if self.derived else 8
        return (16 if self.kind == 10 else self.kind) * (2 if self.base == "complex" else 1)

    @property
    def size(self) -> Expr:
        if self.base != "character":
            return long(self.bytes)
        if self.length is None:
            raise Inexpressible("text whose length is not known")
        return long(self.length)

    @property
    def alignment(self) -> int:
        if self.derived and self.base == "derived":
            return self.derived.alignment
        return self.bytes // 2 if self.base == "complex" else self.bytes

    @property
    def numeric(self) -> bool:
        return self.base in ("integer", "real", "complex")

    def accepts(self, actual: DataType) -> bool:
        """Whether a dummy of this type can take an argument of that one."""
        if "unknown" in (self.base, actual.base) or (self.polymorphic and not self.derived):
            return True
        if self.polymorphic and actual.derived:
            return self.derived in actual.derived.lineage
        return (self.base, self.kind, self.derived) == (actual.base, actual.kind, actual.derived)


INTEGER, INDEX = DataType("integer"), DataType("integer", 8)
REAL, DOUBLE = DataType("real"), DataType("real", 8)
LOGICAL, PROCEDURE, UNKNOWN = DataType("logical"), DataType("procedure", 8), DataType("unknown")


def character(length: Expr | int | None) -> DataType:
    return DataType("character", 1, None if length is None else long(length))


def common_type(a: DataType, b: DataType) -> DataType:
    """The type that an operation on two numbers works in."""
    order = ("unknown", "logical", "integer", "real", "complex")
    if a.base not in order or b.base not in order:
        if a.base == b.base != "derived" or b.base == "unknown":
            return a
        raise Inexpressible(f"an operation on {a.base} and {b.base} values")
    low, high = sorted((a, b), key=lambda type: (order.index(type.base), type.kind))
    if low.base == "real":
        return DataType(high.base, max(low.kind, high.kind))
    return high
