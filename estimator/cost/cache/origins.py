"""Hands the misses on a footprint down to the references that touch its lines first.

Every piece of a footprint has an origin: one array in one block or, where pieces were merged,
shares of other origins. Misses are charged to origins as they are found, and settled at the end.
"""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from itertools import count
from math import inf

import numpy as np

from estimator.symbolic.values import Array

# Columns of a charge. The last three repeat for each level.
FIRST_TOUCH, NEW_PAGES, TLB, CAPACITY, CONFLICT, WRITE_BACKS = range(6)
PER_LEVEL = 3

_orders = count(0, -1)


class Origin:
    """`written` is the share of its lines that get written, `wait` lines after a first touch."""

    __slots__ = ("order", "parts", "wait", "written")

    def __init__(
        self, written: float, wait: float = 0.0, parts: tuple[tuple[Origin, float], ...] = ()
    ) -> None:
        self.written, self.wait, self.parts = written, wait if written else inf, parts
        self.order = next(_orders)  # before its parts

    def __lt__(self, other: Origin) -> bool:
        return self.order < other.order

    def delayed(self, lines: float) -> Origin:
        return Origin(self.written, self.wait + lines, ((self, 1.0),))

    def dirty(self, capacity: float) -> float:
        """The share of its lines that are written before a cache of this size drops them."""
        return self.written if self.wait <= capacity else 0.0


Loss = tuple[Origin, int, float]  # so many lines or pages, in a column


def lost(origin: Origin, lines: float, level: int, distance: float, capacity: float) -> list[Loss]:
    """Lines that are fetched again, after `distance` lines have passed through a level."""
    first = level * PER_LEVEL
    losses = [(origin, first + (CAPACITY if distance > capacity else CONFLICT), lines)]
    if dirty := origin.dirty(capacity):
        losses.append((origin, first + WRITE_BACKS, lines * dirty))
    return losses


def misses_in(charges: Array, level: int) -> Array:
    """Of each row of charges."""
    first = level * PER_LEVEL
    return np.asarray(charges[:, [FIRST_TOUCH, first + CAPACITY, first + CONFLICT]].sum(axis=1))


def shared(a: Origin, first_a: float, b: Origin, first_b: float, written: float) -> Origin:
    """The origin of lines of which `a` touches so many first, and `b` so many."""
    share, wait = first_a / ((first_a + first_b) or 1.0), min(a.wait, b.wait)
    if a is b or share > 0.999 or share < 0.001:
        only = a if share > 0.5 else b
        if abs(only.written - written) < 0.01 and only.wait == wait:
            return only
        return Origin(written, wait, ((only, 1.0),))
    return Origin(written, wait, ((a, share), (b, 1 - share)))


def settled(charges: dict[Origin, list[float]]) -> dict[Origin, list[float]]:
    """The charges of the origins that have no parts. It uses up its argument."""
    waiting = [origin for origin in charges if origin.parts]
    heapify(waiting)
    while waiting:
        origin = heappop(waiting)
        amounts = charges.pop(origin)
        for part, share in origin.parts:
            if (known := charges.get(part)) is not None:
                charges[part] = [a + share * b for a, b in zip(known, amounts, strict=True)]
            else:
                charges[part] = [share * amount for amount in amounts]
                if part.parts:
                    heappush(waiting, part)
    return charges
