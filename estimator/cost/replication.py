"""Finds computation that repeats the same operations on the same values on several ranks.

A nest is an outermost loop with no communication in it, or a `Compute` outside any such loop. It
is replicated unless it depends on the rank other than through a mask, or reads distinct storage.
Storage is distinct if a message fills it or a nest that is not replicated writes it, anywhere in
the program. The order of reads and writes is ignored, which errs toward finding less.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from estimator.polyhedra.nests import conjuncts
from estimator.skeleton.nodes import Block, Collective, Compute, If, Loop, Node, Recv, Scope, Send
from estimator.symbolic.values import Value, Vector, varies

_SAME_RESULT = frozenset({"bcast", "allreduce", "allgather", "allgatherv"})

Masks = frozenset[Value]
Use = tuple[int, Masks]  # a storage's number, and the masks under which it is used

_NO_MASKS: Masks = frozenset()


@dataclass(slots=True)
class _Effects:
    communicates: bool = False
    uniform: bool = True
    reads: set[Use] = field(default_factory=set)
    writes: set[Use] = field(default_factory=set)

    def include(self, inner: "_Effects", uniform: bool, masks: Masks) -> None:
        self.communicates |= inner.communicates
        self.uniform &= uniform and inner.uniform
        if not self.communicates:
            self.reads |= _under(inner.reads, masks)
            self.writes |= _under(inner.writes, masks)


def _under(uses: set[Use], masks: Masks) -> set[Use]:
    return {(storage, inner | masks) for storage, inner in uses} if masks else uses


def replicated(body: Block) -> set[int]:
    """The ids of the `Compute`s that lie only in replicated nests."""
    survey = _Survey()
    survey.find_nests(body, True, _NO_MASKS)
    apart = survey.not_replicated()
    alike = _computes([node for at, (node, _) in enumerate(survey.nests) if at not in apart])
    return alike and alike - _computes([survey.nests[at][0] for at in apart])


def _computes(pending: list[Node]) -> set[int]:
    found, seen = set(), set()
    while pending:
        node = pending.pop()
        if type(node) is Compute:
            found.add(id(node))
        elif isinstance(node, Loop | If | Scope) and id(node.body) not in seen:
            seen.add(id(node.body))
            pending += node.body
    return found


def _header(node: Loop | If | Scope) -> tuple[bool, Masks]:
    """Whether a node's bounds and conditions are the same on all ranks, but for its masks."""
    if type(node) is not If:
        return type(node) is not Loop or not varies(node.index.trips), _NO_MASKS
    conditions = list(conjuncts(node.conditions))
    masks = frozenset(value for value in conditions if type(value) is Vector)
    return not any(varies(value) for value in conditions if value not in masks), masks


class _Survey:
    def __init__(self) -> None:
        self.nests: list[tuple[Node, _Effects]] = []
        self._received: set[int] = set()
        self._agreed: set[int] = set()  # storage that a collective makes the same on all ranks
        self._blocks: dict[int, _Effects] = {}
        self._searched: set[tuple[int, bool, Masks]] = set()

    def find_nests(self, block: Block, uniform: bool, masks: Masks) -> None:
        if (key := (id(block), uniform, masks)) in self._searched:
            return
        self._searched.add(key)
        for node in block:
            match node:
                case Loop() | If() | Scope() if not self._is_nest(node):
                    same, more = _header(node)
                    self.find_nests(node.body, uniform and same, masks | more)
                case Loop() | Scope() | Compute():
                    effects = _Effects()
                    effects.include(self._effects((node,)), uniform, masks)
                    self.nests.append((node, effects))
                case Collective(into=into) if into:
                    agreed = node.kind in _SAME_RESULT and not varies(node.comm.group)
                    (self._agreed if agreed else self._received).add(into.number)
                case Recv(into=into) if into:
                    self._received.add(into.number)

    def _is_nest(self, node: Loop | If | Scope) -> bool:
        is_loop = type(node) is Loop or (type(node) is Scope and node.region.kind == "loop")
        return is_loop and not self._body_effects(node.body).communicates

    def _body_effects(self, block: Block) -> _Effects:
        if (effects := self._blocks.get(id(block))) is None:
            effects = self._blocks[id(block)] = self._effects(block)
        return effects

    def _effects(self, block: Block) -> _Effects:
        effects = _Effects()
        for node in block:
            match node:
                case Compute():
                    effects.uniform &= not node.varies
                    for access in node.accesses:
                        uses = effects.writes if access.write else effects.reads
                        uses.add((access.storage.number, _NO_MASKS))
                        effects.uniform = effects.uniform and not varies(access.offset)
                case Loop() | If() | Scope():
                    effects.include(self._body_effects(node.body), *_header(node))
                case Send() | Recv() | Collective():
                    return _Effects(communicates=True)
        return effects

    def not_replicated(self) -> set[int]:
        """Positions in `nests`."""
        written_under: dict[int, set[Masks]] = defaultdict(set)
        for _, effects in self.nests:
            for storage, masks in effects.writes:
                if storage not in self._agreed:
                    written_under[storage].add(masks)
        readers: dict[int, list[int]] = defaultdict(list)
        pending = []
        for at, (_, effects) in enumerate(self.nests):
            for storage, masks in effects.reads:
                readers[storage].append(at)
                # Some of the ranks that read it may have missed a write.
                partial = any(not theirs <= masks for theirs in written_under[storage])
                effects.uniform &= not partial and storage not in self._received
            if not effects.uniform:
                pending.append(at)
        apart = set()
        while pending:
            if (at := pending.pop()) not in apart:
                apart.add(at)
                for storage, _ in self.nests[at][1].writes:
                    pending += readers.pop(storage, ())
        return apart
