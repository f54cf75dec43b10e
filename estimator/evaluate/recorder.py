"""Collects what evaluation does, each item under its predicate, and packs it into skeleton blocks."""

from itertools import groupby
from operator import itemgetter

from estimator.evaluate.memory.store import Memory
from estimator.evaluate.predicates import Predicate
from estimator.skeleton.nodes import Access, Block, Compute, If, Node, Operations

Item = Node | Operations | Access | None  # None: a scalar that differs between ranks was used


class Recorder:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.items: list[tuple[Predicate, Item]] = []

    def add(self, item: Item) -> None:
        self.items.append((self._memory.active, item))

    def mark(self) -> int:
        return len(self.items)

    def take(self, mark: int, base: Predicate) -> Block:
        """Remove the items since a mark, as a block that will stand under `base`."""
        items = self.items[mark:]
        del self.items[mark:]
        nodes: list[Node] = []
        for where, group in groupby(items, key=itemgetter(0)):
            body = _pack([item for _, item in group])
            if where is base:
                nodes += body
            elif where.ranks and body:
                mask = self._memory.world.selector(where, base)
                weights = [literal.weight for literal in where.beyond(base)]
                conditions = tuple(weights if mask == 1 else [mask, *weights])
                nodes += [If(conditions, body)] if conditions else body
        return tuple(nodes)


def _is_work(item: Item) -> bool:
    return item is None or type(item) is Operations or type(item) is Access


def _pack(items: list[Item]) -> Block:
    nodes: list[Node] = []
    for is_work, group in groupby(items, key=_is_work):
        run = list(group)
        if not is_work:
            nodes += run  # type: ignore[arg-type]
            continue
        counts = [item for item in run if type(item) is Operations]
        accesses = tuple(item for item in run if type(item) is Access)
        if counts or accesses:
            operations = Operations(*map(sum, zip(*counts, strict=True)))
            nodes.append(Compute(operations, accesses, any(item is None for item in run)))
    return tuple(nodes)
