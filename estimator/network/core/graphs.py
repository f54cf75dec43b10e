"""Runs a graph of sends, receives and calculations, as a GOAL file gives one.

Under plain LogGOPS each rank has clocks for its processors and for the gaps of its interfaces, and
an event that finds one busy is put off, keeping its place among ties. Events that are put off for
the same clocks stand in a line, of which only the first is on the agenda. Without those parameters
the machine's protocol applies, and a rank that is not calculating takes in what arrives.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from estimator.network.core.agenda import floats, kind_of, subject_of
from estimator.network.core.codes import (
    ANY,
    ARRIVAL,
    BLOCKED,
    BUFFERED,
    CALC,
    FOLLOWERS_AHEAD,
    NONE,
    OP_BLOCKERS,
    OP_CONTEXT,
    OP_CPU,
    OP_FOLLOWERS,
    OP_KIND,
    OP_MODE,
    OP_NIC,
    OP_PEER,
    OP_RANK,
    OP_SITE,
    OP_SIZE,
    OP_TAG,
    RECEIVE,
    SEND,
    STANDARD,
    WAKE,
)
from estimator.network.core.native import (
    Bool,
    Floats,
    Int,
    IntRows,
    Ints,
    ShortRows,
    Shorts,
    cython,
    prefetch_cell,
    view,
)
from estimator.network.core.records import Rank, Request
from estimator.network.core.transport import Transport

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric
    from estimator.network.graph import LogGOPS, Packed
    from estimator.network.observations import Observations


@cython.final
@cython.cclass
class GraphRun(Transport):
    operations: ShortRows
    wide: IntRows  # the same memory
    followers: Shorts
    earliest: Floats
    released: Ints
    releases: Int
    plain: Bool
    latency: float
    overhead: float
    gap: float
    per_byte: float
    copy: float
    eager_limit: float
    cpus: Int
    nics: Int
    busy: Floats  # by rank and processor, until when
    gaps: Floats  # by rank and interface: for sending, then for receiving
    waited: Floats
    lines: IntRows  # the first and the last ticket of each
    tickets: IntRows  # an event's key, and the ticket behind it or the next free one
    free_ticket: Int
    tickets_made: Int

    def __init__(
        self, graph: Packed, fabric: Fabric, seen: Observations, plain: LogGOPS | None
    ) -> None:
        Transport.__init__(self, fabric, seen)
        self.operations, self.followers = view(graph.table), view(graph.followers)
        self.wide, count = view(graph.table.view("int64")), len(graph.table)
        self.plain = plain is not None
        if plain is not None:
            self.latency, self.overhead, self.gap, self.per_byte, self.copy = plain[:5]
            self.eager_limit = plain.S
        self.cpus, self.nics = graph.cpus, graph.nics
        ranks = len(self.ranks)
        self.busy, self.gaps = floats(ranks * self.cpus), floats(2 * ranks * self.nics)
        self.waited, self.earliest = floats(ranks), floats(0 if self.plain else count)
        lines = 3 * ranks * self.cpus * self.nics
        self.lines = view(np.zeros((lines, 2), dtype=np.int64))
        self.tickets = view(np.zeros((2 * count + 1, 2), dtype=np.int64))  # 0 is none
        self.released = view(np.zeros(count, dtype=np.int64))
        self.releases = self.free_ticket = self.tickets_made = 0
        rank: Rank
        for rank in self.ranks:
            rank.state = BLOCKED
        operation: Int
        for operation in graph.roots:
            self.agenda.add(0.0, WAKE, operation)

    def run(self, events: Int) -> bool:
        """Handles up to so many events, and says whether any are left."""
        self.sweep(self.ranks, [])
        while self.agenda.size > 0 and events > 0:
            events -= 1
            key: Int = self.agenda.pop()
            if self.plain and kind_of(key) == ARRIVAL:
                self._plain_arrival(key)
            else:
                self.handle(key)
            if self.releases:
                self._schedule()
        return self.agenda.size > 0

    @cython.cfunc
    def _free_at(self, operation: Int, rank: Int, kind: Int) -> float:
        """When a rank can start a SEND or a CALC, or RECEIVE an operation's message."""
        if not self.plain:
            host: Rank = self.ranks[rank]
            return host.clock
        time: float = self.busy[rank * self.cpus + self.operations[operation, OP_CPU]]
        if kind == CALC:
            return time
        return max(
            time, self.gaps[2 * (rank * self.nics + self.operations[operation, OP_NIC]) + kind]
        )

    @cython.cfunc
    def _schedule(self) -> None:
        """Operations that are released together go by rank, then by kind."""
        at: Int
        while self.releases:
            turn: Int = self._turn(self.released[0])
            for at in range(1, self.releases):
                turn = min(turn, self._turn(self.released[at]))
            left: Int = 0
            for at in range(self.releases):
                operation: Int = self.released[at]
                if self._turn(operation) != turn:
                    self.released[left] = operation
                    left += 1
                    continue
                kind: Int = SEND if turn & 3 == SEND else CALC
                time: float = self._free_at(operation, turn >> 2, kind)
                if not self.plain:
                    time = max(time, self.earliest[operation])
                self.agenda.add(time, WAKE, operation)
            self.releases = left

    @cython.cfunc
    def _turn(self, operation: Int) -> Int:
        return self.operations[operation, OP_RANK] << 2 | self.operations[operation, OP_KIND]

    @cython.cfunc
    def _release(self, operation: Int, ended: Int, time: float) -> None:
        at: Int
        first: Int = self.operations[operation, OP_FOLLOWERS + ended]
        for at in range(first, self.operations[operation, OP_FOLLOWERS + ended + 1]):
            follower: Int = self.followers[at]
            self.operations[follower, OP_BLOCKERS] -= 1
            if not self.plain:
                self.earliest[follower] = max(self.earliest[follower], time)
            if self.operations[follower, OP_BLOCKERS] == 0:
                self.released[self.releases] = follower
                self.releases += 1
        if ended:
            self.operations[operation, OP_BLOCKERS] = NONE

    @cython.cfunc
    def _line(self, operation: Int, rank: Int, kind: Int) -> Int:
        lane: Int = (rank * self.cpus + self.operations[operation, OP_CPU]) * self.nics
        return 3 * (lane + self.operations[operation, OP_NIC]) + kind

    @cython.cfunc
    def _put_off(self, operation: Int, rank: Int, kind: Int, key: Int) -> Bool:
        time: float = self._free_at(operation, rank, kind)
        if time <= self.agenda.now:
            return False
        line: Int = self._line(operation, rank, kind)
        last: Int = self.lines[line, 1]
        if last == 0 or key <= self.tickets[last, 0]:
            self.agenda.push(time, key)
            if last:
                return True
        ticket: Int = self.free_ticket
        if ticket:
            self.free_ticket = self.tickets[ticket, 1]
        else:
            ticket = self.tickets_made = self.tickets_made + 1
        self.tickets[ticket, 0], self.tickets[ticket, 1] = key, 0
        if last:
            self.tickets[last, 1] = ticket
        else:
            self.lines[line, 0] = ticket
        self.lines[line, 1] = ticket
        return True

    @cython.cfunc
    def _move_up(self, operation: Int, rank: Int, kind: Int, key: Int) -> None:
        line: Int = self._line(operation, rank, kind)
        first: Int = self.lines[line, 0]
        if first == 0 or self.tickets[first, 0] != key:
            return
        behind: Int = self.tickets[first, 1]
        self.tickets[first, 1], self.free_ticket = self.free_ticket, first
        self.lines[line, 0] = behind
        if behind:
            self.agenda.push(self._free_at(operation, rank, kind), self.tickets[behind, 0])
        else:
            self.lines[line, 1] = 0

    @cython.cfunc
    def wake(self, key: Int) -> None:
        operation: Int = subject_of(key)
        kind: Int = self.operations[operation, OP_KIND]
        number: Int = self.operations[operation, OP_RANK]
        if kind != RECEIVE and self._put_off(operation, number, kind, key):
            return
        rank: Rank = self.ranks[number]
        now: float = self.agenda.now
        site: Int = self.operations[operation, OP_SITE]
        size: Int = self.wide[operation, OP_SIZE]
        ahead: Int = min(operation + 4, len(self.operations) - 1)  # a rank's lie in order
        prefetch_cell(self.operations[ahead, 0])
        prefetch_cell(
            self.followers[self.operations[operation, OP_FOLLOWERS + 2] + FOLLOWERS_AHEAD]
        )
        rank.entered = rank.since = now
        rank.clock, rank.blame = max(rank.clock, now), rank.cause
        self._release(operation, 0, now)
        request: Request | None = None
        if kind == CALC:
            self.events += 1
            self._occupy(rank, operation, now + size)
            self._release(operation, 1, now + size)
        else:
            request = self.request(rank, site, size)
            request.row, request.mode = operation, self.operations[operation, OP_MODE]
            peer: Int = self.operations[operation, OP_PEER]
            self.matcher.address(
                request,
                self.operations[operation, OP_CONTEXT],
                number if kind == SEND else max(peer, ANY),
                self.wide[operation, OP_TAG],
            )
            request.target = peer if kind == SEND else number
            self._start(rank, request, kind, now)
        if kind != RECEIVE:
            self._move_up(operation, number, kind, key)
            if self.observer.measures:
                self.observer.extend(rank, rank.cause, site, rank.clock)
        if self.observer.logs:
            self.observer.record(rank, kind, site, now, request)
            self.observer.edges.append(operation)

    @cython.cfunc
    def _occupy(self, rank: Rank, operation: Int, until: float) -> None:
        self.busy[rank.number * self.cpus + self.operations[operation, OP_CPU]] = until
        rank.clock = max(rank.clock, until)

    @cython.cfunc
    def _start(self, rank: Rank, request: Request, kind: Int, now: float) -> None:
        if not self.plain:
            if kind == SEND:
                self.send(request, 0.0)
            else:
                self.post(request)
            return
        self.events += 1
        if kind == RECEIVE:
            message: Request | None = self.match(rank, request, now)
            if message is not None:
                self._plain_pair(message, request, now)
            return
        extra: Int = max(request.size - 1, 0)
        self._occupy(rank, request.row, now + self.overhead + extra * self.copy)
        nic: Int = rank.number * self.nics + self.operations[request.row, OP_NIC]
        self.gaps[2 * nic + SEND] = now + self.gap + extra * self.per_byte
        request.sends, request.holds = True, 2
        request.eager = request.mode == BUFFERED or (
            request.mode == STANDARD and request.size <= self.eager_limit
        )
        self.agenda.add(now + self.overhead + self.latency, ARRIVAL, request.number)
        if request.eager:
            self.complete(request, now)

    @cython.cfunc
    def _plain_arrival(self, key: Int) -> None:
        message: Request = self.pool[subject_of(key)]
        operation: Int = message.row
        if self._put_off(operation, message.target, RECEIVE, key):
            return
        rank: Rank = self.ranks[message.target]
        now: float = self.agenda.now
        extra: Int = max(message.size - 1, 0)
        idle_since: float = rank.clock
        self.events += 1
        self._occupy(rank, operation, now + self.overhead + extra * max(self.copy, self.per_byte))
        nic: Int = rank.number * self.nics + self.operations[operation, OP_NIC]
        self.gaps[2 * nic + RECEIVE] = now + self.gap + extra * self.per_byte
        self._move_up(operation, rank.number, RECEIVE, key)
        if self.observer.measures:
            before: Int = message.cause if now > idle_since else rank.cause
            self.observer.extend(rank, before, message.site, rank.clock)
        receive: Request | None = self.match(rank, message, now)
        if receive is not None:
            self._idled(receive, message.site, message.since - idle_since)
            self._plain_pair(message, receive, now)

    @cython.cfunc
    def _plain_pair(self, message: Request, receive: Request, now: float) -> None:
        sender: Rank = message.owner
        if not message.eager:
            # As in LogGOPSim, the clocks are those that the matching operation names.
            operation: Int = receive.row if receive.since == now else message.row
            cpu: Int = sender.number * self.cpus + self.operations[operation, OP_CPU]
            nic: Int = sender.number * self.nics + self.operations[operation, OP_NIC]
            if now > sender.clock:
                self._idled(message, receive.site, receive.since - sender.clock)
                if self.observer.measures:
                    before: Int = receive.cause if receive.since > sender.clock else sender.cause
                    self.observer.extend(sender, before, message.site, now)
            self._occupy(sender, operation, max(self.busy[cpu], now))
            self.gaps[2 * nic + SEND] = max(self.gaps[2 * nic + SEND], now)
        self.complete(message, now)
        self.complete(receive, now)
        self.let_go(message)

    @cython.cfunc
    def _idled(self, request: Request, culprit: Int, time: float) -> None:
        if time > 0:
            self.waited[request.owner.number] += time
            self.observer.delayed(request.site, culprit, time)

    @cython.cfunc
    def completed(self, request: Request) -> None:
        rank: Rank = request.owner
        if not self.plain:
            idle_since: float = self.observer.causes.ends[rank.cause]
            idle_since = max(idle_since, rank.horizon, rank.entered)
            self._idled(request, request.culprit, request.since - idle_since)
            rank.horizon = max(rank.horizon, request.finish)
            if self.observer.measures and request.finish > idle_since and not request.eager:
                before: Int = request.cause if request.since > idle_since else rank.cause
                self.observer.extend(rank, before, request.site, request.finish)
        self._release(request.row, 1, request.finish)
        self.let_go(request)

    def outcome(self) -> tuple[list[float], Floats]:
        """By rank, its end and its waiting."""
        rank: Rank
        ends = []
        for rank in self.ranks:
            ends.append(max(rank.clock, rank.horizon))
        return ends, self.waited
