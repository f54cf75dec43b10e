"""Writes the program that each processor runs.

Claims that all the work in a construct shares are tested outside it. Those on a loop's own index
shrink its bounds instead. Where its statements have different homes the loop covers them all, and
each keeps its test, as in a compiler's run-time resolution.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from estimator.hpf.blocks import TooLongError, joined, merged, rewritten, under
from estimator.hpf.local import Memories
from estimator.hpf.ownership import Claim, Claims, own_rank, within
from estimator.hpf.records import Run
from estimator.hpf.stretches import Interval, Share, dealt, solved_claim
from estimator.hpf.tree import Part, Transfer
from estimator.skeleton.nodes import (
    Block,
    Collective,
    If,
    Loop,
    Recv,
    Scope,
    Send,
    Trip,
    Unmodelled,
    Wait,
)
from estimator.symbolic.algebra import add, all_of, either, maximum, minimum, mul, substitute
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

    def transfers(self, transfers: Sequence[Transfer]) -> Block:
        nodes = [one.node for one in transfers if not (one.quiet and self.held >= set(one.quiet))]
        return rewritten(nodes, self.exact)


def _sorted(claims: Iterable[Claim]) -> list[Claim]:
    return sorted(claims, key=lambda claim: (claim.axis, repr(claim.cell)))


def _common(parties: Parties) -> list[Claim]:
    return _sorted(frozenset.intersection(*parties) if parties else ())


class Program:
    def __init__(self, parts: Sequence[Part], run: Run, memories: Memories) -> None:
        self._run, self._memories, self._rank = run, memories, own_rank(run.ranks)
        self._inner: dict[Part, Parties] = {}  # without its own transfers, inside its own loop
        self._outer: dict[Part, Parties] = {}
        self._quiet: dict[Part, set[Claims]] = {}  # of the transfers at and inside it
        for part in reversed(parts):
            transfers = (*part.before, *part.after)
            inner = frozenset().union(*(self._outer[child] for child in part.children))
            if part.is_work and part.computes and not part.is_light:
                inner |= {frozenset(within(home.claims, part.indices)) for home in part.homes}
            outer = {frozenset(within(claims, part.indices)) for claims in inner}
            outer |= {frozenset(claims) for one in transfers for claims in one.parties}
            if part.kind == "routine" and not part.contexts and not part.is_parallel:
                outer |= _EVERYONE
            self._inner[part] = inner
            self._outer[part] = _EVERYONE if frozenset() in outer else frozenset(outer)
            quiet = {one.quiet for one in transfers if one.quiet}
            self._quiet[part] = quiet.union(*(self._quiet[child] for child in part.children))
        self.body = self._children(parts[0], _Setting({}, {}))

    def _tests(self, claims: Iterable[Claim], setting: _Setting) -> list[Value]:
        tests = (test for one in claims if one not in setting.held for test in one.on(self._rank))
        return [self._run.follow(substitute(test, setting.exact)) for test in tests]

    def _children(self, part: Part, setting: _Setting) -> Block:
        return merged(node for child in part.children for node in self._part(child, setting))

    def _part(self, part: Part, setting: _Setting) -> Block:
        common = _common(self._outer[part])
        tests, setting = self._tests(common, setting), setting.holding(common)
        before, after = setting.transfers(part.before), setting.transfers(part.after)
        body: Block
        match node := part.node:
            case Scope():
                body = (*before, *self._children(part, setting), *after)
                return under(tests, [replace(node, body=body)])
            case Loop():
                body = self._loop(part, node, setting)
            case If():
                conditions = (substitute(one, setting.exact) for one in node.conditions)
                body = under(conditions, self._children(part, setting))
            case Trip() | Unmodelled() | Send() | Recv() | Wait() | Collective():
                body = rewritten([node], setting.exact)
            case _:
                body = (*self._children(part, setting), *self._work(part, setting))
        return under(tests, (*before, *body, *after))

    def _work(self, work: Part, setting: _Setting) -> Block:
        if not work.computes:
            return ()
        home, compute, given = work.homes[0], joined(work.computes), setting.even
        accesses = [
            self._memories.access(one, home, given) for one in work.references if one.access
        ]
        accesses += (replace(one, offset=substitute(one.offset, given)) for one in compute.accesses)
        varies = compute.varies or (bool(home.claims) and not work.is_light)
        block = (replace(compute, accesses=tuple(accesses), varies=varies),)
        if work.is_light:
            return block
        options = [self._tests(within(home.claims, work.indices), setting) for home in work.homes]
        if len(options) == 1:
            return under(options[0], block)
        anywhere = reduce(either, map(all_of, options))
        return block if type(anywhere) is Unknown else under([anywhere], block)

    def _loop(self, part: Part, loop: Loop, setting: _Setting) -> Block:
        try:
            return self._shrunk(part, loop, setting)
        except TooLongError:
            return self._stretch(part, loop, Interval(0, loop.index.trips), [], setting)

    def _shrunk(self, part: Part, loop: Loop, setting: _Setting) -> Block:
        """A pipeline's messages are in a processor's first and last trips, which are split off."""
        index, parties, follow = loop.index, self._inner[part], self._run.follow
        whole = Interval(0, index.trips)
        reaches = [self._reach(index, whole, claims) for claims in parties] or [whole]
        firsts, ends = zip(*dict.fromkeys(reaches), strict=True)
        first, end = follow(reduce(minimum, firsts)), follow(reduce(maximum, ends))
        common = [claim for claim in _common(parties) if index in claim.indices]
        setting = setting.holding(one for one in common if self._shrinks(index, one))
        cyclic = [one for one in common if one.dealing.cyclic]
        quiet = [
            claim
            for claims in self._quiet[part]
            if all(self._shrinks(index, one, part.indices) for one in claims)
            for claim in claims
        ]
        if not quiet or cyclic:
            return self._stretch(part, loop, Interval(first, end), cyclic, setting)
        core = self._reach(index, Interval(first, end), quiet)
        start = follow(minimum(core.first, maximum(end, first)))
        stop = follow(maximum(core.end, start))
        return (
            *self._stretch(part, loop, Interval(first, start), [], setting),
            *self._stretch(part, loop, Interval(start, stop), [], setting.holding(quiet)),
            *self._stretch(part, loop, Interval(stop, end), [], setting),
        )

    def _stretch(
        self, part: Part, loop: Loop, interval: Interval, cyclic: list[Claim], setting: _Setting
    ) -> Block:
        """A loop over some iterations; of those, over the ones that a cyclic claim leaves."""
        index = loop.index
        share = Share(1, interval.length, interval.first, 1, lambda n: add(interval.first, n))
        for claim in cyclic:
            if found := dealt(index, interval, claim, claim.axis.coordinate(self._rank)):
                share, setting = found, setting.holding([claim])
                break
        count = substitute(mul(share.count, share.test), setting.exact)
        own = Index.of(index.owner, index.depth, self._run.follow(maximum(count, 0)))
        exact = substitute(share.nth(poly(own)), setting.exact)
        even = substitute(add(share.first, mul(poly(own), share.step)), setting.even)
        if Unknown in (type(own.trips), type(exact), type(even)):
            raise TooLongError
        body = self._children(part, setting.having(index, exact, even))
        return (replace(loop, index=own, body=body),) if own.trips != 0 else ()

    def _shrinks(self, index: Index, claim: Claim, around: Sequence[Index] | None = None) -> bool:
        """Whether a claim holds in one interval of a loop, given the loops `around` it."""
        if claim.dealing.cyclic or index not in leaves(claim.cell):
            return False
        if around is not None and not claim.indices.issubset((*around, index)):
            return False
        whole = Interval(0, index.trips)
        return solved_claim(index, whole, claim, self._rank, self._run.follow) is not None

    def _reach(self, index: Index, interval: Interval, claims: Iterable[Claim]) -> Interval:
        for claim in _sorted(claims):
            if self._shrinks(index, claim):
                found = solved_claim(index, interval, claim, self._rank, self._run.follow)
                interval = found or interval
        return interval
