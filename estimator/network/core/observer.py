"""Watches a run without changing it: queue statistics, late partners, causes and a log.

A message and its receive make two searches: a miss by the one that comes first, which then waits
in a queue, and a hit by the other. Both are put down to the receive's site.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from estimator.network.core.causes import Causes
from estimator.network.core.codes import (
    ANY,
    BUCKETS,
    CROWD,
    CULPRIT,
    EXACT_BUCKETS,
    FINISH,
    HIT,
    IN_TABLE,
    LENGTH,
    LOG_COLUMNS,
    MESSAGES,
    MISS,
    NONE,
    POSTED_LENGTH,
    SIZE,
    STRUCTURES,
    SUM,
    TRUNCATED,
    TRUNCATED_SITE,
    TRUNCATED_TO,
    UNEXPECTED_BYTES,
    UNEXPECTED_LENGTH,
    WAIT_TIME,
)
from estimator.network.core.native import (
    Bool,
    FloatCube,
    FloatRows,
    Floats,
    Int,
    IntRows,
    Ints,
    cython,
    view,
)
from estimator.network.core.queues import Matcher
from estimator.network.core.records import Queue, Rank, Request

if TYPE_CHECKING:
    from estimator.network.observations import Observations


@cython.cfunc
def bucket_of(value: Int) -> Int:
    if value < EXACT_BUCKETS:
        return value
    shift: Int = 2
    while value >> shift >= 64:
        shift += 3
    while value >> shift >= 8:
        shift += 1
    return min(EXACT_BUCKETS + 4 * (shift - 2) + (value >> shift) - 4, BUCKETS - 1)


@cython.final
@cython.cclass
class Observer:
    """Fills the arrays of an `Observations`."""

    measures: Bool
    causes: Causes
    logs: Bool
    log_limit: Int
    structure: Int
    table_size: Int
    crowd: Int
    first_rank_row: Int
    histograms: FloatCube
    greatest: FloatRows
    site_rows: Ints
    late: Floats
    site_facts: IntRows
    rank_tallies: FloatRows
    deepest: Ints
    rows: Int
    log: array[float]
    edges: array[int]
    pairs: array[float]

    def __init__(self, seen: Observations, structure: int) -> None:
        self.measures, self.causes = seen.measures, Causes()
        self.logs, self.log_limit = seen.log_limit > 0, seen.log_limit
        self.structure, self.table_size, self.crowd = structure, seen.table_size, seen.crowd
        self.first_rank_row = seen.first_rank_row
        self.histograms, self.greatest = view(seen.histograms), view(seen.greatest)
        self.site_rows, self.site_facts = view(seen.site_rows), view(seen.site_facts)
        self.late, self.rank_tallies = view(seen.late), view(seen.rank_tallies)
        self.deepest = view(seen.deepest)
        self.log, self.edges, self.pairs = seen.log, seen.edges, seen.pairs
        self.rows = 0

    @cython.cfunc
    def _sample(self, row: Int, rank: Int, metric: Int, value: Int) -> None:
        bucket: Int = bucket_of(value)
        self.histograms[row, metric, bucket] += 1
        if value:
            self.histograms[row, metric, SUM] += value
            if value > self.greatest[row, metric]:
                self.greatest[row, metric] = value
        if self.first_rank_row != NONE:
            row = self.first_rank_row + rank
            self.histograms[row, metric, bucket] += 1
            self.histograms[row, metric, SUM] += value
            if value > self.greatest[row, metric]:
                self.greatest[row, metric] = value

    @cython.cfunc
    def searched(self, rank: Int, matcher: Matcher, hit: Int) -> None:
        structure: Int
        for structure in range(STRUCTURES):
            self.rank_tallies[rank, structure] += matcher.passed[structure]
            self.deepest[structure] = max(self.deepest[structure], matcher.passed[structure] + hit)

    @cython.cfunc
    def queued(self, rank: Rank, queue: Queue, entry: Request, matcher: Matcher) -> None:
        """A new entry keeps what it met until its match, when the receive's site is known."""
        entry.missed = matcher.passed[self.structure]
        entry.found_length, entry.found_bytes = queue.length, queue.bytes
        self.rank_tallies[rank.number, MESSAGES] += 1
        if rank.posted.length + rank.unexpected.length <= self.table_size:
            self.rank_tallies[rank.number, IN_TABLE] += 1
        if queue.length == queue.longest and queue.length % self.crowd == 0:
            self._count_sources(queue, entry)

    @cython.cfunc
    def _count_sources(self, queue: Queue, newest: Request) -> None:
        multiple: Int = queue.length // self.crowd
        if multiple & (multiple - 1) or self.site_facts[newest.site, CROWD]:
            return
        sources = set()
        entry: Request | None = queue.first
        while entry is not None:
            sources.add(-entry.order if entry.source == ANY else entry.source)
            entry = entry.later
        if len(sources) >= self.crowd:
            self.site_facts[newest.site, CROWD] = newest.target + 1

    @cython.cfunc
    def matched(self, waiting: Request, receive: Request, passed: Int, now: float) -> None:
        row: Int = self.site_rows[receive.site]
        rank: Int = receive.target
        own: Int = UNEXPECTED_LENGTH if waiting.sends else POSTED_LENGTH
        other: Int = POSTED_LENGTH if waiting.sends else UNEXPECTED_LENGTH
        self._sample(row, rank, own + LENGTH, waiting.found_length)
        self._sample(row, rank, own + HIT, passed + 1)
        self._sample(row, rank, other + MISS, waiting.missed)
        self._sample(row, rank, own + WAIT_TIME, int(min(max(now - waiting.queued, 0), 1e18) + 0.5))
        if waiting.sends:
            self._sample(row, rank, UNEXPECTED_BYTES, waiting.found_bytes)

    @cython.cfunc
    def truncated(self, message: Request, receive: Request) -> None:
        if not self.site_facts[receive.site, TRUNCATED]:
            self.site_facts[receive.site, TRUNCATED] = message.size
            self.site_facts[receive.site, TRUNCATED_TO] = receive.size
            self.site_facts[receive.site, TRUNCATED_SITE] = message.site

    @cython.cfunc
    def delayed(self, site: Int, culprit: Int, time: float) -> None:
        """The culprit that is kept is one whose delay was at least a tenth of all before it."""
        if 10 * time >= self.late[site]:
            self.site_facts[site, CULPRIT] = culprit
        self.late[site] += time

    @cython.cfunc
    def extend(self, rank: Rank, before: Int, site: Int, end: float) -> None:
        rank.cause = self.causes.add(before, site, rank.number, end)

    @cython.cfunc
    def record(self, rank: Rank, kind: Int, site: Int, start: float, of: Request | None) -> Int:
        """Adds a row to the log that ends now, and gives its number."""
        if self.rows >= self.log_limit:
            self.logs = False
            return NONE
        if of is None:
            self.log.extend((kind, rank.number, 0, 0, 0, 0, 0, 0, site, 0))
        else:
            peer: Int = of.target if of.sends else of.source
            self.log.extend((kind, rank.number, peer, of.tag, of.size, 0, 0, of.context, site))
            self.log.append(of.mode)
        self.log.extend((start, rank.clock, rank.agent != rank.number))
        self.rows += 1
        return self.rows - 1

    @cython.cfunc
    def finish(self, row: Int, end: float, computing: float) -> None:
        if row != NONE:
            self.log[row * LOG_COLUMNS + FINISH] = end
            if computing > 0:
                self.log[row * LOG_COLUMNS + SIZE] = computing
