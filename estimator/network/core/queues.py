"""MPI's matching: the first entry of a queue that fits, and how far a search goes to find it.

The entry is the same whatever structure holds the queue, so one search gives the depth in all:
a single list; a list for each source; or bins by a hash of the envelope. In the last two, entries
with a wildcard are on every path, and a search with one passes every entry.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque

from estimator.network.core.agenda import ints
from estimator.network.core.codes import ANY, HASHED, LONG_WALK, PER_SOURCE, SINGLE_LIST, STRUCTURES
from estimator.network.core.native import Int, Ints, cython
from estimator.network.core.records import Queue, Request


@cython.final
@cython.cclass
class Index:
    """Finds an entry of a long queue, and counts those ahead of it, without passing them."""

    envelopes: defaultdict[tuple[int, int, int], deque[Request]]
    lists: defaultdict[tuple[int, int], list[int]]  # of each structure, the entries' `order`

    def __init__(self, queue: Queue) -> None:
        self.envelopes, self.lists = defaultdict(deque), defaultdict(list)
        entry: Request | None = queue.first
        while entry is not None:
            self.add(entry)
            entry = entry.later

    @cython.cfunc
    def add(self, entry: Request) -> None:
        self.envelopes[entry.context, entry.source, entry.tag].append(entry)
        for name in ((SINGLE_LIST, ANY), (PER_SOURCE, entry.source), (HASHED, entry.bin)):
            self.lists[name].append(entry.order)

    @cython.cfunc
    def remove(self, entry: Request) -> None:
        envelope = entry.context, entry.source, entry.tag
        self.envelopes[envelope].remove(entry)
        if not self.envelopes[envelope]:
            del self.envelopes[envelope]
        for name in ((SINGLE_LIST, ANY), (PER_SOURCE, entry.source), (HASHED, entry.bin)):
            orders = self.lists[name]
            del orders[bisect_left(orders, entry.order)]

    @cython.cfunc
    def find(self, probe: Request) -> Request | None:
        """For a probe without wildcards."""
        found: Request | None = None
        for source in (probe.source, ANY):
            for tag in (probe.tag, ANY):
                if alike := self.envelopes.get((probe.context, source, tag)):
                    entry: Request = alike[0]
                    if found is None or entry.order < found.order:
                        found = entry
        return found

    @cython.cfunc
    def ahead(self, structure: Int, name: Int, order: Int) -> Int:
        wild: Int = bisect_left(self.lists[structure, ANY], order)
        return wild if name == ANY else wild + bisect_left(self.lists[structure, name], order)


@cython.final
@cython.cclass
class Matcher:
    """`passed` has, for each structure, the entries that the last search passed over."""

    passed: Ints
    bins: Int
    joined: Int
    walked: Int

    def __init__(self, bins: int) -> None:
        self.passed = ints(STRUCTURES)
        self.bins = bins
        self.joined = self.walked = 0

    @cython.cfunc
    def address(self, entry: Request, context: Int, source: Int, tag: Int) -> None:
        entry.context, entry.source, entry.tag = context, source, tag
        if source == ANY or tag == ANY:
            entry.bin = ANY
        else:
            mixed: Int = (source * 1_000_003 + (tag & 0xFFFFFFF) * 8191 + context) & 0x7FFFFFFF
            entry.bin = (
                mixed * 1_327_217_885 & 0x7FFFFFFF
            ) * self.bins >> 31  # by the golden ratio

    @cython.cfunc
    def take(self, queue: Queue, probe: Request) -> Request | None:
        """Removes and gives the first entry that fits."""
        entry: Request | None
        if queue.index is not None and probe.bin != ANY:
            index: Index = queue.index
            entry = index.find(probe)
            order: Int = self.joined + 1 if entry is None else entry.order
            self.passed[SINGLE_LIST] = index.ahead(SINGLE_LIST, ANY, order)
            self.passed[PER_SOURCE] = index.ahead(PER_SOURCE, probe.source, order)
            self.passed[HASHED] = index.ahead(HASHED, probe.bin, order)
        else:
            entry = self._walk(queue, probe)
            if self.passed[SINGLE_LIST] > LONG_WALK and probe.bin != ANY:
                queue.index = Index(queue)
        if entry is not None:
            self.remove(queue, entry)
        return entry

    @cython.cfunc
    def _walk(self, queue: Queue, probe: Request) -> Request | None:
        passed: Int = 0
        of_source: Int = 0
        in_bin: Int = 0
        entry: Request | None = queue.first
        while entry is not None:
            if entry.source == probe.source or entry.source == ANY or probe.source == ANY:
                if entry.context == probe.context and (
                    entry.tag == probe.tag or entry.tag == ANY or probe.tag == ANY
                ):
                    break
                of_source += 1
            if entry.bin == probe.bin or entry.bin == ANY or probe.bin == ANY:
                in_bin += 1
            passed += 1
            entry = entry.later
        self.passed[SINGLE_LIST] = passed
        self.passed[PER_SOURCE] = of_source
        self.passed[HASHED] = in_bin
        self.walked += passed
        return entry

    @cython.cfunc
    def append(self, queue: Queue, entry: Request) -> None:
        self.joined += 1
        entry.order, entry.in_queue = self.joined, True
        entry.earlier, entry.later = queue.last, None
        if queue.last is None:
            queue.first = entry
        else:
            queue.last.later = entry
        queue.last = entry
        queue.length += 1
        queue.longest = max(queue.longest, queue.length)
        if entry.eager:
            queue.bytes += entry.size
        if queue.index is not None:
            index: Index = queue.index
            index.add(entry)

    @cython.cfunc
    def remove(self, queue: Queue, entry: Request) -> None:
        if entry.earlier is None:
            queue.first = entry.later
        else:
            entry.earlier.later = entry.later
        if entry.later is None:
            queue.last = entry.earlier
        else:
            entry.later.earlier = entry.earlier
        entry.in_queue = False
        queue.length -= 1
        if entry.eager:
            queue.bytes -= entry.size
        if queue.length == 0:
            queue.index = None
        elif queue.index is not None:
            index: Index = queue.index
            index.remove(entry)
