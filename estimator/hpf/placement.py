"""Places each fetch outside every loop in which no earlier write reaches what it fetches.

isl decides that, with symbols at their witnesses. What is not affine is taken to overlap, as a
compiler would take it. A result goes back to its owners after the independent loops around it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from estimator.hpf.needs import Need
from estimator.hpf.ownership import is_known
from estimator.hpf.records import Move, Reference, Run, Variable
from estimator.hpf.tree import Part, chances
from estimator.polyhedra.relations import Image, may_reach
from estimator.skeleton.nodes import Loop
from estimator.symbolic.algebra import add, eq, lt, negation, substitute
from estimator.symbolic.values import Atom, Index, Unknown, Value, poly


class Placement:
    def __init__(self, works: Sequence[Part], run: Run) -> None:
        self._run = run
        self._writes: dict[Variable, list[tuple[Part, Reference]]] = defaultdict(list)
        for work in works:
            for reference in (
                work.references if type(work.node) is not Move or work.node.lasting else ()
            ):
                if reference.write:
                    self._writes[reference.variable].append((work, reference))
        self._is_barrier = cache(_is_barrier)

    def place(self, need: Need) -> Part:
        """The outermost loop that the transfer leaves, or else its statement."""
        place = need.work
        if type(place.node) is Move or "vectorisation" in self._run.without:
            return place
        if need.reference.write:
            loops = self.leavable(need.work)
            return [place, *(one for one in loops if one.is_implicit or one.is_independent)][-1]
        for loop in self.leavable(need.work):
            if not loop.is_implicit and self._is_held(need, loop):
                break
            place = loop
        return self._statement_start(need, place)

    def leavable(self, work: Part) -> Iterator[Part]:
        """The loops around some work, up to a routine or a branch on data."""
        inner, masked = work, False
        for part in work.around():
            is_test = part.is_branch and inner is part.children[0]
            masked |= not is_test and self._is_barrier(part)
            if part.kind == "routine" and not part.contexts and not part.is_parallel:
                return
            if part.kind == "loop":
                if masked and not part.is_implicit:  # the mask of a WHERE is no branch
                    return
                masked = False
                yield part
            inner = part

    def is_written(self, variable: Variable, loop: Part) -> bool:
        return any(loop.holds(work) for work, _ in self._writes[variable])

    def is_steered(self, need: Need, loop: Part) -> bool:
        """Whether a loop changes anything that a subscript which is not known may come from."""
        sources = (one for one in need.work.reads if one.steers or one.access is None)
        return any(self.is_written(one.variable, loop) for one in sources)

    def _statement_start(self, need: Need, place: Part) -> Part:
        """An array statement may be several nests, which share their messages."""
        siblings = place.parent.children if place.parent else [place]
        for earlier in reversed(siblings[: siblings.index(place)]):
            is_piece = earlier.is_implicit or (earlier.is_work and type(earlier.node) is not Move)
            if not is_piece or earlier.span != place.span:
                break
            if self.is_written(need.reference.variable, earlier):
                break
            place = earlier
        return place

    def _is_held(self, need: Need, loop: Part) -> bool:
        is_unknown = Unknown in map(type, need.position)
        if is_unknown and not loop.is_independent and self.is_steered(need, loop):
            return True
        meetings = [
            image
            for work, reference in self._writes[need.reference.variable]
            if loop.holds(work)
            for image in _meetings(need, work, reference, loop)
        ]
        if not may_reach(meetings):
            return False
        if not is_known(need.owners) or not is_known(need.home):
            return True
        rank = Index.of("rank", 0, self._run.ranks)
        runs, owns = (
            [
                test
                for one, cell in claims
                for test in one.holds_affinely(cell, one.axis.coordinate(poly(rank)))
            ]
            for claims in (need.home, need.owners)
        )
        return may_reach(
            [
                Image((*indices, rank), (*conditions, *runs, negation(test)))
                for indices, conditions, _ in meetings
                for test in owns
            ]
        )


def _is_barrier(part: Part) -> bool:
    if part.is_branch:
        test = part.children[0]
        return any(one.claims for work in (test, *test.children) for one in work.references)
    return bool(chances(part))


def _meetings(need: Need, work: Part, reference: Reference, loop: Part) -> Iterator[Image]:
    """The pairs of instances, in one run of a loop, in which the write comes first."""
    own = (*work.indices, *(work.node.indices if type(work.node) is Move else ()))
    twins: dict[Atom, Value] = {}
    indices = list(need.indices)
    for index in own[len(loop.indices) :]:
        indices.append(Index.of("twin", len(twins), substitute(index.trips, twins)))
        twins[index] = poly(indices[-1])
    same = [*need.conditions, *(substitute(one, twins) for one in work.conditions)]
    if reference.array and reference.array.layout == need.array.layout:
        pairs = zip(need.position, reference.position, strict=True)
        same += (eq(at, substitute(other, twins)) for at, other in pairs)
        mine, theirs = need.reference.member, reference.member
        if mine is not None and theirs is not None and reference.access:
            theirs = substitute(theirs, twins)
            same += lt(mine, add(theirs, reference.access.size)), lt(theirs, add(mine, need.size))
    shared = [part for part in work.around() if part.holds(need.work) and loop.holds(part)]
    for part in reversed(shared):
        if type(part.node) is Loop:
            mine, theirs = poly(part.node.index), twins[part.node.index]
            if not part.is_independent:
                yield Image(tuple(indices), (*same, lt(theirs, mine)))
            same.append(eq(mine, theirs))
    if work.last < need.work.first or (work is not need.work and need.work.holds(work)):
        yield Image(tuple(indices), tuple(same))
