"""A rank's MPI calls: its open requests, blocking until they complete, and booking the time.

A call's time is waiting until its latest partner has made its own call, then bandwidth for as long
as bytes move, and latency for the rest.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from estimator.network.core.codes import (
    BANDWIDTH,
    BLOCKED,
    FEW_REQUESTS,
    LATENCY,
    NONE,
    REQUEST_SIZE,
    RUNNING,
    STANDARD,
    WAITING,
    WAKE,
)
from estimator.network.core.native import Bool, FloatCube, Int, cython, view
from estimator.network.core.records import Rank, Request
from estimator.network.core.transport import Transport

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric
    from estimator.network.observations import Observations
    from estimator.symbolic.values import Array


@cython.cclass
class Calls(Transport):
    """A rank's list of requests has the complete ones first."""

    spent: FloatCube  # by account and rank
    current: Rank | None

    def __init__(self, fabric: Fabric, seen: Observations, spent: Array) -> None:
        Transport.__init__(self, fabric, seen)
        self.spent, self.current = view(spent), None

    @cython.final
    @cython.cfunc
    def is_due(self, rank: Rank) -> Bool:
        """Whether nothing is to happen before the rank's clock; if not, it will be woken then."""
        if self.agenda.next_time() < rank.clock:
            self.agenda.add(rank.clock, WAKE, rank.agent)
            return False
        return True

    @cython.final
    @cython.cfunc
    def begin(self, rank: Rank) -> None:
        rank.entered = rank.since = rank.horizon = rank.clock
        rank.blame, rank.wire, rank.calling = rank.cause, 0.0, True

    @cython.final
    @cython.cfunc
    def end(self, rank: Rank, account: Int, site: Int) -> None:
        rank.clock, rank.calling = max(rank.clock, rank.horizon), False
        if rank.releases:
            rank.calls, rank.releases, rank.released_at = rank.calls + 1, False, self.matcher.joined
        total: float = rank.clock - rank.entered
        if total <= 0:
            return
        waiting: float = min(rank.since - rank.entered, total)
        moving: float = min(rank.wire, total - waiting)
        self.spent[account, rank.number, WAITING] += waiting
        self.spent[account, rank.number, BANDWIDTH] += moving
        self.spent[account, rank.number, LATENCY] += total - waiting - moving
        if self.observer.measures:
            if waiting > 0:
                self.observer.delayed(rank.site, rank.culprit, waiting)
            self.observer.extend(rank, rank.blame, site, rank.clock)

    @cython.final
    @cython.cfunc
    def log(self, rank: Rank, kind: Int, site: Int, of: Request | None) -> None:
        """Adds a row that starts now, after the rank's last."""
        row: Int = self.observer.record(rank, kind, site, rank.clock, of)
        if rank.row != NONE and row != NONE:
            self.observer.edges.extend((rank.row, row, rank.row_ends))
        rank.row, rank.row_ends = row, of is None
        if of is not None:
            of.row = row

    @cython.final
    @cython.cfunc
    def block(self, rank: Rank) -> Bool:
        """Whether the rank must wait for its pending requests, having done what it can."""
        if rank.pending == 0:
            return False
        rank.state = BLOCKED
        self.progress(rank)
        if rank.pending == 0:
            rank.state = RUNNING
        return rank.pending > 0

    @cython.final
    @cython.cfunc
    def expect(self, request: Request) -> None:
        """Makes a request one of those that its owner's present call waits for."""
        if request.done:
            self._absorb(request)
        else:
            request.awaited = True
            request.owner.pending += 1

    @cython.final
    @cython.cfunc
    def _absorb(self, request: Request) -> None:
        rank: Rank = request.owner
        if self.observer.logs and rank.meeting is None and request.row != NONE:
            if request.row == rank.row:
                rank.row_ends = True
            else:
                self.observer.edges.extend((request.row, rank.row, True))
        if request.eager and request.mode == STANDARD and request.context >= 0:
            request.taken_in, rank.releases = rank.calls, True
        if request.finish > rank.entered:
            rank.horizon = max(rank.horizon, request.finish)
            if not request.eager or request.link.offload:
                rank.wire += request.wire
            if request.since > rank.since:
                rank.since, rank.blame = request.since, request.cause
                rank.site, rank.culprit = request.site, request.culprit
        self.let_go(request)

    @cython.cfunc
    def completed(self, request: Request) -> None:
        rank: Rank = request.owner
        if not request.awaited:
            if request.slot == NONE:  # its owner has dropped it
                self.let_go(request)
                return
            self._unlink(rank, request)
            if not rank.wanted_from <= request.slot < rank.wanted_to:
                self._link(rank, request)
                return
            rank.wanted_to = rank.wanted_from
            self.expect(request)
        else:
            self._absorb(request)
        rank.pending -= 1
        if rank.pending == 0 and rank.state == BLOCKED and rank is not self.current:
            rank.state = RUNNING
            self.agenda.add(max(rank.clock, rank.horizon), WAKE, rank.agent)

    @cython.final
    @cython.cfunc
    def keep(self, request: Request, slot: Int) -> None:
        """Opens a request. One that was in its slot can no longer be waited for."""
        rank: Rank = request.owner
        is_new: Bool = rank.open == 0 or not rank.lowest_slot <= slot <= rank.highest_slot
        old: Request | None = None if is_new else self._find(rank, slot)
        rank.lowest_slot = slot if rank.open == 0 else min(rank.lowest_slot, slot)
        rank.highest_slot = slot if rank.open == 0 else max(rank.highest_slot, slot)
        if old is not None:
            self._unlink(rank, old)
            old.slot = NONE
            if old.done:
                self.let_go(old)
        request.slot = slot
        self._link(rank, request)
        if rank.slots is None and rank.open > FEW_REQUESTS:
            rank.slots, old = {}, rank.requests
            while old is not None:
                rank.slots[old.slot] = old
                old = old.next

    @cython.final
    @cython.cfunc
    def _find(self, rank: Rank, slot: Int) -> Request | None:
        request: Request | None = rank.requests
        if rank.slots is not None:
            request = rank.slots.get(slot)
        while request is not None and request.slot != slot:
            request = request.next
        return request

    @cython.final
    @cython.cfunc
    def _link(self, rank: Rank, request: Request) -> None:
        request.previous = None if request.done else rank.last_request
        request.next = rank.requests if request.done else None
        if request.previous is None:
            rank.requests = request
        else:
            request.previous.next = request
        if request.next is None:
            rank.last_request = request
        else:
            request.next.previous = request
        rank.open += 1
        if rank.slots is not None:
            rank.slots[request.slot] = request

    @cython.final
    @cython.cfunc
    def _unlink(self, rank: Rank, request: Request) -> None:
        if request.previous is None:
            rank.requests = request.next
        else:
            request.previous.next = request.next
        if request.next is None:
            rank.last_request = request.previous
        else:
            request.next.previous = request.previous
        rank.open -= 1
        if rank.open == 0:
            rank.slots = None
        elif rank.slots is not None:
            del rank.slots[request.slot]

    @cython.final
    @cython.cfunc
    def wait_all(self, rank: Rank, first: Int, count: Int) -> None:
        request: Request | None
        slot: Int
        if REQUEST_SIZE * count < rank.open and rank.slots is not None:
            for slot in range(first, first + REQUEST_SIZE * count):
                request = self._find(rank, slot)
                if request is not None:
                    self._unlink(rank, request)
                    self.expect(request)
            return
        request = rank.requests
        while request is not None:
            following: Request | None = request.next
            if first <= request.slot < first + REQUEST_SIZE * count:
                self._unlink(rank, request)
                self.expect(request)
            request = following

    @cython.final
    @cython.cfunc
    def wait_any(self, rank: Rank, first: Int, count: Int) -> None:
        request: Request | None = rank.requests
        while request is not None and not first <= request.slot < first + REQUEST_SIZE * count:
            request = request.next
        if request is None:
            return
        self.choices += 1 if count > 1 else 0
        if request.done:
            self._unlink(rank, request)
            self.expect(request)
        else:
            rank.wanted_from, rank.wanted_to = first, first + REQUEST_SIZE * count
            rank.pending += 1

    @cython.final
    @cython.cfunc
    def holds_up(self, request: Request) -> Bool:
        """Whether its owner is blocked for want of it."""
        rank: Rank = request.owner
        if request.done or request.holds == 0 or rank.state != BLOCKED:
            return False
        return request.awaited or rank.wanted_from <= request.slot < rank.wanted_to
