"""The lines that a program touches, in order, for the iterations that a plan keeps.

Each access is followed down its loops for all iterations at once, as arrays. It gets a time between
0 and 1 and a weight: how many real accesses it stands for. Sorting by time gives the trace.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.references import stride_along
from estimator.cost.cache.sampling import Habits, Plan
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Access, Compute, If, Loop
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Apply, Array, Atom, Index, Poly, Value, leaves

SHAPED_STEP = 8  # iterations between the touches of lines whose number the index changes
_ORDERLY = frozenset({"le0", "eq0", "not", "and", "or", "min", "max", "select"})


class TooLongError(Exception):
    """The trace has outgrown its limit."""


class Hop(NamedTuple):
    """A loop or branch, the share of its parent's time that it takes, and what it does to a path.

    `stride` is None if it is not a constant. The loop `shapes` or `guards` what lies further in.
    """

    step: Step
    start: float
    span: float
    stride: int | None = 0
    shapes: bool = False
    guards: bool = False


class Path(NamedTuple):
    """The way to an access, which comes at `start` in the time of the last hop's body."""

    hops: tuple[Hop, ...]
    block: Step
    access: Access
    start: float
    repeats: bool  # an earlier access of its block is to the same place


def paths_to(blocks: Container[Step], program: Step, rank: int) -> list[Path]:
    """Of every access of these blocks. `blocks` must hold the steps around them too."""

    def below(step: Step, hops: tuple[Hop, ...], start: float, span: float) -> Iterator[Path]:
        if type(step.node) is Compute:
            seen = set()
            for at, access in enumerate(step.node.accesses):
                if not access.indirect:
                    place = access.storage.number, access.offset
                    when = start + span * at / len(step.node.accesses)
                    yield Path(_along(hops, access, rank), step, access, when, place in seen)
                    seen.add(place)
            return
        if isinstance(step.node, Loop | If):
            hops, start, span = (*hops, Hop(step, start, span)), 0.0, 1.0
        children = [child for child in step.children if child in blocks]
        for at, child in enumerate(children):
            yield from below(child, hops, start + span * at / len(children), span / len(children))

    return list(below(program, (), 0.0, 1.0))


def _along(hops: tuple[Hop, ...], access: Access, rank: int) -> tuple[Hop, ...]:
    shaping: set[Atom] = set()
    guarding: set[Atom] = set()
    found = []
    for hop in reversed(hops):
        if type(node := hop.step.node) is Loop:
            stride = stride_along(access.offset, node.index, rank)
            hop = Hop(*hop[:3], stride, node.index in shaping, node.index in guarding)
            shaping |= leaves(node.index.trips)
        else:
            guarding.update(*map(leaves, _conditions(hop.step)))
        found.append(hop)
    return tuple(reversed(found))


def _conditions(step: Step) -> list[Value]:
    assert type(step.node) is If
    return [one for one in step.node.conditions if one not in step.context.conditions]


def _is_erratic(value: Value, index: Index) -> bool:
    """Whether a condition may change often as an index grows, as a remainder does."""
    if type(value) is not Poly or index not in value.leaves:
        return False
    return any(
        atom.name not in _ORDERLY or any(_is_erratic(arg, index) for arg in atom.args)
        for term in value.terms
        for atom in term
        if type(atom) is Apply and index in atom.leaves
    )


