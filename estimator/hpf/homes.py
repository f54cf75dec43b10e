"""Decides which processors run each statement.

The owners of a mapped left-hand side run it, and everyone runs one that is unmapped. But a value
that is private to an iteration, or to a statement, is computed where it is used. So the program is
walked backwards, with the homes that want each such variable; twice, for what loops carry.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from estimator.hpf.ownership import Claim, Claims, first_of, is_known, within
from estimator.hpf.records import Independent, Move, Reference, Run, Variable
from estimator.hpf.reductions import Reduction, Reductions
from estimator.hpf.regions import Regions
from estimator.hpf.temporaries import Temporaries
from estimator.hpf.tree import EVERYWHERE, Home, Part, closure
from estimator.skeleton.nodes import If, Loop
from estimator.symbolic.values import Index, leaves

Wanted = dict[Variable, dict[Home, None]]


def assign(parts: Sequence[Part], run: Run, regions: Regions) -> None:
    """Gives all work its `homes`, and each reduction its collective."""
    homes = _Homes([part for part in parts if part.is_work], run, regions)
    homes.walk(parts[0], {})
    homes.is_final = True
    homes.walk(parts[0], {})


def _merged(wanted: Wanted, more: Wanted) -> None:
    for variable, homes in more.items():
        if (known := wanted.get(variable)) is not homes:
            wanted[variable] = homes if known is None else known | homes


def _seen_from(work: Part, home: Home) -> Home:
    """With just the user's own loops that its claims follow. The others are taken to run."""
    followed = closure(home.indices, (at for claim in home.claims for at in claim.indices))
    foreign, reachable = set(followed).difference(work.indices), {*followed, *work.indices}
    conditions = (
        one
        for one in home.conditions
        if not foreign.isdisjoint(leaves(one))
        and reachable.issuperset(at for at in leaves(one) if type(at) is Index)
    )
    return Home(home.claims, followed, tuple(conditions))


def _keeps(context: Part, written: Reference) -> bool:
    """An independent loop that shared one place among its iterations would not be independent."""
    if type(context.node) is not Independent or written.variable in context.node.new:
        return True
    loops = (part.node for part in context.children[-1].children)
    own = {loop.index for loop in loops if type(loop) is Loop}
    return written.access is None or (bool(own) and own.isdisjoint(leaves(written.access.offset)))


def _widest(homes: Iterable[Home]) -> tuple[Home, ...]:
    distinct = dict.fromkeys(homes)
    return tuple(
        home for home in distinct if not any(one != home and one.covers(home) for one in distinct)
    )


def _first_known(references: Iterable[Reference]) -> Claims:
    return next((claims for one in references if (claims := one.claims) and is_known(claims)), ())


