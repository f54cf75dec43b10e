"""A greedy search: each group of arrays tries its layouts while the others keep their best."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf, prod

from estimator.api.advising import layouts
from estimator.api.advising.groups import Group, groups
from estimator.api.advising.layouts import Key, Layout
from estimator.api.results import Distribution

Plan = Mapping[Key, Layout]  # the other arrays stay as written

_GAIN = 1.001  # a smaller one is not worth a flag, or the estimates of its neighbours


class Search:
    """`time_of` gives a plan's seconds, or infinity if it fails; `time` is the empty plan's."""

    def __init__(
        self,
        written: Sequence[Distribution],
        processors: int,
        time: float,
        time_of: Callable[[Plan], float],
    ) -> None:
        self._written, self._processors, self._time_of = written, processors, time_of
        self._best: Plan = {}
        self._time = time

    def run(self, budget: int) -> bool:
        """Estimates at most so many plans, and tells whether that was all that it wanted."""
        seen: list[Plan] = [{}]
        for plan in map(self._changes, self._plans()):
            if plan in seen:
                continue
            if len(seen) > budget:
                return False
            seen.append(plan)
            if (time := self._time_of(plan)) * _GAIN < self._time:
                self._best, self._time = plan, time
        return True

    def _plans(self) -> Iterator[Plan]:
        """Lazy, so that each builds on the best before it."""
        every = groups(self._written)
        refit = {
            layouts.key(one): layouts.refitted(one, self._processors)
            for group in every
            for one in group
            if prod(one.grid) != self._processors
        }
        if self._time == inf:
            self._best = refit
        yield refit
        while True:
            before = self._time
            for group in every:
                yield from self._moves(group)
            if self._time == before:
                return

    def _moves(self, group: Group) -> Iterator[Plan]:
        first, names = group[0], [layouts.key(one) for one in group]
        for layout in layouts.uniform(first.extents, self._processors):
            yield {**self._best, **dict.fromkeys(names, layout)}
        start = None
        while start is not self._best:
            start = self._best
            centre = start.get(names[0]) or layouts.refitted(first, self._processors)
            for layout in layouts.neighbours(centre, first.extents):
                yield {**start, **dict.fromkeys(names, layout)}

    def _changes(self, plan: Plan) -> Plan:
        """Leaves out what the program already says."""
        differ = {
            name
            for one in self._written
            if (name := layouts.key(one)) in plan and layouts.of(one) != plan[name]
        }
        return {name: plan[name] for name in sorted(differ)}
