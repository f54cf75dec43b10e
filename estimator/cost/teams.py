"""Which of a rank's threads run each block, and what OpenMP's constructs cost them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from estimator.cost.steps import Place, Step
from estimator.diagnostics import Diagnostic, Span
from estimator.ir.nodes import For, Team, While
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Compute, Region, Scope
from estimator.symbolic.values import Array


class Crew(NamedTuple):
    """Of a `team`, so many threads are `busy` at once. Between them they make `copies` runs."""

    team: int = 1
    busy: int = 1
    copies: int = 1


def _team(region: Region) -> Team | None:
    return region.source.hints.team if isinstance(region.source, For | While) else None


class Teams:
    def __init__(self, steps: Sequence[Step], machine: Machine, threads: int) -> None:
        self._machine, self._threads, self._steps = machine, threads, steps
        self._crew = cache(self._find_crew)
        self._regions = {step.node.region: None for step in steps if type(step.node) is Scope}
        # A parallel region is no node of the skeleton, so its first loop pays for it.
        first: dict[Span, Region] = {}
        for region in sorted(self._regions, key=lambda region: region.span):
            if (team := _team(region)) and team.region:
                first.setdefault(team.region, region)
        self._forking = set(first.values())

    def crew(self, place: Place) -> Crew:
        return self._crew(place.open)

    def inside(self, step: Step) -> Crew:
        assert type(step.node) is Scope
        return self._crew(step.place.open | {step.node.region})

    def _find_crew(self, regions: frozenset[Region]) -> Crew:
        shares = [region.workshare for region in regions if region.workshare]
        teams = [team for region in regions if (team := _team(region))]
        if not shares and not teams:
            return Crew()
        sizes = [share.threads for share in shares] + [team.threads for team in teams]
        size = max(filter(None, sizes), default=self._threads)
        runs = {team.runs for team in teams}
        if shares:
            return Crew(size, 1 if "in turn" in runs else size)
        if "one" in runs:
            return Crew(size)
        return Crew(size, 1 if "in turn" in runs else size, size)

    def overhead(self, step: Step) -> float:
        """The seconds that one run of a loop spends to fork, wait, reduce and join."""
        assert type(step.node) is Scope
        region, share = step.node.region, step.node.region.workshare
        if step.place.shared or not (share or region in self._forking):
            return 0.0
        if (size := self.inside(step).team) == 1:
            return 0.0
        node, hertz = self._machine.node, self._machine.core.frequency
        fork_join = node.fork_join.seconds(hertz)
        seconds = fork_join if region in self._forking or (share and share.forks) else 0.0
        if share and share.waits and not share.forks:
            seconds += node.barrier.seconds(hertz) if node.barrier else fork_join / 2
        if share and share.reduces:
            seconds += node.reduction.seconds(hertz)
        return float(seconds * (size / 2) ** node.team_growth)

    def dispatching(self, chunks: Array, threads: int, seconds: Array) -> Array:
        """What taking chunks adds to a loop of so many seconds. Threads take them one at a time."""
        each = self._machine.node.dispatch.seconds(self._machine.core.frequency)
        added: Array = np.maximum(chunks * each / threads, chunks * each / 2 - seconds)
        return added

    def first_touched_alone(self) -> set[int]:
        """The arrays that are first written outside a shared loop, and so lie in one domain."""
        alone: dict[int, bool] = {}
        for step in self._steps:
            for access in step.node.accesses if type(step.node) is Compute else ():
                if access.write and step.context.indices:
                    alone.setdefault(access.storage.number, self.crew(step.place).busy == 1)
        return {number for number, is_alone in alone.items() if is_alone}

    def assumptions(self) -> Iterator[Diagnostic]:
        for region in self._regions:
            if not (share := region.workshare):
                continue
            size = share.threads or self._threads
            for clause in share.unread if size > 1 else ():
                taken = {
                    "schedule": "static" if share.schedule == "runtime" else "well-chosen chunks",
                    "collapse": "1",
                    "num_threads": f"{size}",
                    "if": "true",
                }
                message = f"the `{clause}` clause is not a plain number; assumed {taken[clause]}"
                if clause == "schedule" and share.schedule == "runtime":
                    message = "the schedule is chosen at run time; assumed static"
                yield Diagnostic("openmp-clause", message, region.span, "only times rest on this")
            if share.locks and size > 1:
                yield Diagnostic(
                    "openmp-locks",
                    "this shared loop has a critical, atomic or ordered construct; assumed that"
                    " threads wait only for the loops in a critical one",
                    region.span,
                    "only times rest on this; they are too short if it is reached often",
                )
