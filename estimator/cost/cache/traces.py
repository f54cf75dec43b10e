"""The lines that a program touches, in order, for the iterations and sets that are kept.

Each access is followed down its loops for all iterations at once, as arrays. It gets a time between
0 and 1 and a weight: how many real accesses it stands for. Sorting by time gives the trace.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.paths import ONCE, Path, conditions_of, thinning
from estimator.cost.cache.sampling import Plan
from estimator.cost.cache.sets import Sieve, orbits, spread
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Loop
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Array, Atom, Index, Value


class TooLongError(Exception):
    """The trace has outgrown its limit."""


class _Points(NamedTuple):
    """Runs of a body. Each has its indices, a stretch of time and a weight.

    One stands for so many neighbouring `draws` of a branch on data.
    """

    indices: dict[Atom, Array]
    start: Array
    span: Array
    weight: Array
    draws: int = 1

    def at(self, rows: Array) -> _Points:
        indices = {index: values[rows] for index, values in self.indices.items()}
        return _Points(indices, self.start[rows], self.span[rows], self.weight[rows], self.draws)

    def luck(self) -> Array:
        """For each, a number from 0 to 1 that looks random, and is the same for every access."""
        bits = (self.start + self.span).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        return np.asarray((bits >> np.uint64(11)) / 2.0**53)


class _Segments(NamedTuple):
    """Stretches of a loop, each in the run of a `row`, touched at `every` so many iterations.

    The first is at `start` in time, and an iteration takes `span`.
    """

    row: Array
    first: Array
    touches: Array
    start: Array
    span: Array
    weight: Array
    every: int


class Trace(NamedTuple):
    """Lines in order, numbered among those kept. Each has a weight, and the number of its path.

    `totals` has each path's weight in all the sets.
    """

    lines: Array
    weights: Array
    paths: Array
    totals: Array


class Tracer:
    """Keeps the lines that pass a sieve. Raises TooLongError past `limit` accesses."""

    def __init__(
        self,
        plans: Mapping[Step, Plan],
        bases: Mapping[int, int],
        rank: int,
        sieve: Sieve,
        limit: int,
    ) -> None:
        self._plans, self._bases, self._rank, self._line = plans, bases, rank, sieve.line
        self._sieve, self._room = sieve, limit
        self._columns: list[tuple[Array, ...]] = []

    def trace(self, paths: Sequence[Path]) -> Trace:
        self._totals = np.zeros(len(paths))
        self._follow(list(enumerate(paths)), 0, _Points({}, np.zeros(1), np.ones(1), np.ones(1)))
        if not self._columns:
            nothing = np.zeros(0, dtype=np.int64)
            return Trace(nothing, nothing, nothing, self._totals)
        times, lines, weights, numbers = map(np.concatenate, zip(*self._columns, strict=True))
        self._columns.clear()
        order = np.argsort(times, kind="stable")
        lines = lines.astype(np.int32) if lines.max(initial=0) < 2**31 else lines
        return Trace(lines[order], weights[order], numbers[order], self._totals)

    def _follow(self, paths: list[tuple[int, Path]], depth: int, points: _Points) -> None:
        """Paths that agree in their next hop, and in how they are thinned there, go on together."""
        parties: dict[tuple[Step, float, float, int, bool], list[tuple[int, Path]]] = {}
        for number, path in paths:
            if depth == len(path.hops):
                self._touch(number, path, points)
                continue
            hop = path.hops[depth]
            thinned = thinning(hop, self._plans.get(hop.step, Plan()), self._line)
            parties.setdefault((*hop[:3], *thinned), []).append((number, path))
        for (step, start, span, every, hits), party in parties.items():
            here = points._replace(
                start=points.start + points.span * start, span=points.span * span
            )
            if type(step.node) is Loop:
                index, others = step.node.index, []
                segments = self._segments(index, self._plans[step], here, every)
                for number, path in party:
                    if depth + 1 == len(path.hops) and path.sweeps:
                        self._sweep(number, path, index, here, segments, hits)
                    else:
                        others.append((number, path))
                if others and len(segments.row):
                    self._follow(others, depth + 1, self._iterations(index, here, segments, hits))
            elif len((inside := self._taken(step, here)).start):
                self._follow(party, depth + 1, inside)

    def _values(self, value: Value, points: _Points) -> Array:
        return np.broadcast_to(evaluate(value, points.indices, self._rank), len(points.start))

    def _addresses(self, path: Path, points: _Points) -> list[Array]:
        """For each line that the access spans."""
        access = path.access
        offsets = self._values(access.offset, points).astype(np.int64, copy=False)
        base = self._bases[access.storage.number]
        return [offsets + (base + part) for part in range(0, max(access.size, 1), self._line)]

    def _keep(self, number: int, times: Array, addresses: Array, weights: Array) -> None:
        self._room -= len(times)
        self._fit(0)
        numbers = np.full(len(times), number, dtype=np.int16)
        lines = self._sieve.renumbered(addresses)
        self._columns.append((times, lines, weights.astype(np.float32), numbers))

    def _fit(self, count: float) -> None:
        if count > self._room:
            raise TooLongError

    def _touch(self, number: int, path: Path, points: _Points) -> None:
        times = points.start + points.span * path.start
        for addresses in self._addresses(path, points):
            self._totals[number] += points.weight.sum()
            kept = np.flatnonzero(self._sieve.keeps(addresses))
            self._keep(number, times[kept], addresses[kept], points.weight[kept])

    def _sweep(
        self, number: int, path: Path, index: Index, points: _Points, runs: _Segments, hits: bool
    ) -> None:
        """Makes only those touches of an innermost loop that fall on the sets that are kept."""
        stride = path.hops[-1].stride or 0
        origin = points._replace(indices={**points.indices, index: np.zeros(1, dtype=np.int64)})
        for addresses in self._addresses(path, origin):
            firsts = addresses[runs.row] + runs.first * stride
            self._totals[number] += runs.weight @ (runs.first == 0 if hits else runs.touches)
            self._fit(runs.touches.sum(dtype=float) / self._sieve.group)
            if self._sieve.group == 1:
                run, along = spread(runs.touches)
            else:
                run, along = orbits(self._sieve, stride * runs.every).met(firsts, runs.touches)
            along *= runs.every
            weights = runs.weight[run] * (runs.first[run] + along == 0 if hits else 1)
            times = runs.start[run] + runs.span[run] * (along + path.start)
            self._keep(number, times, firsts[run] + along * stride, weights)

    def _taken(self, step: Step, points: _Points) -> _Points:
        chance = np.prod([self._values(one, points) for one in conditions_of(step)], axis=0)
        if points.draws > 1:
            chance = 1 - (1.0 - chance) ** points.draws
        return points.at(np.flatnonzero(points.luck() < chance))._replace(draws=1)

    def _segments(self, index: Index, plan: Plan, points: _Points, every: int) -> _Segments:
        trips = np.maximum(np.rint(self._values(index.trips, points)), 0).astype(np.int64)
        if plan.windows and trips.max() > plan.kept(float("inf")):
            self._fit(len(trips) * plan.windows)
            first, count, weight = plan.segments(trips, points.luck())
        else:
            first, count = np.zeros((len(trips), 1), dtype=np.int64), trips[:, None]
            weight = np.ones(count.shape)
        place = np.cumsum(count, axis=1) - count
        kept = np.maximum(place[:, -1] + count[:, -1], 1)
        touches = -(-count // every)
        if 1 < every < ONCE:
            # The last iteration is a segment of its own, unless it is touched anyway.
            ends = (
                (count > 0) & (first + count == trips[:, None]) & ((count - 1) % every > 0)
            ).any(1)
            last = (trips - 1, kept - 1, ends, np.ones(len(trips)))
            first, place, touches, weight = map(
                np.column_stack, zip((first, place, touches, weight), last, strict=True)
            )
        row, _ = used = np.nonzero(touches)
        span = (points.span / kept)[row]
        start, weight = points.start[row] + span * place[used], points.weight[row] * weight[used]
        return _Segments(row, first[used], touches[used], start, span, weight, every)

    def _iterations(self, index: Index, points: _Points, runs: _Segments, hits: bool) -> _Points:
        self._fit(runs.touches.sum(dtype=float))
        run, along = spread(runs.touches)
        along *= runs.every
        row, span, iteration = runs.row[run], runs.span[run], runs.first[run] + along
        indices = {index: values[row] for index, values in points.indices.items()}
        weights = runs.weight[run] * (iteration == 0 if hits else 1)
        most = int((points.span[runs.row] / runs.span).max() + 0.5)
        draws = min(points.draws * min(runs.every, most), 2**20)
        start = runs.start[run] + span * along
        return _Points({**indices, index: iteration}, start, span, weights, draws)
