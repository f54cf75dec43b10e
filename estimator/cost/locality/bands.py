"""Loops that lie directly inside one another: the orders that they may take, and their tiles.

What stands before or after an inner loop is first split off into a nest of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

from estimator.cost.locality.dependence import may_meet
from estimator.cost.locality.nests import Projection, accesses_in
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Access, Block, Loop
from estimator.symbolic.algebra import add, mul
from estimator.symbolic.values import Atom, Index, Value, leaves, poly

MAX_PAIRS = 1500  # of accesses to one storage; with more, the order must stay

Signs = tuple[int, ...]


@dataclass(frozen=True)
class Band:
    """`before` and `after` have what surrounds the next loop, in each loop but the last."""

    indices: tuple[Index, ...]
    before: tuple[Block, ...]
    body: Block
    after: tuple[Block, ...]
    outside: frozenset[Atom]

    @classmethod
    def of(cls, loops: Sequence[Step], projection: Projection) -> "Band":
        """From loops' steps, outermost first. Each is alone in a scope that the last one holds."""
        before, after, indices = [], [], []
        for loop, inner in zip(loops, [*loops[1:], None], strict=True):
            assert type(loop.node) is Loop
            indices.append(projection.index(loop.node.index))
            if inner is not None:
                at = next(at for at, one in enumerate(loop.children) if inner in one.children)
                before.append(projection.steps(*loop.children[:at]))
                after.append(projection.steps(*loop.children[at + 1 :]))
        outside = frozenset(map(projection.index, loops[0].context.indices))
        body = projection.steps(*loops[-1].children)
        return cls(tuple(indices), tuple(before), body, tuple(after), outside)

    @property
    def is_perfect(self) -> bool:
        return not any((*self.before, *self.after))

    @property
    def is_box(self) -> bool:
        return all(leaves(index.trips).isdisjoint(self.indices) for index in self.indices)

    def permuted(self, order: Sequence[int]) -> Block:
        return self._split(_nested([self.indices[at] for at in order], self.body))

    def tiled(self, order: Sequence[int], chosen: Sequence[int], size: int) -> Block:
        """The chosen loops run over whole tiles, inside loops over those. The rest is left out."""
        over, within = [], list(self.indices)
        values: dict[Atom, Value] = {}
        for at in chosen:
            index = self.indices[at]
            assert type(index.trips) is int
            over.append(Index.of((index.owner, "tiles"), index.depth, index.trips // size))
            within[at] = Index.of(index.owner, index.depth, size)
            values[index] = add(mul(poly(over[-1]), size), poly(within[at]))
        body = Projection(0, values).block(self.body)
        return self._split(_nested([*over, *(within[at] for at in order)], body))

    def _split(self, middle: Block) -> Block:
        for depth in reversed(range(len(self.before))):
            around = self.indices[: depth + 1]
            first, last = _nested(around, self.before[depth]), _nested(around, self.after[depth])
            middle = (*first, *middle, *last)
        return middle

    def allows(self, order: Sequence[int]) -> bool:
        """Whether every dependence still runs forward."""
        return self._splits and all(_leading([one[at] for at in order]) > 0 for one in self._signs)

    def allows_tiles(self, order: Sequence[int], chosen: Sequence[int]) -> bool:
        """Two iterations may lie in one tile or in two, along each chosen loop."""
        return self.allows(order) and all(one[at] >= 0 for one in self._signs for at in chosen)

    @cached_property
    def _signs(self) -> list[Signs]:
        """How the indices may change from the source of a dependence to its sink."""
        every = [one for one in product((-1, 0, 1), repeat=len(self.indices)) if _leading(one) > 0]
        if (pairs := _pairs(self.body, self.body)) is None:
            return every
        found: set[Signs] = set()
        for a, b in pairs:
            found.update(self._refined(a, b, ()))
        return sorted(found)

    def _refined(self, a: Access, b: Access, signs: Signs) -> Iterator[Signs]:
        if self._meet(a, b, signs):
            if len(signs) < len(self.indices):
                for sign in (-1, 0, 1) if any(signs) else (0, 1):
                    yield from self._refined(a, b, (*signs, sign))
            elif any(signs):
                yield signs

    def _meet(self, a: Access, b: Access, signs: Signs) -> bool:
        return may_meet(a, b, dict(zip(self.indices, signs, strict=False)), self.outside)

    @cached_property
    def _splits(self) -> bool:
        """Whether nothing in a group of statements needs a later group's earlier iteration."""
        groups = [*enumerate(self.before), (len(self.before), self.body)]
        groups += reversed([*enumerate(self.after)])
        for (depth, early), (other, late) in combinations(groups, 2):
            if (pairs := _pairs(late, early)) is None:
                return False
            carriers = [(0,) * at + (1,) for at in range(min(depth, other) + 1)]
            if any(self._meet(a, b, signs) for a, b in pairs for signs in carriers):
                return False
        return True


def _pairs(first: Block, second: Block) -> list[tuple[Access, Access]] | None:
    others = dict.fromkeys(accesses_in(second))
    pairs = [
        (a, b)
        for a in dict.fromkeys(accesses_in(first))
        for b in others
        if (a.write or b.write)
        and (a.storage.number == b.storage.number or min(a.storage.number, b.storage.number) < 0)
    ]
    return pairs if len(pairs) <= MAX_PAIRS else None


def _leading(signs: Sequence[int]) -> int:
    return next(filter(None, signs), 0)


def _nested(indices: Sequence[Index], body: Block) -> Block:
    for index in reversed(indices) if body else ():
        body = (Loop(index, body),)
    return body
