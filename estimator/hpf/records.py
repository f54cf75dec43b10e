"""What evaluation adds to an HPF program's sequential skeleton. None of it outlasts `spmd`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from estimator.diagnostics import Diagnostic, Span
from estimator.hpf.ownership import Array, Claims
from estimator.hpf.positions import Position, offset_by
from estimator.skeleton.nodes import Access, Block, Distributed, Node, Region
from estimator.symbolic.algebra import near, sub
from estimator.symbolic.values import Chance, Index, Value

Kind = Literal["plain", "accumulates", "output", "if", "if-jump"]


@dataclass(frozen=True, slots=True)
class Variable:
    """A storage's number and an offset in it. A `temporary` is the front end's."""

    number: int
    offset: int
    size: int = field(compare=False)
    name: str = field(compare=False)
    temporary: bool = field(compare=False)


@dataclass(frozen=True, slots=True)
class Reference:
    """A read or write. An element of a mapped `array` or of a temporary has a `position`."""

    variable: Variable
    write: bool
    access: Access | None = None
    array: Array | None = None
    position: Position = ()
    steers: bool = False  # an element of an integer array, which may be a subscript

    @property
    def claims(self) -> Claims:
        return self.array.claims(self.position) if self.array else ()

    @property
    def member(self) -> Value | None:
        """The offset in its element, if it is only a part of one."""
        array, access = self.array, self.access
        if array is None or access is None or access.size >= array.element:
            return None
        steps = tuple(zip(map(near, self.position), array.strides, strict=True))
        return sub(access.offset, offset_by(array.start, steps))


@dataclass(frozen=True, slots=True)
class Statement:
    """One that `accumulates` is `v = v + ...` or the like. An IF has its test first."""

    kind: Kind
    span: Span
    body: Records


@dataclass(frozen=True, slots=True)
class Independent:
    """Holds an INDEPENDENT loop or a FORALL."""

    new: frozenset[Variable]
    reduced: frozenset[Variable]
    body: Records


@dataclass(frozen=True, slots=True)
class Move:
    """The elements at all values of the indices go to new owners.

    One that is `lasting` outdates what was fetched before it, as a write does.
    """

    pattern: str
    name: str
    span: Span
    indices: tuple[Index, ...]
    source: Reference
    target: Reference
    lasting: bool = False


@dataclass(frozen=True, slots=True)
class OnHome:
    """Starts an ON block, or with no claims ends it."""

    claims: Claims | None


@dataclass(frozen=True, slots=True)
class Pieces:
    """The local routine that this stands in has each processor's own piece of an array."""


Record = Node | Reference | Statement | Independent | Move | OnHome | Pieces
Records = tuple[Record, ...]


class Run(NamedTuple):
    """What the compiler needs of an evaluation.

    `follow` settles comparisons of symbols as they go at the witness, and notes the domain.
    `is_guess` says whether a chance is a default, which then becomes an assumption.
    """

    ranks: int
    without: frozenset[str]
    follow: Callable[[Value], Value]
    assume: Callable[[Diagnostic], None]
    is_guess: Callable[[Chance], bool]


class Compiled(NamedTuple):
    """A program as its processors run it. `sequential` has its loops alone, on the first."""

    body: Block
    sequential: Block | None = None
    transfers: tuple[Region, ...] = ()
    distributions: tuple[Distributed, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
