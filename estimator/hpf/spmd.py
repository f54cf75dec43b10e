"""Writes the program that each processor runs.

Claims that all the work in a construct shares are tested outside it. Those on a loop's own index
shrink its bounds instead. Where its statements have different homes the loop covers them all, and
each keeps its test, as in a compiler's run-time resolution.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from estimator.hpf.local import Memories
from estimator.hpf.ownership import Claim, own_rank, within
from estimator.hpf.records import Run
from estimator.hpf.regions import under
from estimator.hpf.stretches import Interval, dealt, solved_claim
from estimator.hpf.tree import Part, Transfer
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
    Trip,
    Unmodelled,
    Wait,
)
from estimator.symbolic.algebra import add, both, either, maximum, minimum, mul, substitute
from estimator.symbolic.values import Atom, Index, Unknown, Value, leaves, poly

Parties = frozenset[frozenset[Claim]]  # each processor that takes part holds one of these sets

_EVERYONE: Parties = frozenset([frozenset()])


class _Setting(NamedTuple):
    """The sequential indices as this program has them, also evened out for addresses."""

    exact: dict[Atom, Value]
    even: dict[Atom, Value]
    held: frozenset[Claim] = frozenset()

    def having(self, index: Index, exact: Value, even: Value) -> _Setting:
        return _Setting(self.exact | {index: exact}, self.even | {index: even}, self.held)

    def holding(self, claims: Iterable[Claim]) -> _Setting:
        return self._replace(held=self.held.union(claims))


def _common(parties: Parties) -> list[Claim]:
    shared = frozenset.intersection(*parties) if parties else ()
    return sorted(shared, key=lambda claim: (claim.axis, repr(claim.cell)))


def _of_transfers(transfers: Sequence[Transfer]) -> Parties:
    return frozenset(frozenset(claims) for one in transfers for claims in one.parties)


class Program:
    def __init__(self, parts: Sequence[Part], run: Run, memories: Memories) -> None:
        self._run, self._memories, self._rank = run, memories, own_rank(run.ranks)
        self._inner: dict[Part, Parties] = {}  # without its own transfers, inside its own loop
        self._outer: dict[Part, Parties] = {}
        for part in reversed(parts):
            inner = frozenset().union(*(self._outer[child] for child in part.children))
            if part.is_work and part.computes and not part.is_light:
                inner |= {frozenset(within(home.claims, part.indices)) for home in part.homes}
            outer = {frozenset(within(claims, part.indices)) for claims in inner}
            outer |= _of_transfers((*part.before, *part.after))
            if part.kind == "routine" and not part.contexts and not part.is_parallel:
                outer |= _EVERYONE
            self._inner[part] = inner
            self._outer[part] = _EVERYONE if frozenset() in outer else frozenset(outer)
        self.body = self._children(parts[0], _Setting({}, {}))

    def _tests(self, claims: Iterable[Claim], setting: _Setting) -> list[Value]:
        fresh = (claim for claim in claims if claim not in setting.held)
        tests = (
            substitute(test, setting.exact) for claim in fresh for test in claim.on(self._rank)
        )
        return [self._run.follow(test) for test in tests]

    def _children(self, part: Part, setting: _Setting) -> Block:
        return _merged(node for child in part.children for node in self._part(child, setting))

    def _part(self, part: Part, setting: _Setting) -> Block:
        common = _common(self._outer[part])
        tests, setting = self._tests(common, setting), setting.holding(common)
        before, after = (
            _rewritten([one.node for one in transfers], setting.exact)
            for transfers in (part.before, part.after)
        )
        match node := part.node:
            case Scope():
                body: Block = (
                    replace(node, body=(*before, *self._children(part, setting), *after)),
                )
                return under(tests, body)
            case Loop():
                body = self._loop(part, node, setting)
            case If():
                conditions = (substitute(one, setting.exact) for one in node.conditions)
                body = under(conditions, self._children(part, setting))
            case Trip() | Unmodelled() | Send() | Recv() | Wait() | Collective():
                body = _rewritten([node], setting.exact)
            case _:
                body = (*self._children(part, setting), *self._work(part, setting))
        return under(tests, (*before, *body, *after))

    def _work(self, work: Part, setting: _Setting) -> Block:
        if not work.computes and not any(one.access for one in work.references):
            return ()
        home = work.homes[0]
        accesses = [
            self._memories.access(one, home, setting.even) for one in work.references if one.access
        ]
        compute = _joined(work.computes)
        accesses += (
            replace(a, offset=substitute(a.offset, setting.even)) for a in compute.accesses
        )
        varies = compute.varies or (bool(home.claims) and not work.is_light)
        block = (replace(compute, accesses=tuple(accesses), varies=varies),)
        if work.is_light:
            return block
        options = [self._tests(within(home.claims, work.indices), setting) for home in work.homes]
        if len(options) == 1:
            return under(options[0], block)
        anywhere = reduce(either, (reduce(both, tests, 1) for tests in options))
        return block if type(anywhere) is Unknown else under([anywhere], block)

    def _loop(self, part: Part, loop: Loop, setting: _Setting) -> Block:
        index, parties, follow = loop.index, self._inner[part], self._run.follow
        whole = Interval(0, index.trips)
        common = [claim for claim in _common(parties) if index in claim.indices]
        reaches = [self._reach(index, whole, claims) for claims in parties] or [whole]
        firsts, ends = zip(*dict.fromkeys(reaches), strict=True)
        interval = Interval(follow(reduce(minimum, firsts)), follow(reduce(maximum, ends)))
        held = [one for one in common if self._reach(index, whole, [one], True) is not None]
        count, first, step, test = interval.length, interval.first, 1, 1
        cyclic = (one for one in common if one.dealing.cyclic)
        shares = (
            (one, dealt(index, interval, one, one.axis.coordinate(self._rank))) for one in cyclic
        )
        claim, share = next(((one, share) for one, share in shares if share), (None, None))
        if claim and share:
            count, first, step, test = share.count, share.first, share.step, share.test
            held.append(claim)
        trips = follow(maximum(substitute(mul(count, test), setting.exact), 0))
        own = Index.of(index.owner, index.depth, trips)
        even = add(first, mul(poly(own), step))
        exact = substitute(share.nth(poly(own)) if share else even, setting.exact)
        if Unknown in (type(trips), type(exact)):  # too long an expression
            own = Index.of(index.owner, index.depth, substitute(index.trips, setting.exact))
            exact, even, held = poly(own), poly(own), []
        inside = setting.having(index, exact, substitute(even, setting.even)).holding(held)
        return (replace(loop, index=own, body=self._children(part, inside)),)

    def _reach(
        self, index: Index, whole: Interval, claims: Iterable[Claim], strictly: bool = False
    ) -> Interval | None:
        """The iterations in which a processor holds the claims that come in blocks."""
        for claim in sorted(claims, key=lambda claim: (claim.axis, repr(claim.cell))):
            found = None
            if index in leaves(claim.cell) and not claim.dealing.cyclic:
                found = solved_claim(index, whole, claim, self._rank, self._run.follow)
            if found is None and strictly:
                return None
            whole = found or whole
        return whole


def _joined(computes: Sequence[Compute]) -> Compute:
    return Compute(
        Operations(*map(sum, zip(*(one.operations for one in computes), strict=True))),
        tuple(access for one in computes for access in one.accesses),
        any(one.varies for one in computes),
        tuple(source for one in computes for source in one.code),
    )


def _merged(nodes: Iterable[Node]) -> Block:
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
        return replace(run[0], body=_merged(n for one in run if type(one) is If for n in one.body))
    return _joined([one for one in run if type(one) is Compute])


def _rewritten(nodes: Sequence[Node], given: dict[Atom, Value]) -> Block:
    """Transfers, with the indices around them replaced."""

    def each(node: Node) -> Iterator[Node]:
        match node:
            case Scope():
                yield replace(node, body=_rewritten(node.body, given))
            case If():
                tests = (substitute(one, given) for one in node.conditions)
                yield from under(tests, _rewritten(node.body, given))
            case Loop(index=old):
                index = Index.of(old.owner, old.depth, substitute(old.trips, given))
                yield Loop(index, _rewritten(node.body, given | {old: poly(index)}))
            case Compute():
                accesses = (replace(a, offset=substitute(a.offset, given)) for a in node.accesses)
                yield replace(node, accesses=tuple(accesses))
            case Send() | Recv():
                peer, size = substitute(node.peer, given), substitute(node.bytes, given)
                yield replace(
                    node, peer=peer, bytes=size, slot=node.slot and substitute(node.slot, given)
                )
            case Collective():
                yield replace(node, bytes=substitute(node.bytes, given))
            case _:
                yield node

    return tuple(one for node in nodes for one in each(node))
