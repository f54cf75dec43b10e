"""Scopes, the symbols declared in them, and look-up through USE and host association."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from estimator.diagnostics import Diagnostic, Span
from estimator.frontends.fortran.hpf.tree import Extrinsic, Mapping
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import DataType, Derived
from estimator.frontends.fortran.syntax.tree import STAR, Line, Range, Term, TypeSpec
from estimator.ir.nodes import Stmt, Variable


class Directed(NamedTuple):
    """A DISTRIBUTE or ALIGN directive among the declarations."""

    how: Mapping
    span: Span


@dataclass(eq=False, slots=True)
class Symbol:
    """What the declarations say of a name. `type` and `operand` are worked out at first use.

    Besides Fortran's attributes there are "dummy", "result", "data" (set by a DATA statement),
    "foreign" (from a module that was not given) and "doubtful" (implicit, or perhaps foreign).
    HPF adds its own, and "mapped" for what needs a `Map` even without a `mapping`.
    """

    name: str
    scope: Scope
    span: Span
    spec: TypeSpec | None = None
    attributes: set[str] = field(default_factory=set)
    shape: tuple[Range, ...] = ()
    length: Term | None = None
    initial: Term | None = None
    common: str | None = None
    linked_as: str | None = None  # by BIND(C)
    procedure: Scope | None = None
    interface: str | None = None  # the procedure that it is declared to be like
    formula: tuple[tuple[Term, ...], Term] | None = None  # of a statement function
    pointer: Term | None = None  # the Cray pointer that holds its address
    mapping: Directed | None = None
    shadow: tuple[Term, ...] = ()
    type: DataType | None = None
    operand: Operand | None = None
    resolving: bool = False

    @property
    def indirect(self) -> bool:
        return not self.attributes.isdisjoint(("pointer", "allocatable"))

    @property
    def assumed_shape(self) -> bool:
        return bool(self.shape) and self.shape[0].last is None and not self.indirect

    @property
    def assumed_size(self) -> bool:
        return bool(self.shape) and self.shape[-1].last == STAR

    @property
    def callable(self) -> bool:
        marks = ("external", "intrinsic")
        return self.procedure is not None or not self.attributes.isdisjoint(marks)


@dataclass(slots=True)
class Use:
    module: Scope
    renames: dict[str, str]  # local name to the module's
    only: bool

    def remote(self, name: str) -> str | None:
        if name in self.renames:
            return self.renames[name]
        return None if self.only or name in self.renames.values() else name


@dataclass(eq=False, slots=True)
class Scope:
    """A program unit, interface body, derived type's members or construct.

    `key` starts the keys of its statics, which its ENTRYs share; `called_as` is its key in the IR.
    """

    kind: str
    name: str
    key: str
    line: Line
    host: Scope | None = None
    called_as: str = ""
    symbols: dict[str, Symbol] = field(default_factory=dict)
    types: dict[str, Derived] = field(default_factory=dict)
    generics: dict[str, list[str]] = field(default_factory=dict)
    namelists: dict[str, list[str]] = field(default_factory=dict)
    templates: dict[str, Symbol] = field(default_factory=dict)
    arrangements: dict[str, Symbol] = field(default_factory=dict)
    extrinsic: Extrinsic | None = None  # if its own heading says
    warnings: list[Diagnostic] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    access: dict[str, str] = field(default_factory=dict)  # the default is under ""
    implicit: dict[str, TypeSpec | None] = field(default_factory=dict)
    attributes: set[str] = field(default_factory=set)
    commons: dict[str, list[Symbol]] = field(default_factory=dict)
    linked_commons: dict[str, str] = field(default_factory=dict)
    equivalences: list[tuple[Term, ...]] = field(default_factory=list)
    data: list[Line] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    dummies: list[str] = field(default_factory=list)  # "*" for an alternate return
    result: Symbol | None = None
    statements: list[Line] = field(default_factory=list)
    routines: list[Scope] = field(default_factory=list)
    captured: set[str] = field(default_factory=set)  # names that internal procedures mention
    mentioned: set[str] = field(default_factory=set)  # by its own statements, if it has those
    shared_storage: dict[str, tuple[Variable, int]] | None = None
    prologue: list[Stmt] = field(default_factory=list)
    statics: list[Variable] = field(default_factory=list)  # locals made static for their sake
    serials: Iterator[int] = field(default_factory=count)
    exported: dict[str, list[tuple[Scope, str]]] = field(default_factory=dict)

    @property
    def routine(self) -> Scope:
        """The program unit that this scope is, or is a construct of."""
        return self.host.routine if self.host and self.kind in ("block", "construct") else self

    @property
    def model(self) -> Extrinsic:
        """HPF's extrinsic kind, its own or its host's."""
        return self.host.model if self.host and self.extrinsic is None else self.extrinsic or ""

    def declare(self, name: str, span: Span) -> Symbol:
        if name not in self.symbols:
            self.symbols[name] = Symbol(name, self, span)
        return self.symbols[name]

    def construct(self, kind: str, line: Line) -> Scope:
        key = f"{self.key}#{next(self.serials)}"
        return Scope(kind, self.name, key, line, self, serials=self.serials)

    def _declarers(self, name: str) -> list[tuple[Scope, str]]:
        """The scopes that declare a name, here or through USE, with what each calls it."""
        tables = (
            self.symbols,
            self.types,
            self.generics,
            self.namelists,
            self.templates,
            self.arrangements,
        )
        found = [(self, name)] if any(name in table for table in tables) else []
        for use in self.uses:
            if remote := use.remote(name):
                found += use.module.exports(remote)
        return found

    def exports(self, name: str) -> list[tuple[Scope, str]]:
        if name not in self.exported:
            private = self.access.get(name, self.access.get("")) == "private"
            self.exported[name] = [] if private else list(dict.fromkeys(self._declarers(name)))
        return self.exported[name]

    def visible(self, name: str) -> Iterator[tuple[Scope, str]]:
        yield from self._declarers(name)
        if self.host:
            yield from self.host.visible(name)

    def find(self, name: str) -> Symbol | None:
        if symbol := self.symbols.get(name):
            return symbol
        return next((s.symbols[n] for s, n in self.visible(name) if n in s.symbols), None)

    def find_type(self, name: str) -> Derived | None:
        return next((s.types[n] for s, n in self.visible(name) if n in s.types), None)

    def find_namelist(self, name: str) -> tuple[Scope, list[str]] | None:
        scope, name = next(self.visible(name), (self, name))
        return (scope, scope.namelists[name]) if name in scope.namelists else None

    def specifics(self, generic: str) -> list[Symbol]:
        """The procedures of every interface of this name that no nearer variable hides."""
        found: list[Symbol] = []
        for scope, name in self.visible(generic):
            if name in scope.generics:
                found += filter(None, map(scope.find, scope.generics[name]))
            elif name in scope.symbols and not found:
                break
        return found

    def reaches(self, attribute: str) -> bool:
        """Whether this scope or a host has an attribute, its own or taken from a module."""
        return attribute in self.attributes or bool(self.host and self.host.reaches(attribute))

    def implicit_type(self, name: str) -> TypeSpec | None:
        if name[0] in self.implicit:
            return self.implicit[name[0]]
        if self.host and "interface" not in self.attributes:
            return self.host.implicit_type(name)
        return TypeSpec("integer" if name[0] in "ijklmn" else "real")
