"""The cache misses of each block of straight-line code on one rank.

Going up, each step gets its footprint and the lines that it fetches more than once. Going down, a
step hands its children those, and its own first touches that missed. A loop whose index shapes the
loops inside it, as in a triangle, is cut into a few stretches that are each taken as rectangular.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from estimator.cost.cache.eviction import Level
from estimator.cost.cache.footprints import Footprint, lines_of
from estimator.cost.cache.references import Window, footprint
from estimator.cost.cache.reuse import Extent, History, merged, repeated
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Compute, If, Loop

MAX_STRETCHES = 24
NEST_BUDGET = 1000  # steps and accesses, for the stretches of one nest
TOTAL_BUDGET = 50_000  # after so many, no loop is cut


class Levels(NamedTuple):
    """Caches of one line size: as a thread has them, and as all of a rank's threads do."""

    thread: Sequence[Level]
    team: Sequence[Level]


class _Edge(NamedTuple):
    """For one run of a parent: a child's runs, its share of first touches, and its refetches."""

    child: _Visit
    runs: float
    share: float
    lost: Sequence[float] = ()


@dataclass(slots=True)
class _Visit:
    footprint: Footprint
    lines: float
    edges: list[_Edge]
    block: Step | None = None
    runs: float = 0.0
    missed: list[float] = field(default_factory=list)  # first touches, in all its runs


def misses_per_run(program: Step, rank: int, levels: Levels) -> dict[Step, list[float]]:
    """For each block that the rank runs, the lines that a mean run fetches into each level."""
    walk = _Walk(levels)
    top = walk.visit(program, Window(rank), {}, 0)
    top.runs, top.missed = 1.0, [top.lines] * len(levels.thread)
    totals: dict[Step, list[float]] = {}
    for visit in reversed(walk.visits):
        if visit.block is not None:
            sums = totals.setdefault(visit.block, [0.0] * (1 + len(visit.missed)))
            for at, amount in enumerate((visit.runs, *visit.missed)):
                sums[at] += amount
        for child, runs, share, lost in visit.edges:
            child.runs += visit.runs * runs
            for at, missed in enumerate(visit.missed):
                child.missed[at] += missed * share + (visit.runs * lost[at] if lost else 0.0)
    return {
        block: [amount / runs for amount in missed]
        for block, (runs, *missed) in totals.items()
        if runs > 0
    }


def _stretches(trips: int, wanted: int) -> list[tuple[int, int]]:
    """Each stretch's first index and length. The ends stand alone, to keep the extremes."""
    if wanted <= 1:
        return [(0, trips)]
    if trips <= wanted + 2:
        return [(at, 1) for at in range(trips)]
    cuts = [0, *(1 + (trips - 2) * at // wanted for at in range(wanted + 1)), trips]
    return [(first, end - first) for first, end in pairwise(cuts)]


class _Walk:
    def __init__(self, levels: Levels) -> None:
        self.levels = levels
        self.visits: list[_Visit] = []  # children first
        self._extents: dict[int, Extent] = {}
        self._spent = 0

    def _new(self, footprint: Footprint, edges: list[_Edge], block: Step | None = None) -> _Visit:
        visit = _Visit(footprint, lines_of(footprint), edges, block)
        visit.missed = [0.0] * len(self.levels.thread)
        self.visits.append(visit)
        return visit

    def _levels_for(self, step: Step) -> Sequence[Level]:
        """Between shared loops, each thread is taken to come back to the data that it had."""
        spread = step.forks and not step.place.shared and not step.starts_threads
        return self.levels.team if spread else self.levels.thread

    def visit(self, step: Step, window: Window, seen: dict[Step, _Visit], cuts: int) -> _Visit:
        """`seen` has the steps visited in this window; `cuts` is the stretches a loop gets."""
        match node := step.node:
            case Compute():
                for access in node.accesses:
                    if (storage := access.storage).number not in self._extents:
                        extent = Extent(window.size_of(storage), storage.alignment)
                        self._extents[storage.number] = extent
                line = self.levels.thread[0].line
                return self._new(footprint(node.accesses, window, line), [], step)
            case Loop():
                return self._loop(step, node, window, cuts)
            case If() if (chance := step.weight_on(window.rank)) < 1:
                body = self._body(step, window, seen, cuts)
                rare = {
                    group: [piece.thinned(chance) for piece in pieces]
                    for group, pieces in body.footprint.items()
                }
                return self._new(rare, [_Edge(body, chance, 1.0)])
        return self._body(step, window, seen, cuts)

    def _body(self, step: Step, window: Window, seen: dict[Step, _Visit], cuts: int) -> _Visit:
        parts = []
        for child in step.children:
            if (child.children or not child.communicates) and child.weight_on(window.rank) > 0:
                if child not in seen:
                    seen[child] = self.visit(child, window, seen, cuts)
                parts.append(seen[child])
        return self._sequence(step, parts)

    def _sequence(self, step: Step, parts: list[_Visit]) -> _Visit:
        if len(parts) == 1:
            return parts[0]
        levels = self._levels_for(step)
        history = History(levels)
        touches = [history.touch(part.footprint) if part.lines else (0.0, []) for part in parts]
        new = sum(lines for lines, _ in touches) or 1.0
        edges = [
            _Edge(part, 1.0, lines / new, lost)
            for part, (lines, lost) in zip(parts, touches, strict=True)
        ]
        return self._new(merged([part.footprint for part in parts]), edges)

    def _loop(self, step: Step, loop: Loop, window: Window, cuts: int) -> _Visit:
        trips = round(window.value(loop.index.trips))
        if trips <= 0:
            return self._new({}, [])
        wanted = 1
        if loop.index in step.shaping and self._spent < TOTAL_BUDGET:
            cuts = cuts or round((NEST_BUDGET / step.size) ** (1 / step.irregular))
            wanted = cuts = min(max(cuts, 2 if step.irregular > 1 else 8), MAX_STRETCHES)
        parts = []
        stretches = _stretches(trips, wanted)
        for first, count in stretches:
            body = self._body(step, window.inside(loop.index, first, count), {}, cuts)
            whole, lost = repeated(body.footprint, count, self._levels_for(step), self._extents)
            parts.append(self._new(whole, [_Edge(body, count, 1.0, lost)]))
        self._spent += step.size * (len(stretches) - 1) * (step.irregular == 1)
        return self._sequence(step, parts)
