"""Reduces a skeleton to what counting needs, so that equal subtrees become one object.

Addresses, tags and order are dropped, and a loop of fixed length whose index nothing counts by
becomes a multiplier. A thousand iterations that were written out are then one shape, repeated.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field

from estimator.polyhedra.nests import conjuncts, variables
from estimator.skeleton.nodes import (
    Block,
    Collective,
    Compute,
    If,
    Loop,
    Region,
    Scope,
    Send,
    Trip,
    Unmodelled,
)
from estimator.symbolic.algebra import le
from estimator.symbolic.values import Atom, Chance, Index, Value, leaves

# A figure is one of these, or the name of a collective. `trips` are those of the nearest loop.
# `repeated` flops are the same on every rank that does them; `original` are the first such rank's.
FIGURES = frozenset({"flops", "messages", "bytes", "trips", "repeated", "original"})


@dataclass(frozen=True, slots=True, eq=False)
class Body:
    """What a block counts itself, and the shapes in it, each with its number of repeats."""

    own: dict[str, int]
    children: dict[Shape, int]
    doubts: frozenset[str]  # counts that are assumed if the block runs
    free: frozenset[Atom]  # the outer indices and the chances that counts depend on
    present: frozenset[str]  # counts that would change if the block ran more or less often
    regions: int  # a bit for each region inside


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """A body under an index, conditions or a region. A send's has the size as its `payload`."""

    body: Body
    index: Index | None
    conditions: tuple[Value, ...]
    region: Region | None
    payload: Value
    assumed: bool
    free: frozenset[Atom]
    present: frozenset[str]
    regions: int


@dataclass(slots=True)
class _Draft:
    own: dict[str, int] = field(default_factory=dict)
    children: dict[Shape, int] = field(default_factory=dict)
    doubts: frozenset[str] = frozenset()

    def count(self, figure: str, amount: int) -> None:
        if amount:
            self.own[figure] = self.own.get(figure, 0) + amount

    def hold(self, shape: Shape, repeats: int = 1) -> None:
        if shape.present or shape.regions:
            self.children[shape] = self.children.get(shape, 0) + repeats

    def merge(self, body: Body, repeats: int) -> None:
        if repeats > 0:
            for figure, amount in body.own.items():
                self.count(figure, amount * repeats)
            for shape, times in body.children.items():
                self.hold(shape, times * repeats)
            self.doubts |= body.doubts


class Shapes:
    """Makes the shapes of one skeleton. `replicated` holds the ids of its replicated `Compute`s."""

    def __init__(self, replicated: Container[int]) -> None:
        self.bits: dict[Region, int] = {}
        self._replicated = replicated
        self._blocks: dict[int, Body] = {}
        self._bodies: dict[Hashable, Body] = {}
        self._shapes: dict[Hashable, Shape] = {}
        self._sends: dict[Hashable, Shape] = {}
        self._real_peers: dict[Value, tuple[Value, ...]] = {}

    def of(self, block: Block) -> Shape:
        return self._shape(self._block(block))

    def values(self) -> Iterable[Value]:
        """Every value that a count depends on."""
        for shape in self._shapes.values():
            yield from (*shape.conditions, shape.payload, shape.index.trips if shape.index else 0)

    def _block(self, block: Block) -> Body:
        if (known := self._blocks.get(id(block))) is not None:
            return known
        draft = _Draft()
        for node in block:
            match node:
                case Compute():
                    draft.count("flops", flops := node.operations.flops)
                    if id(node) in self._replicated:
                        draft.count("repeated", flops)
                case Trip():
                    draft.count("trips", 1)
                case Scope():
                    body = self._block(node.body)
                    draft.hold(self._shape(body, region=node.region, assumed=node.assumed))
                case Loop():
                    self._loop(node, draft)
                case If():
                    self._branch(node, draft)
                case Send():
                    draft.hold(self._send(node))
                    if "messages" in node.assumed:  # even if the default peer is no rank
                        draft.doubts |= node.assumed
                case Collective():
                    draft.count(node.kind if node.slot is None else f"i{node.kind}", 1)
                case Unmodelled():
                    draft.doubts |= node.counts
        body = self._blocks[id(block)] = self._body(draft)
        return body

    def _loop(self, loop: Loop, draft: _Draft) -> None:
        body, trips = self._block(loop.body), loop.index.trips
        if type(trips) is int and not loop.assumed and loop.index not in body.free:
            draft.merge(body, trips)
        else:
            assumed = loop.assumed or _guessed(trips)
            draft.hold(self._shape(body, index=loop.index, assumed=assumed))

    def _branch(self, branch: If, draft: _Draft) -> None:
        conditions = tuple(conjuncts(branch.conditions))
        if not conditions:
            draft.merge(self._block(branch.body), 1)
        elif 0 not in conditions:
            body = self._block(branch.body)
            draft.hold(self._shape(body, conditions=conditions, assumed=_guessed(*conditions)))

    def _send(self, send: Send) -> Shape:
        key = send.peer, send.bytes, send.assumed
        if key not in self._sends:
            if send.peer not in self._real_peers:
                self._real_peers[send.peer] = tuple(conjuncts([le(0, send.peer)]))
            conditions = self._real_peers[send.peer]
            doubts = send.assumed | {"bytes"} if _guessed(send.bytes) else send.assumed
            sent = 0 not in conditions
            body = self._body(_Draft({"messages": 1}, {}, doubts) if sent else _Draft())
            self._sends[key] = self._shape(
                body,
                conditions=conditions,
                payload=send.bytes if sent else 0,
                assumed=_guessed(*conditions),
            )
        return self._sends[key]

    def _body(self, draft: _Draft) -> Body:
        key = tuple(draft.own.items()), tuple(draft.children.items()), draft.doubts
        if (body := self._bodies.get(key)) is None:
            present = draft.doubts.union(
                (figure if figure in FIGURES else "collectives" for figure in draft.own),
                *{shape.present for shape in draft.children},
            )
            free = frozenset[Atom]().union(*(shape.free for shape in draft.children))
            regions = 0
            for shape in draft.children:
                regions |= shape.regions
            body = Body(draft.own, draft.children, draft.doubts, free, present, regions)
            self._bodies[key] = body
        return body

    def _shape(
        self,
        body: Body,
        *,
        index: Index | None = None,
        conditions: tuple[Value, ...] = (),
        region: Region | None = None,
        payload: Value = 0,
        assumed: bool = False,
    ) -> Shape:
        key = body, index, conditions, region, payload, assumed
        if (shape := self._shapes.get(key)) is None:
            free, present, regions = body.free, body.present, body.regions
            if index:
                free = (free - {index}) | variables(index.trips)
            if conditions or payload != 0:
                free = free.union(*map(variables, (*conditions, payload)))
                present = present if payload == 0 else present | {"bytes"}
            if region:
                regions |= self.bits.setdefault(region, 1 << len(self.bits))
                present = present - {"trips"} if region.kind == "loop" else present
            shape = self._shapes[key] = Shape(*key, free, present, regions)
        return shape


def _guessed(*values: Value) -> bool:
    return any(type(atom) is Chance and atom.assumed for value in values for atom in leaves(value))
