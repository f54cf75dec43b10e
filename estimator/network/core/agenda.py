"""The events to come, in a four-way heap ordered by time and then by insertion."""

from __future__ import annotations

import numpy as np

from estimator.network.core.codes import KIND_BITS, SUBJECT_BITS
from estimator.network.core.native import Floats, Int, Ints, cython, view


def floats(count: int) -> Floats:
    return view(np.zeros(count))  # type: ignore[no-any-return]


def ints(count: int, value: int = 0) -> Ints:
    return np.full(count, value, dtype=np.int64).data


@cython.cfunc
def kind_of(key: Int) -> Int:
    return key & ((1 << KIND_BITS) - 1)


@cython.cfunc
def subject_of(key: Int) -> Int:
    return (key >> KIND_BITS) & ((1 << SUBJECT_BITS) - 1)


@cython.final
@cython.cclass
class Agenda:
    times: Floats
    keys: Ints
    size: Int
    issued: Int
    now: float

    def __init__(self) -> None:
        self.times, self.keys = floats(1024), ints(1024)
        self.size = self.issued = 0
        self.now = 0.0

    @cython.cfunc
    def add(self, time: float, kind: Int, subject: Int) -> None:
        self.issued += 1
        self.push(time, (((self.issued << SUBJECT_BITS) | subject) << KIND_BITS) | kind)

    @cython.cfunc
    def push(self, time: float, key: Int) -> None:
        """An event that is put back under its old key keeps its place among ties."""
        if self.size == len(self.keys):
            self.times = view(np.resize(self.times, 2 * self.size))
            self.keys = view(np.resize(self.keys, 2 * self.size))
        hole: Int = self.size
        self.size += 1
        while hole > 0:
            parent: Int = (hole - 1) >> 2
            above: float = self.times[parent]
            if above < time or (above == time and self.keys[parent] < key):
                break
            self.times[hole], self.keys[hole] = above, self.keys[parent]
            hole = parent
        self.times[hole], self.keys[hole] = time, key

    @cython.cfunc
    def pop(self) -> Int:
        """The next event's key. `now` becomes its time."""
        first: Int = self.keys[0]
        self.now = self.times[0]
        self.size -= 1
        size: Int = self.size
        time: float = self.times[size]
        key: Int = self.keys[size]
        hole: Int = 0
        child: Int
        while 4 * hole + 1 < size:
            best: Int = 4 * hole + 1
            least: float = self.times[best]
            least_key: Int = self.keys[best]
            for child in range(best + 1, min(best + 4, size)):
                other: float = self.times[child]
                if other < least or (other == least and self.keys[child] < least_key):
                    best, least, least_key = child, other, self.keys[child]
            if time < least or (time == least and key < least_key):
                break
            self.times[hole], self.keys[hole] = least, least_key
            hole = best
        self.times[hole], self.keys[hole] = time, key
        return first
