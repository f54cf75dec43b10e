"""Samples a cache by its sets: which lines are kept, and where a strided run meets them.

Sets do not affect one another, so a few can be simulated for all. Neighbouring lines form groups,
and one of each group is kept, at a place that varies so that no short stride is favoured.
"""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

import numpy as np

from estimator.symbolic.values import Array


class Sieve(NamedTuple):
    """Keeps one line in `group`, in a pattern that repeats after so many `lines`."""

    group: int
    lines: int
    line: int

    def keeps(self, addresses: Array) -> Array:
        lines = addresses // self.line & (self.lines - 1)
        number = lines // self.group
        # The pattern starts off the first set, which has the start of every aligned array.
        place = (number + number // self.group) * 5 + self.group * 3 // 8
        return np.asarray((lines - place) % self.group == 0)

    def renumbered(self, addresses: Array) -> Array:
        """Kept lines, as a cache with `group` times fewer sets sees them."""
        return np.asarray(np.abs(addresses // (self.line * self.group)))


class Orbits:
    """The cycles in which addresses that advance by a step go round a sieve's pattern."""

    def __init__(self, sieve: Sieve, step: int) -> None:
        window = sieve.lines * sieve.line
        self._grain = gcd(step, window)
        self._period = window // self._grain
        self._inverse = pow(step // self._grain, -1, self._period)
        self._line = sieve.line
        starts = np.arange(0, self._grain, sieve.line)[:, None]
        kept = sieve.keeps(starts + np.arange(self._period) * (step % window))
        self._each = kept.sum(axis=1)
        self._before = np.cumsum(kept, axis=1) - kept
        self._places = np.argsort(~kept, axis=1, kind="stable")

    def met(self, addresses: Array, counts: Array) -> tuple[Array, Array]:
        """Of runs from these addresses, the kept steps: each one's run, and its number there."""
        cycle = addresses % self._grain // self._line
        place = addresses // self._grain % self._period * self._inverse % self._period
        turns, rest = np.divmod(place + counts, self._period)
        each, low = self._each[cycle], self._before[cycle, place]
        run, number = spread(turns * each + self._before[cycle, rest] - low)
        turns, rest = np.divmod(number + low[run], each[run])
        return run, turns * self._period + self._places[cycle[run], rest] - place[run]


orbits = lru_cache(maxsize=256)(Orbits)


def spread(counts: Array) -> tuple[Array, Array]:
    """For groups of so many members, each member's group and its number there."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]
