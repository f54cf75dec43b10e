"""Chains of causes, from which the critical path is read at the end.

A cause is a stretch of time at a site, which began where the one before it ended. Causes are
numbered in order, from 1. Those that no chain needs any more are swept out from time to time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from estimator.network.core.agenda import floats, ints
from estimator.network.core.codes import NONE, WHO_BITS
from estimator.network.core.native import Floats, Int, Ints, cython, view


@cython.final
@cython.cclass
class Causes:
    ends: Floats
    before: Ints
    who: Ints  # a site and a rank
    count: Int
    skips: dict[
        int, Any
    ]  # of causes without a site: what lies since a time came so many times more
    renamed: Ints  # during a sweep

    def __init__(self) -> None:
        self.ends, self.before, self.who = floats(1024), ints(1024), ints(1024)
        self.count, self.skips = 1, {}

    @cython.cfunc
    def add(self, before: Int, site: Int, rank: Int, end: float) -> Int:
        at: Int = self.count
        if at == len(self.ends):
            self.ends = view(np.concatenate([self.ends, np.empty(at)]))
            self.before = view(np.concatenate([self.before, np.empty(at, dtype=np.int64)]))
            self.who = view(np.concatenate([self.who, np.empty(at, dtype=np.int64)]))
        self.ends[at], self.before[at] = end, before
        self.who[at] = (site + 1) << WHO_BITS | rank
        self.count += 1
        return at

    @cython.cfunc
    def sweep(self) -> None:
        """Keeps the chains of the causes that are marked in `renamed`, and renumbers them there."""
        at: Int
        for at in range(self.count - 1, 0, -1):
            if self.renamed[at]:
                self.renamed[self.before[at]] = 1
        self.renamed[0] = 0
        kept: Int = 1
        for at in range(1, self.count):
            if self.renamed[at]:
                self.ends[kept], self.who[kept] = self.ends[at], self.who[at]
                self.before[kept], self.renamed[at] = self.renamed[self.before[at]], kept
                kept += 1
        self.count, skips = kept, self.skips
        self.skips = {}
        for at, skip in skips.items():
            self.skips[self.renamed[at]] = skip

    @cython.cfunc
    def path(self, at: Int) -> dict[int, Any]:
        """By site, the time on the chain that ends with this cause, and its last rank."""
        times: dict[int, Any] = {}
        repeated: list[Any] = []  # from when, and the weight until then
        while at:
            start: float = self.ends[self.before[at]]
            while repeated and repeated[len(repeated) - 1][0] > (start + self.ends[at]) / 2:
                repeated.pop()
            weight: float = repeated[len(repeated) - 1][1] if repeated else 1.0
            site: Int = (self.who[at] >> WHO_BITS) - 1
            if site == NONE:
                since, repeats = self.skips[at]
                repeated.append((since, weight * (1 + repeats)))
            elif self.ends[at] > start:
                time, rank = times.get(site, (0.0, self.who[at] & (1 << WHO_BITS) - 1))
                times[site] = time + weight * (self.ends[at] - start), rank
            at = self.before[at]
        return times
