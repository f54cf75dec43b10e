"""Builds and rewrites blocks of the skeleton."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from estimator.polyhedra.nests import conjuncts
from estimator.skeleton.nodes import (
    Block,
    Collective,
    Compute,
    If,
    Loop,
    Node,
    Operations,
    Recv,
    Scope,
    Send,
)
from estimator.symbolic.algebra import both, substitute
from estimator.symbolic.values import Atom, Index, Unknown, Value, Vector, poly


class TooLongError(Exception):
    """A value has outgrown what an expression may hold."""


def simplified(conditions: Iterable[Value]) -> tuple[Value, ...] | None:
    """Those on the rank alone come first, as one mask. None if they never hold."""
    mask: Value = 1
    rest = []
    for condition in dict.fromkeys(conjuncts(conditions)):
        if type(condition) is Unknown:
            raise TooLongError
        if type(condition) in (int, Vector):
            mask = both(mask, condition)
        else:
            rest.append(condition)
    return None if mask == 0 else tuple(rest if mask == 1 else (mask, *rest))


def under(conditions: Iterable[Value], body: Sequence[Node]) -> Block:
    if (tests := simplified(conditions)) is None or not body:
        return ()
    return (If(tests, tuple(body)),) if tests else tuple(body)


def joined(computes: Sequence[Compute]) -> Compute:
    return Compute(
        Operations(*map(sum, zip(*(one.operations for one in computes), strict=True))),
        tuple(access for one in computes for access in one.accesses),
        any(one.varies for one in computes),
        tuple(source for one in computes for source in one.code),
    )


def merged(nodes: Iterable[Node]) -> Block:
    """Neighbouring statements under the same conditions are one block."""
    runs: list[list[Node]] = []
    for node in nodes:
        last = runs[-1][-1] if runs else None
        is_same = type(last) is If and type(node) is If and last.conditions == node.conditions
        if is_same or type(last) is type(node) is Compute:
            runs[-1].append(node)
        else:
            runs.append([node])
    return tuple(_united(run) for run in runs)


def _united(run: list[Node]) -> Node:
    if len(run) == 1:
        return run[0]
    if type(run[0]) is If:
        return replace(run[0], body=merged(n for one in run if type(one) is If for n in one.body))
    return joined([one for one in run if type(one) is Compute])


def rewritten(nodes: Sequence[Node], given: dict[Atom, Value]) -> Block:
    """Transfers, with the indices around them replaced."""

    def each(node: Node) -> Iterator[Node]:
        match node:
            case Scope():
                yield replace(node, body=rewritten(node.body, given))
            case If():
                tests = (substitute(one, given) for one in node.conditions)
                yield from under(tests, rewritten(node.body, given))
            case Loop(index=old):
                index = Index.of(old.owner, old.depth, substitute(old.trips, given))
                if type(index.trips) is Unknown:
                    raise TooLongError
                yield Loop(index, rewritten(node.body, given | {old: poly(index)}))
            case Compute():
                accesses = (replace(a, offset=substitute(a.offset, given)) for a in node.accesses)
                yield replace(node, accesses=tuple(accesses))
            case Send() | Recv():
                peer, size = substitute(node.peer, given), substitute(node.bytes, given)
                if Unknown in (type(peer), type(size)):
                    raise TooLongError
                yield replace(
                    node, peer=peer, bytes=size, slot=node.slot and substitute(node.slot, given)
                )
            case Collective():
                yield replace(node, bytes=substitute(node.bytes, given))
            case _:
                yield node

    return tuple(one for node in nodes for one in each(node))
