"""The sequential program as a tree that analysis can annotate, with every call written out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.hpf.ownership import Claims
from estimator.hpf.records import Independent, Move, OnHome, Record, Reference, Statement
from estimator.ir import nodes as ir
from estimator.polyhedra.nests import conjuncts
from estimator.skeleton.nodes import Compute, If, Loop, Node, Scope, Trip
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Atom, Chance, Index, Value, leaves

MAX_PARTS = 400_000


class Home(NamedTuple):
    """The processors that hold all the claims at some point of these loops and conditions."""

    claims: Claims = ()
    indices: tuple[Index, ...] = ()
    conditions: tuple[Value, ...] = ()

    def covers(self, other: Home) -> bool:
        return all(set(mine) <= set(theirs) for mine, theirs in zip(self, other, strict=True))


EVERYWHERE = Home()


@dataclass(eq=False, slots=True)
class Part:
    """A construct, or with no `node` some work that stands between statements.

    `indices` and `conditions` are those around it, less chances. Parts are numbered in order: this
    one is `first`, and `last` is the last inside it. Transfers stand `before` and `after` it.
    """

    node: Record | None
    parent: Part | None
    span: Span
    indices: tuple[Index, ...] = ()
    conditions: tuple[Value, ...] = ()
    first: int = 0
    last: int = 0
    children: list[Part] = field(default_factory=list)
    computes: list[Compute] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    on: Claims | None = None
    homes: tuple[Home, ...] = ()
    publishes: bool = False  # under ON, it computes unmapped data that all the others need
    before: list[Transfer] = field(default_factory=list)
    after: list[Transfer] = field(default_factory=list)

    @property
    def kind(self) -> str:
        match self.node:
            case Statement(kind=kind):
                return kind
            case Scope(region=region):
                return region.kind
        return ""

    @property
    def is_work(self) -> bool:
        is_statement = self.kind in ("plain", "accumulates", "output")
        return is_statement or self.node is None or type(self.node) is Move

    @property
    def is_branch(self) -> bool:
        return self.kind in ("if", "if-jump")

    @property
    def is_implicit(self) -> bool:
        source = self.node.region.source if type(self.node) is Scope else None
        return type(source) is ir.For and source.implicit

    @property
    def extrinsic(self) -> str:
        source = self.node.region.source if type(self.node) is Scope else None
        return source.extrinsic if type(source) is ir.Routine else ""

    @property
    def is_parallel(self) -> bool:
        """Whether what it holds may run on some of the processors without the others."""
        if type(self.node) is Independent or self.extrinsic in ("local", "serial"):
            return True
        return self.is_work and any(one.claims for one in self.references if one.write)

    @property
    def is_independent(self) -> bool:
        """Whether the nearest loop is."""
        scope = next((part for part in (self, *self.around()) if part.kind == "loop"), None)
        return bool(scope and scope.parent and type(scope.parent.node) is Independent)

    @property
    def contexts(self) -> list[Part]:
        """The parallel parts around it, from the inside out."""
        return [part for part in self.around() if part.is_parallel]

    @property
    def is_light(self) -> bool:
        """Index arithmetic, which goes wherever its loop goes."""
        return not any(one.access or one.claims for one in self.references) and not any(
            one.operations.flops or one.accesses for one in self.computes
        )

    @property
    def written(self) -> Reference | None:
        return next((one for one in self.references if one.write), None)

    @property
    def reads(self) -> list[Reference]:
        return [one for one in self.references if not one.write]

    @property
    def routine(self) -> str:
        scopes = (part.node for part in (self, *self.around()) if type(part.node) is Scope)
        return next((scope.region.routine for scope in scopes), "")

    def around(self) -> Iterator[Part]:
        part = self.parent
        while part is not None:
            yield part
            part = part.parent

    def holds(self, other: Part) -> bool:
        return self.first <= other.first <= self.last

    def home(self, claims: Claims, indices: tuple[Index, ...] = ()) -> Home:
        """With only the loops that bear on it, so that equal homes are equal."""
        indices = (*self.indices, *indices)
        used: list[Atom] = [index for index in indices if extremes(index.trips)[0] < 1]
        used += (atom for claim in claims for atom in claim.indices)
        used += (atom for condition in self.conditions for atom in leaves(condition))
        return Home(claims, closure(indices, used), self.conditions)


class Transfer(NamedTuple):
    """Each processor in it holds one set of `parties`, and none holds all the `quiet` claims."""

    node: Node
    parties: tuple[Claims, ...]
    quiet: Claims = ()


def closure(indices: Sequence[Index], used: Iterable[Atom]) -> tuple[Index, ...]:
    """Those of the indices that are used, or that the trips of such depend on."""
    wanted = set(used)
    for index in reversed(indices):
        if index in wanted:
            wanted |= leaves(index.trips)
    return tuple(index for index in indices if index in wanted)


def chances(part: Part) -> list[Chance]:
    conditions = part.node.conditions if type(part.node) is If else ()
    return [atom for one in conditions for atom in leaves(one) if type(atom) is Chance]


def grow(body: Sequence[Record]) -> list[Part]:
    """Every part in order, the root first."""
    parts = [root := Part(If((), ()), None, Span(""))]
    _fill(root, body, parts, [])
    return parts


def _add(node: Record | None, parent: Part, parts: list[Part], on: list[Claims]) -> Part:
    if len(parts) >= MAX_PARTS:
        message = f"with its calls written out, this HPF program has over {MAX_PARTS:,} statements"
        help = "start further down with --entry"
        raise InputError(Diagnostic("step-limit", message, parent.span, help))
    indices, conditions, span = parent.indices, parent.conditions, parent.span
    if type(parent.node) is Loop:
        indices = (*indices, parent.node.index)
    elif type(parent.node) is If:
        for one in conjuncts(parent.node.conditions):
            if one not in conditions and Chance not in map(type, leaves(one)):
                conditions = (*conditions, one)
    if isinstance(node, Statement | Move | Scope):
        span = node.region.span if isinstance(node, Scope) else node.span
    part = Part(node, parent, span, indices, conditions, len(parts), len(parts))
    part.on = on[-1] if on else None
    if type(node) is Move:
        part.references = [node.source, node.target]
    parts.append(part)
    parent.children.append(part)
    return part


def _fill(part: Part, body: Sequence[Record], parts: list[Part], on: list[Claims]) -> None:
    """`on` has the open ON blocks. One whose end was jumped over ends with its iteration."""
    depth, work = len(on), part if part.is_work else None
    for node in body:
        if isinstance(node, Compute | Reference):
            work = work or _add(None, part, parts, on)
            if isinstance(node, Compute):
                work.computes.append(node)
            else:
                work.references.append(node)
            continue
        work = part if part.is_work else None
        if isinstance(node, OnHome):
            on[:] = on[:-1] if node.claims is None else [*on, node.claims]
            continue
        if isinstance(node, Trip):
            del on[depth:]
        child = _add(node, part, parts, on)
        if isinstance(node, Statement | Independent | Loop | If | Scope):
            _fill(child, node.body, parts, on)
    if isinstance(part.node, Scope | Loop):
        del on[depth:]
    part.last = len(parts) - 1
