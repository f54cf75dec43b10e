"""A light, picklable copy of fparser's tree, with names and keywords in lower case.

fparser cannot tell a subscript from a call or a constructor, so all three are an `Apply`.
Statements keep fparser's class names and the order of its items.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from estimator.diagnostics import Span


@dataclass(frozen=True, slots=True)
class Name:
    id: str


@dataclass(frozen=True, slots=True)
class Literal:
    base: str  # a type's name, or "boz"
    text: str
    kind: str | None = None


@dataclass(frozen=True, slots=True)
class Apply:
    base: Term
    args: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class Member:
    base: Term
    name: str


@dataclass(frozen=True, slots=True)
class Range:
    """A triplet, a substring or CASE range, or the bounds of one dimension."""

    first: Term | None
    last: Term | None
    step: Term | None = None


@dataclass(frozen=True, slots=True)
class Keyword:
    name: str
    value: Term


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator and its operands; "()" is parentheses and "(,)" a complex literal."""

    operator: str
    operands: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class TypeSpec:
    base: str  # an intrinsic type's name, "type" or "class"
    kind: Term | None = None
    length: Term | None = None
    name: str = ""


@dataclass(frozen=True, slots=True)
class Constructor:
    type: TypeSpec | None
    items: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class ImpliedDo:
    items: tuple[Term, ...]
    counter: Name
    range: Range


@dataclass(frozen=True, slots=True)
class Mark:
    """`*`, `:` or a statement label, standing where an expression could."""

    text: str


STAR, COLON = Mark("*"), Mark(":")
COINDEX = "p3t_coindex"  # fparser has no `a[i]`, so that is read as a component of this name

Term = (
    Name | Literal | Apply | Member | Range | Keyword | Operation | Constructor | ImpliedDo | Mark
)


@dataclass(frozen=True, slots=True)
class Node:
    kind: str
    items: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class Parsed:
    """A statement, with its label and the name of the construct that it opens."""

    node: Node
    label: str | None = None
    name: str | None = None


@dataclass(slots=True)
class Line:
    """A statement in its place. One that opens a construct has a `body` and an `end`.

    ELSE, CASE, CONTAINS and their like are the construct's `arms`, each with a body of its own.
    """

    kind: str
    items: tuple[Any, ...]
    span: Span
    label: str | None = None
    name: str | None = None
    directives: tuple[tuple[str, Span], ...] = ()
    around: tuple[tuple[str, Span], ...] = ()  # the OpenMP constructs that are open here
    after: tuple[tuple[str, Span], ...] = ()  # the directives that follow a construct's end
    independent: tuple[Line, ...] = ()  # HPF's directives for this loop
    homes: tuple[Line, ...] = ()  # and the ON clauses for its body
    body: list[Line] = field(default_factory=list)
    arms: list[Line] = field(default_factory=list)
    end: Line | None = None

    def walk(self) -> Iterator[Line]:
        yield self
        for line in (*self.body, *self.arms):
            yield from line.walk()

    @property
    def labels(self) -> list[str]:
        return [line.label for line in (self, self.end) if line and line.label]

    @property
    def contained(self) -> list[Line]:
        return [line for arm in self.arms for line in arm.body]


def parts(tree: object) -> Iterator[object]:
    """A tree and everything in it."""
    stack = [tree]
    while stack:
        top = stack.pop()
        yield top
        if isinstance(top, tuple):
            stack.extend(top)
        elif not isinstance(top, Name | Literal):
            stack.extend(getattr(top, slot) for slot in getattr(top, "__match_args__", ()))


def names(tree: object) -> set[str]:
    return {part.id for part in parts(tree) if isinstance(part, Name)}


def spelling(term: Term) -> str:
    """A designator without its subscripts, as in `grid%cells`."""
    match term:
        case Name(name):
            return name
        case Apply(base):
            return spelling(base)
        case Member(base, name):
            return f"{spelling(base)}%{name}"
    return ""
