"""Which iterations of a loop a simulation needs, judged from the loop's footprints.

Two things shorten a trace. A loop that surely keeps an iteration's lines until the next is *held*:
an access is then needed only when it reaches a new line, and now and then to keep its place. And of
a long loop only the ends are needed, each enough to fill the cache, and some windows in between,
which stand for the rest. Neither depends on how long the loop is.
"""

from collections.abc import Iterable, Sequence
from math import ceil, gcd
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.eviction import Level
from estimator.cost.cache.reuse import Repetition
from estimator.symbolic.values import Array

FILL = 1.25  # times a cache's capacity: so many lines leave nothing older in it
FAR_BEYOND = 8  # times its capacity: an iteration this large hardly depends on the one before
HELD = 0.5  # of its capacity
SHORT_LAG = 8  # iterations
MAX_PERIOD = 32


class Habits(NamedTuple):
    """What a loop's index does to the code inside it.

    Its accesses reach the same places in their lines every `period` iterations. It `shapes` that
    code if trips or conditions depend on it, and is `erratic` if conditions do so in no simple way.
    """

    period: int
    shapes: bool
    erratic: bool


class Plan(NamedTuple):
    """The `head` and `tail` of a loop are simulated, and `windows` of `take` iterations between.

    Before each, `warm` iterations are run and not counted. With no windows, all are simulated.
    A held loop has a `refresh`: the iterations for which a line that does not move may be left.
    If it is `filtered`, the level before keeps such lines, and this one sees them only once.
    """

    refresh: int = 0
    windows: int = 0
    head: int = 0
    tail: int = 0
    warm: int = 0
    take: int = 1
    period: int = 1
    uneven: bool = False
    filtered: bool = False

    def kept(self, trips: float) -> float:
        """The iterations that are simulated."""
        ends = self.head + self.tail + (self.warm if self.tail else 0)
        return min(trips, ends + self.windows * (self.warm + self.take)) if self.windows else trips

    def segments(self, trips: Array, luck: Array) -> tuple[Array, Array, Array]:
        """For runs of so many trips, rows of segments: first iterations, lengths and weights."""
        shape = len(trips), 2 * self.windows + 3
        first, count = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64)
        weight = np.ones(shape)
        middle = (trips - self.head - self.tail)[:, None]
        number = np.arange(self.windows)
        offset = 0.5 if self.uneven else luck[:, None]
        starts = (number + offset) * middle / self.windows - self.take * offset
        starts = self.head + starts.astype(np.int64)
        if self.take < self.period:
            # Between them, the windows meet every place in a line.
            half = self.period // 2
            starts += (number * self.take - starts + half) % self.period - half
            starts = np.clip(starts, self.head, (trips - self.tail - self.take)[:, None])
        first[:, 2:-1:2], count[:, 2:-1:2] = starts, self.take
        first[:, -1], count[:, -1] = trips - self.tail, self.tail
        weight[:, 2:-1:2] = middle / (self.windows * self.take)
        for warming, measured in ((slice(1, -2, 2), slice(2, -1, 2)), (-2, -1)):
            count[:, warming] = np.minimum(self.warm, first[:, measured]) * (count[:, measured] > 0)
            first[:, warming], weight[:, warming] = first[:, measured] - count[:, warming], 0.0
        whole = trips <= self.kept(float("inf"))
        count[whole] = 0
        count[:, 0] = np.where(whole, trips, self.head)
        return first, count, weight


def _reach(stretches: Sequence[Repetition], capacity: float) -> float:
    """The iterations, from the first of these, that fill a cache or touch nearly all they will."""
    largest = grown = passed = 0.0
    if len(stretches) == 1:
        wanted = min(FILL * capacity, 0.98 * stretches[0].lines)
    else:
        wanted = FILL * capacity
    for stretch in stretches:
        largest = max(largest, stretch.once)
        growth = max(stretch.growth, 1e-9)
        if (needed := 1 + max(0.0, wanted - largest - grown) / growth) <= stretch.trips:
            return passed + needed
        grown += growth * stretch.trips
        passed += stretch.trips
    return passed


