"""A part of one rank's program as a small skeleton of its own, to rewrite and model again."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from estimator.cost.cache.references import on_rank
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Access, Block, Compute, If, Loop, Node, Scope
from estimator.symbolic.algebra import reapply, rebuild
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Apply, Atom, Index, Poly, Symbol, Value, Vector, poly


class Projection:
    """Values as they are on one rank, at the symbols' witnesses. `fixed` replaces indices."""

    def __init__(self, rank: int, fixed: dict[Atom, Value] | None = None) -> None:
        self._rank, self._atoms = rank, dict(fixed or {})

    def value(self, value: Value) -> Value:
        if type(value) is Vector:
            number: int | float = value.array[self._rank].item()
            return number
        if type(value) is not Poly:
            return value
        return rebuild(value, self._atom, lambda factor: on_rank(factor, self._rank))

    def index(self, index: Index) -> Index:
        return Index.of(index.owner, index.depth, self.value(index.trips))

    def _atom(self, atom: Atom) -> Value:
        if atom not in self._atoms:
            match atom:
                case Symbol():
                    self._atoms[atom] = atom.witness
                case Index():
                    self._atoms[atom] = poly(self.index(atom))
                case Apply():
                    self._atoms[atom] = reapply(atom.name, *map(self.value, atom.args))
                case _:
                    self._atoms[atom] = poly(atom)
        return self._atoms[atom]

    def access(self, access: Access) -> Access:
        storage = access.storage
        if storage.size is not None and type(storage.size) is not int:
            storage = replace(storage, size=self.value(storage.size))
        return replace(access, storage=storage, offset=self.value(access.offset))

    def steps(self, *steps: Step) -> Block:
        """Only what touches memory, and without scopes."""
        return tuple(node for step in steps for node in self.nodes(step.node, self._inside(step)))

    def _inside(self, step: Step) -> Block:
        return self.steps(*step.children) if step.weight_on(self._rank) > 0 else ()

    def block(self, block: Block) -> Block:
        return tuple(new for node in block for new in self.nodes(node, self.block(_body(node))))

    def nodes(self, node: Node | None, body: Block) -> Block:
        match node:
            case Compute() if node.accesses:
                return (Compute(node.operations, tuple(map(self.access, node.accesses))),)
            case Loop() if body:
                return (Loop(self.index(node.index), body),)
            case If() if body:
                return (If(tuple(map(self.value, node.conditions)), body),)
        return body


def _body(node: Node) -> Block:
    return node.body if isinstance(node, Loop | If | Scope) else ()


def in_the_middle(step: Step, rank: int) -> Projection:
    """With each loop around a step at its middle iteration."""
    middle: dict[Atom, Value] = {}
    for index in step.context.indices:
        middle[index] = max(0, int(evaluate(index.trips, middle, rank)) // 2)
    return Projection(rank, middle)


def accesses_in(block: Block) -> Iterator[Access]:
    for node in block:
        yield from node.accesses if type(node) is Compute else accesses_in(_body(node))


def with_accesses(block: Block, change: Callable[[Access], Access]) -> Block:
    def changed(node: Node) -> Node:
        if isinstance(node, Loop | If):
            return replace(node, body=with_accesses(node.body, change))
        assert type(node) is Compute
        return Compute(node.operations, tuple(map(change, node.accesses)))

    return tuple(map(changed, block))


def below(step: Step, rank: int) -> list[Step]:
    """A step and those inside it that a rank runs, each once."""
    found, waiting = {step: None}, [step]
    while waiting:
        for child in waiting.pop().children:
            if child not in found and child.weight_on(rank) > 0:
                found[child] = None
                waiting.append(child)
    return list(found)
