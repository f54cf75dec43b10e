"""The events to come, ordered by time and then by insertion.

Most events come a fixed time after their cause, so they are added in order. A few lanes take
those, first in and first out, and a four-way heap takes the rest.
"""

from __future__ import annotations

import numpy as np

from estimator.network.core.codes import KIND_BITS, LANES, NO_TIME, ROOT, SUBJECT_BITS
from estimator.network.core.native import Bool, Floats, Int, Ints, cython, view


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
class Heap:
    """`times` and `keys` are views of one array, so that a node's children share a cache line.

    An entry's time is at an even place, and its key at the next. The first is at ROOT.
    """

    times: Floats
    keys: Ints
    size: Int

    def __init__(self) -> None:
        self.size = 0
        self._make_room(1024)

    @cython.cfunc
    def _make_room(self, places: Int) -> None:
        spare = np.zeros(places + 8, dtype=np.int64)
        array = spare[-spare.ctypes.data % 64 // 8 :][:places]
        if self.size:
            array[: len(self.keys)] = self.keys
        self.times, self.keys = view(array.view(float)), view(array)

    @cython.cfunc
    def push(self, time: float, key: Int) -> None:
        hole: Int = ROOT + 2 * self.size
        if hole == len(self.keys):
            self._make_room(2 * hole)
        self.size += 1
        self._rise(hole, time, key)

    @cython.cfunc
    def _rise(self, hole: Int, time: float, key: Int) -> None:
        while hole > ROOT:
            parent: Int = (hole >> 3 << 1) + 4
            above: float = self.times[parent]
            if above < time or (above == time and self.keys[parent + 1] < key):
                break
            self.times[hole], self.keys[hole + 1] = above, self.keys[parent + 1]
            hole = parent
        self.times[hole], self.keys[hole + 1] = time, key

    @cython.cfunc
    def drop_first(self) -> None:
        self.size -= 1
        last: Int = ROOT + 2 * self.size
        hole: Int = ROOT
        best: Int = 8
        # The hole sinks to a leaf, which is where the last entry is likely to belong.
        while best < last:
            least: float = self.times[best]
            least_key: Int = self.keys[best + 1]
            child: Int = best + 2
            end: Int = min(best + 8, last)
            while child < end:
                other: float = self.times[child]
                if other < least or (other == least and self.keys[child + 1] < least_key):
                    best, least, least_key = child, other, self.keys[child + 1]
                child += 2
            self.times[hole], self.keys[hole + 1] = least, least_key
            hole, best = best, 4 * best - 16
        self._rise(hole, self.times[last], self.keys[last + 1])


@cython.final
@cython.cclass
class Agenda:
    """A lane is a ring of entries like the heap's. The heap counts as one more lane."""

    heap: Heap
    times: Floats
    keys: Ints
    room: Int  # places in a lane
    taken: Ints  # by lane, the places that have been taken out and put in
    put: Ints
    first_times: Floats
    first_keys: Ints
    last_times: Floats
    last_keys: Ints
    front: Int  # the lane with the next event
    size: Int
    issued: Int
    now: float

    def __init__(self, ranks: int) -> None:
        self.heap, self.room = Heap(), 1 << (8 * ranks).bit_length()
        array = np.zeros(LANES * self.room)
        self.times, self.keys = view(array), view(array.view(np.int64))
        self.taken, self.put, self.last_keys = ints(LANES), ints(LANES), ints(LANES)
        self.first_times, self.first_keys = view(np.full(LANES + 1, NO_TIME)), ints(LANES + 1)
        self.last_times = view(np.full(LANES, -1.0))
        self.front = self.size = self.issued = 0
        self.now = 0.0

    @cython.cfunc
    def next_time(self) -> float:
        return self.first_times[self.front]

    @cython.cfunc
    def next_key(self) -> Int:
        return self.first_keys[self.front]

    @cython.cfunc
    def add(self, time: float, kind: Int, subject: Int) -> None:
        self.issued += 1
        self.push(time, (((self.issued << SUBJECT_BITS) | subject) << KIND_BITS) | kind)

    @cython.cfunc
    def push(self, time: float, key: Int) -> None:
        """An event that is put back under its old key keeps its place among ties."""
        best: Int = LANES
        latest: float = -2.0
        lane: Int
        for lane in range(LANES):
            last: float = self.last_times[lane]
            if last > latest and (last < time or (last == time and self.last_keys[lane] < key)):
                best, latest = lane, last
        if best < LANES and self.put[best] - self.taken[best] < self.room:
            at: Int = best * self.room + (self.put[best] & self.room - 1)
            self.times[at], self.keys[at + 1] = time, key
            self.last_times[best], self.last_keys[best] = time, key
            self.put[best] += 2
        else:
            best = LANES
            self.heap.push(time, key)
        self.size += 1
        if self._precedes(time, key, best):
            if self._precedes(time, key, self.front):
                self.front = best
            self.first_times[best], self.first_keys[best] = time, key

    @cython.cfunc
    def _precedes(self, time: float, key: Int, lane: Int) -> Bool:
        first: float = self.first_times[lane]
        return time < first or (time == first and key < self.first_keys[lane])

    @cython.cfunc
    def pop(self) -> Int:
        """The next event's key. `now` becomes its time."""
        lane: Int = self.front
        key: Int = self.first_keys[lane]
        self.now, self.first_times[lane] = self.first_times[lane], NO_TIME
        self.size -= 1
        if lane == LANES:
            self.heap.drop_first()
            if self.heap.size:
                self.first_times[lane] = self.heap.times[ROOT]
                self.first_keys[lane] = self.heap.keys[ROOT + 1]
        else:
            self.taken[lane] += 2
            if self.taken[lane] == self.put[lane]:
                self.taken[lane] = self.put[lane] = 0
                self.last_times[lane] = -1.0
            else:
                at: Int = lane * self.room + (self.taken[lane] & self.room - 1)
                self.first_times[lane], self.first_keys[lane] = self.times[at], self.keys[at + 1]
        front: Int = lane
        for lane in range(LANES + 1):
            if self._precedes(self.first_times[lane], self.first_keys[lane], front):
                front = lane
        self.front = front
        return key