def _rounded(iterations: float, period: int) -> int:
    return ceil(iterations / period) * period


class Planner:
    """Plans one loop for one level, from its stretches each time that it was looked at."""

    def __init__(
        self, looks: Sequence[Sequence[Repetition]], habits: Habits, at: int, level: Level
    ) -> None:
        capacity = level.capacity
        stretches = [stretch for look in looks for stretch in look]
        most = max(stretch.once for stretch in stretches)
        self.erratic, self.refresh = habits.erratic, 0
        if most <= HELD * capacity and all(one.evicted[at] < 0.01 for one in stretches):
            growth = max(_crowding(stretch, level) for stretch in stretches)
            self.refresh = max(1, int((1.2 * HELD * capacity - most) / max(growth, 1e-9)))
        head = max(_reach(look, capacity) for look in looks)
        tail = max(_reach(look[::-1], capacity) for look in looks)
        lag = max(stretch.lag for stretch in stretches)
        usual = _mean(stretches, (stretch.once for stretch in stretches))
        warm = min(lag, max(head, tail))
        if lag > SHORT_LAG:
            reaches = [(FILL * capacity - one.once) / max(one.growth, 1e-9) for one in stretches]
            warm = min(max(head, tail), 1 + _mean(stretches, (max(0, one) for one in reaches)))
        period = take = 1 if usual > FILL * capacity else min(habits.period, MAX_PERIOD)
        uneven = habits.shapes and any(_is_uneven(look) for look in looks)
        if usual > FAR_BEYOND * capacity:
            warm = 0
            head, tail = (head, tail) if habits.shapes else (0, 0)
        if self.refresh:
            period = habits.period
            take = _rounded(max(warm, head / 8, 1), period)
            head, tail, warm = (_rounded(one, period) for one in (head, tail, warm))
        elif uneven and warm <= 2:
            take = min(period, 2)
        else:
            take = _rounded(max(warm, 1), period)
        filtered = at > 0 and _mean(stretches, (one.evicted[at - 1] for one in stretches)) < 0.5
        lengths = ceil(head), ceil(tail), ceil(warm)
        self._plan = Plan(self.refresh, 1, *lengths, take, period, uneven, filtered)

    def plan(self, effort: int) -> Plan:
        """With an effort of 0 no iteration is left out; otherwise more is more accurate."""
        plan = self._plan
        if not effort or self.erratic:
            return Plan(self.refresh, filtered=plan.filtered)
        windows = max(4, effort) if plan.uneven else max(1, effort // 8)
        return plan._replace(windows=_rounded(windows, ceil(plan.period / plan.take)))


def _crowding(stretch: Repetition, level: Level) -> float:
    """The new lines of an iteration, as they fill their sets: a stride may use only a few."""
    lines, way = stretch.growth, int(level.sets) * level.line
    for piece, whole, stride, _, _ in stretch.paths:
        if abs(stride) > level.line:
            grain = gcd(way, stride, *(pitch for pitch, _ in piece.dims))
            growth = (whole.lines - piece.lines) / max(stretch.trips - 1, 1)
            lines += growth * max(0.0, grain / max(piece.run, level.line) - 1)
    return lines


def _mean(stretches: Sequence[Repetition], values: Iterable[float]) -> float:
    """Over the lines that the iterations touch."""
    weights = [stretch.trips * stretch.once + 1e-9 for stretch in stretches]
    return float(np.average(list(values), weights=weights))


def _is_uneven(look: Sequence[Repetition]) -> bool:
    """Whether iterations differ other than at the ends, as a last tile does."""
    sizes = [stretch.once for stretch in look[1:-1]]
    return len(sizes) < 2 or max(sizes) > 1.05 * min(sizes)