class _Homes:
    def __init__(self, works: list[Part], run: Run, regions: Regions) -> None:
        self._works, self._numbers = works, [work.first for work in works]
        self._temporaries = Temporaries(works)
        self._reductions = Reductions(works, run, regions)
        self._first = tuple(Claim(rule.dealing, 0) for rule in first_of(1, run.ranks))
        self._carried: dict[Part, Wanted] = {}
        self._defaults: dict[Part, Home | None] = {}
        self.is_final = False

    def _inside(self, part: Part) -> list[Part]:
        numbers = self._numbers
        return self._works[bisect_left(numbers, part.first) : bisect_right(numbers, part.last)]

    def walk(self, part: Part, wanted: Wanted) -> None:
        """Takes what is wanted after a part to what is wanted before it."""
        if part.is_work:
            self._settle(part, wanted)
        is_outermost = part.is_parallel and part.children and not part.contexts
        if is_outermost:  # what is private inside is neither given nor left behind
            named = [variable for variable in wanted if not variable.temporary]
            for variable in named:
                del wanted[variable]
        passing = dict(wanted) if type(part.node) is If else {}
        if type(part.node) is Loop:
            _merged(wanted, self._carried.get(part, {}))
        for child in reversed(part.children):
            self.walk(child, wanted)
        if type(part.node) is Loop and part.contexts and not part.is_independent:
            self._carried[part] = {v: homes for v, homes in wanted.items() if not v.temporary}
        _merged(wanted, passing)

    def _settle(self, work: Part, wanted: Wanted) -> None:
        written, contexts = work.written, work.contexts
        users = wanted.get(written.variable, {}) if written else {}
        homes = self._reducing(work, users) or self._stated(work, contexts)
        if not homes:
            homes = self._private(work, contexts, users)
            if written and written.access is None:
                wanted.pop(written.variable, None)
        work.homes = _widest(homes)
        self._temporaries.align_with(work)
        for read in work.reads:
            if not read.claims and (contexts or read.variable.temporary):
                _merged(wanted, {read.variable: dict.fromkeys(work.homes)})

    def _stated(self, work: Part, contexts: list[Part]) -> list[Home]:
        """By a directive, or by the owners of the left-hand side."""
        written = work.written
        if type(work.node) is Move:
            return [work.home(work.references[1].claims, work.node.indices)]
        if work.on is not None and is_known(work.on):
            if written and not written.claims:
                work.publishes = not self._is_private(written, contexts)
            return [work.home(work.on)]
        if any(part.extrinsic == "serial" for part in contexts):
            return [work.home(self._first)]
        if work.kind == "output" and not contexts and any(one.claims for one in work.reads):
            return [work.home(self._first)]
        if written is None or not written.claims:
            return []
        return [work.home(written.claims if is_known(written.claims) else _first_known(work.reads))]

    def _reducing(self, work: Part, users: Iterable[Home]) -> list[Home]:
        reduction = self._reductions.find(work)
        # Within one iteration of a parallel loop, a sum is that iteration's own affair.
        if reduction is None or any(
            one is not reduction.loop.parent for one in reduction.loop.contexts
        ):
            return []
        claims = work.on or _first_known(work.reads) or self._source(work, reduction.loop)
        if not claims or not (reduction.is_stated or self._is_spread(work, reduction, claims)):
            return []
        if self.is_final:
            self._reductions.combine(work, reduction, claims, list(users))
        return [work.home(claims)]

    def _is_spread(self, work: Part, reduction: Reduction, claims: Claims) -> bool:
        """Whether the terms of one result come from mapped data on different processors."""
        access = work.written and work.written.access
        kept = [*reduction.loop.indices, *(leaves(access.offset) if access else ())]
        if all(claim.indices.issubset(kept) for claim in claims):
            return False
        derived: set[Variable] = set()
        for other in self._inside(reduction.loop):
            branches = (part for part in other.around() if part.is_branch)
            tests = [part.children[0] for part in branches if reduction.loop.holds(part)]
            reads = (one for part in (other, *tests) for one in part.reads)
            if any(one.claims or one.variable in derived for one in reads):
                if other is work:
                    return True
                if other.written and (other.contexts or other.written.variable.temporary):
                    derived.add(other.written.variable)
        return False

    def _source(self, work: Part, loop: Part) -> Claims:
        """The owners of the nearest mapped element that the terms may come from."""
        for part in work.around():
            found = (_first_known(other.references) for other in self._inside(part))
            if claims := next((one for one in found if one and within(one, work.indices)), ()):
                return within(claims, work.indices)
            if part is loop:
                break
        return ()

    def _private(self, work: Part, contexts: list[Part], users: Iterable[Home]) -> list[Home]:
        written, parent = work.written, work.parent
        assert parent is not None
        if written is None:
            if work.is_light and not any(one.variable.temporary or contexts for one in work.reads):
                return [EVERYWHERE]
            is_test = parent.kind == "if" and work is parent.children[0]
            is_header = work.node is None and (parent.kind == "loop" or type(parent.node) is Loop)
            steered = self._inside(parent) if is_test or is_header else ()
            users = [
                home
                for one in steered
                for home in (one.homes if one.first > work.last else ())
                if home.claims or not one.is_light
            ]
        elif not self._is_private(written, contexts):
            return [work.home(())]
        return [_seen_from(work, home) for home in users] or [self._default(work, contexts)]

    def _is_private(self, written: Reference, contexts: list[Part]) -> bool:
        return written.variable.temporary or any(_keeps(one, written) for one in contexts)

    def _default(self, work: Part, contexts: list[Part]) -> Home:
        """The home of the nearest assignment in the same iteration."""
        for part in work.around() if contexts else ():
            if part not in self._defaults:
                inside = self._inside(part)
                found = [
                    (one, one.on or _first_known(filter(None, [one.written]))) for one in inside
                ]
                if part is contexts[-1]:
                    found += [(one, _first_known(one.reads)) for one in inside]
                self._defaults[part] = next((one.home(c) for one, c in found if c), None)
            if (home := self._defaults[part]) is not None:
                return home
            if part is contexts[-1]:
                break
        return EVERYWHERE
