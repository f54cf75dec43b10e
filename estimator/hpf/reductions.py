"""Finds the loops that only accumulate into an unmapped variable, and their collectives."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from math import prod
from typing import NamedTuple

from estimator.hpf.ownership import Axis, Claims, own_rank, within
from estimator.hpf.records import Independent, Move, Run, Variable
from estimator.hpf.regions import Regions
from estimator.hpf.tree import Home, Part, Transfer
from estimator.skeleton.nodes import Collective, Communicator
from estimator.symbolic.algebra import add, floordiv, mul, multiplied, sub, summed
from estimator.symbolic.values import Index, Value


class Reduction(NamedTuple):
    """`loop` gives a result for each point of `results`. Equal keys share a collective."""

    loop: Part
    key: Hashable
    variable: Variable
    results: tuple[Index, ...]
    is_stated: bool  # by an intrinsic or a clause


class Reductions:
    def __init__(self, works: Sequence[Part], run: Run, regions: Regions) -> None:
        self._works, self._run, self._regions = works, run, regions
        self._uses: dict[Variable, list[Part]] = defaultdict(list)
        self._keys: dict[Part, Hashable] = {}
        self._done: set[Hashable] = set()
        for work in works:
            for variable in {one.variable for one in work.references}:
                self._uses[variable].append(work)
            if work.kind == "accumulates" and work.written:
                self._keys[work] = work.written.variable
            elif work.parent and work.parent.is_branch and work is work.parent.children[0]:
                self._note_search(work, work.parent)

    def _note_search(self, test: Part, branch: Part) -> None:
        """`if (a(i) > most) most = a(i)`, with any other scalars that are set beside it."""
        arms = [part for arm in branch.children[1:] for part in (arm, *arm.children)]
        written = {part: part.written for part in arms if part.written}
        tested = {one.variable for part in (test, *test.children) for one in part.reads}
        is_scalar = all(one.access is None and not one.claims for one in written.values())
        if is_scalar and any(one.variable in tested for one in written.values()):
            self._keys |= dict.fromkeys((test, *written), branch)

    def find(self, work: Part) -> Reduction | None:
        """The loop over which some work may be a reduction."""
        if (written := work.written) is None or written.claims or type(work.node) is Move:
            return None
        variable = written.variable
        for part in reversed(list(work.around())):
            if type(part.node) is Independent and variable in part.node.reduced:
                return Reduction(part.children[-1], variable, variable, (), True)
        if work not in self._keys or (variable.temporary and written.access):
            return None
        loops, key = [part for part in work.around() if part.kind == "loop"], self._keys[work]
        if variable.temporary and loops and loops[0].is_implicit:
            later = (use for use in self._uses[variable] if use.first > work.last)
            reader = next((use for use in later if use not in self._keys), work)
            if reader is not work and loops[0].holds(reader) and reader.indices == work.indices:
                return None  # a running count, as in PACK
            results = [at for at in reader.indices[len(loops[0].indices) :] if at in work.indices]
            return Reduction(loops[0], key, variable, tuple(results), True)
        others = [use for use in self._uses[variable] if use not in self._keys]
        loops = [loop for loop in loops if not any(map(loop.holds, others))]
        if not loops or ("reductions" in self._run.without and not variable.temporary):
            return None
        return Reduction(loops[-1], key, variable, (), False)

    def combine(
        self, work: Part, reduction: Reduction, claims: Claims, users: Collection[Home]
    ) -> None:
        """Adds the collective: among the terms' owners if only they use the result."""
        loop, key, variable, results, _ = reduction
        if (loop, key) in self._done:
            return
        self._done.add((loop, key))
        ranks, rank = self._run.ranks, own_rank(self._run.ranks)
        kept = within(claims, (*loop.indices, *results))
        reduced = [claim.axis for claim in claims if claim not in kept]
        size = multiplied((variable.size, *(index.trips for index in results)))
        comm = Communicator(0, ranks, rank)
        parties: Claims = ()
        if users and all(set(kept) <= set(home.claims) for home in users):
            if not reduced:
                return
            if (
                ranks % (members := prod(axis.processors for axis in reduced)) == 0
                and members < ranks
            ):
                comm, parties = _along(reduced, rank), within(kept, loop.indices)
                shares = prod(claim.axis.processors for claim in kept if claim not in parties)
                size = floordiv(add(size, shares - 1), shares)
        mapped = (
            one for part in self._works if loop.holds(part) for one in part.reads if one.claims
        )
        name = variable.name or next((one.array.name for one in mapped if one.array), "")
        collective = self._regions.guarded(parties, Collective(work.span, "allreduce", comm, size))
        scope = self._regions.scope(work, "reduction", name, loop, collective)
        loop.after.append(Transfer(scope, (parties,)))


def _along(axes: Sequence[Axis], rank: Value) -> Communicator:
    """Groups the processors that differ only along these axes."""
    sizes = [axis.processors for axis in axes]
    group = sub(rank, summed(mul(axis.coordinate(rank), axis.stride) for axis in axes))
    member = summed(mul(axis.coordinate(rank), prod(sizes[:at])) for at, axis in enumerate(axes))
    return Communicator(group, prod(sizes), member)