def habits_of(paths: Sequence[Path], line: int) -> dict[Step, Habits]:
    found: dict[Step, Habits] = {}
    for path in paths:
        for at, hop in enumerate(path.hops):
            if type(hop.step.node) is not Loop:
                continue
            period, shapes, erratic = found.get(hop.step, (1, False, False))
            if hop.stride is None or 0 < abs(hop.stride) < line:
                period = max(period, 2 if hop.stride is None else line // gcd(hop.stride, line))
            if hop.shapes and not hop.stride:
                period = max(period, 2)
            if hop.guards and not erratic:
                branches = [one.step for one in path.hops[at:] if type(one.step.node) is If]
                conditions = [one for branch in branches for one in _conditions(branch)]
                erratic = any(_is_erratic(one, hop.step.node.index) for one in conditions)
            found[hop.step] = Habits(period, shapes or hop.shapes or hop.guards, erratic)
    return found


def _thinning(hop: Hop, plan: Plan, line: int) -> tuple[int, bool]:
    """The iterations from one touch to the next, and whether all but the first surely hit."""
    if not plan.refresh or hop.stride is None or hop.guards:
        return 1, False
    if hop.stride:
        return 1 << max(0, (line // abs(hop.stride)).bit_length() - 1), False
    return (min(plan.refresh, SHAPED_STEP), False) if hop.shapes else (plan.refresh, True)


def needed(paths: Sequence[Path], plans: Mapping[Step, Plan]) -> list[Path]:
    """Without the accesses that repeat another where nothing can come between."""

    def is_held(path: Path) -> bool:
        return any(plans[hop.step].refresh for hop in path.hops if hop.step in plans)

    return [path for path in paths if not (path.repeats and is_held(path))]


def length(paths: Sequence[Path], plans: Mapping[Step, Plan], rank: int, line: int) -> float:
    """About how long the trace will be."""
    total = 0.0
    for path in paths:
        count = 1.0 + path.access.size // line
        for hop in path.hops:
            runs = hop.step.weight_on(rank)
            if (plan := plans.get(hop.step)) is not None:
                step, _ = _thinning(hop, plan, line)
                kept = plan.kept(runs)
                runs = min(kept, kept / step + 1 + (2 * plan.windows if kept < runs else 0))
            count *= runs
        total += count
    return total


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


class Trace(NamedTuple):
    """Addresses in order. Each has a weight, and the number of the path that it came from."""

    addresses: Array
    weights: Array
    paths: Array


class Tracer:
    """Raises TooLongError past `limit` accesses. `line` is the longest that the plans allow."""

    def __init__(
        self, plans: Mapping[Step, Plan], bases: Mapping[int, int], rank: int, line: int, limit: int
    ) -> None:
        self._plans, self._bases, self._rank, self._line = plans, bases, rank, line
        self._room = limit
        self._columns: list[tuple[Array, ...]] = []

    def trace(self, paths: Sequence[Path]) -> Trace:
        self._follow(list(enumerate(paths)), 0, _Points({}, np.zeros(1), np.ones(1), np.ones(1)))
        if not self._columns:
            return Trace(np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(0, dtype=np.int16))
        times, *columns = map(np.concatenate, zip(*self._columns, strict=True))
        self._columns.clear()
        order = np.argsort(times, kind="stable")
        return Trace(*(column[order] for column in columns))

    def _follow(self, paths: list[tuple[int, Path]], depth: int, points: _Points) -> None:
        """Paths that agree in their next hop, and in how they are thinned there, go on together."""
        parties: dict[tuple[Step, float, float, int, bool], list[tuple[int, Path]]] = {}
        for number, path in paths:
            if depth == len(path.hops):
                self._touch(number, path, points)
                continue
            hop = path.hops[depth]
            thinning = _thinning(hop, self._plans.get(hop.step, Plan()), self._line)
            parties.setdefault((*hop[:3], *thinning), []).append((number, path))
        for (step, start, span, every, hits), party in parties.items():
            here = points._replace(
                start=points.start + points.span * start, span=points.span * span
            )
            if type(step.node) is Loop:
                inside = self._iterations(step.node.index, self._plans[step], here, every, hits)
            else:
                inside = self._taken(step, here)
            if len(inside.start):
                self._follow(party, depth + 1, inside)

    def _values(self, value: Value, points: _Points) -> Array:
        return np.broadcast_to(evaluate(value, points.indices, self._rank), len(points.start))

    def _touch(self, number: int, path: Path, points: _Points) -> None:
        access, count = path.access, len(points.start)
        offsets = self._values(access.offset, points).astype(np.int64, copy=False)
        times = points.start + points.span * path.start
        weights, numbers = points.weight.astype(np.float32), np.full(count, number, dtype=np.int16)
        for part in range(0, max(access.size, 1), self._line):
            if (room := self._room - count) < 0:
                raise TooLongError
            self._room, base = room, self._bases[access.storage.number] + part
            self._columns.append((times, np.abs(offsets + base), weights, numbers))

    def _taken(self, step: Step, points: _Points) -> _Points:
        chance = np.prod([self._values(one, points) for one in _conditions(step)], axis=0)
        if points.draws > 1:
            chance = 1 - (1.0 - chance) ** points.draws
        return points.at(np.flatnonzero(points.luck() < chance))._replace(draws=1)

    def _iterations(
        self, index: Index, plan: Plan, points: _Points, every: int, hits: bool
    ) -> _Points:
        trips = np.maximum(np.rint(self._values(index.trips, points)), 0).astype(np.int64)
        if plan.windows and trips.max() > plan.kept(float("inf")):
            first, count, weight = plan.segments(trips, points.luck())
        else:
            first, count = np.zeros((len(trips), 1), dtype=np.int64), trips[:, None]
            weight = np.ones(count.shape)
        place = np.cumsum(count, axis=1) - count
        kept = np.maximum(place[:, -1] + count[:, -1], 1)
        touches = -(-count // every)
        if every > 1:
            # The last iteration is a segment of its own, unless it is touched anyway.
            ends = (
                (count > 0) & (first + count == trips[:, None]) & ((count - 1) % every > 0)
            ).any(1)
            last = (trips - 1, kept - 1, ends, np.ones(len(trips)))
            first, place, touches, weight = map(
                np.column_stack, zip((first, place, touches, weight), last, strict=True)
            )
        if touches.sum(dtype=float) > self._room:
            raise TooLongError
        sizes = touches.ravel()
        segment = np.repeat(np.arange(len(sizes)), sizes)
        along = (np.arange(len(segment)) - (np.cumsum(sizes) - sizes)[segment]) * every
        outer = points._replace(span=points.span / kept).at(segment // touches.shape[1])
        iteration = first.ravel()[segment] + along
        weights = outer.weight * (iteration == 0 if hits else weight.ravel()[segment])
        start = outer.start + outer.span * (place.ravel()[segment] + along)
        draws = min(points.draws * min(every, int(kept.max())), 2**20)
        return _Points({**outer.indices, index: iteration}, start, outer.span, weights, draws)
