"""Carries messages between ranks as a machine file describes: the protocol under every run.

An eager message leaves at once; a longer one sends its envelope, and its bytes move after the
match. Envelopes are matched as they arrive. What a matched message costs its receiver waits in
that rank's inbox until it is in a blocking call. Without offload, that includes moving the bytes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from estimator.network.core.agenda import Agenda, ints, kind_of, subject_of
from estimator.network.core.causes import Causes
from estimator.network.core.codes import (
    ARRIVAL,
    BUFFERED,
    LANDING,
    NONE,
    RUNNING,
    STANDARD,
    STOPPED,
    SWEEP_AFTER,
    WAKE,
)
from estimator.network.core.native import Bool, Int, cython, prefetch, prefetch_item
from estimator.network.core.observer import Observer
from estimator.network.core.queues import Matcher
from estimator.network.core.records import Link, Meeting, Port, Queue, Rank, Request
from estimator.network.core.wires import Wires

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric
    from estimator.network.observations import Observations


@cython.cclass
class Transport:
    """A negative context is that of a collective's messages, which are not measured."""

    agenda: Agenda
    wires: Wires
    matcher: Matcher
    observer: Observer
    ranks: list[Rank]
    pool: list[Request]
    structure: Int
    search: float
    events: Int
    sweep_at: Int
    buffered: Bool  # a call has ended before the receive for its standard send was posted
    choices: Int  # matches and completions that a real run might make in another order

    def __init__(self, fabric: Fabric, seen: Observations) -> None:
        self.agenda, self.wires, self.matcher = (
            Agenda(len(fabric.node_of)),
            Wires(fabric),
            Matcher(fabric.bins),
        )
        self.structure, self.search = fabric.structure, fabric.search
        self.observer = Observer(seen, fabric.structure)
        self.ranks = [Rank(rank, rank, node) for rank, node in enumerate(self.wires.node_of)]
        self.pool = []
        self.events = self.choices = 0
        self.buffered = False
        self.sweep_at = SWEEP_AFTER + 32 * len(self.ranks)

    @cython.cfunc
    def wake(self, key: Int) -> None:
        raise NotImplementedError

    @cython.cfunc
    def completed(self, request: Request) -> None:
        """Its `finish` is known, and may lie ahead."""
        raise NotImplementedError

    @cython.cfunc
    def handle(self, key: Int) -> None:
        kind: Int = kind_of(key)
        if kind == WAKE:
            self.wake(key)
        elif kind == ARRIVAL:
            self._arrive(self.pool[subject_of(key)])
        else:
            self._hand_over(self.pool[subject_of(key)])

    @cython.final
    @cython.cfunc
    def request(self, owner: Rank, site: Int, size: Int) -> Request:
        request: Request
        if owner.free is None:
            request = Request.__new__(Request)
            request.number, request.owner = len(self.pool), owner
            self.pool.append(request)
        else:
            request = owner.free
            owner.free = request.later
            prefetch(owner.free)
        request.site, request.size, request.holds = site, size, 1
        request.sends = request.eager = request.done = request.awaited = False
        request.in_queue = request.paced = request.alone = False
        request.since, request.cause, request.culprit = owner.since, owner.blame, site
        request.wire = request.ready = 0.0
        request.partner = request.next = request.previous = None
        request.row, request.slot, request.mode, request.taken_in = NONE, NONE, STANDARD, 0
        return request

    @cython.final
    @cython.cfunc
    def let_go(self, request: Request) -> None:
        request.holds -= 1
        if request.holds == 0:
            request.cause, request.later = 0, request.owner.free
            request.owner.free = request

    @cython.final
    @cython.cfunc
    def complete(self, request: Request, time: float) -> None:
        if not request.done:
            request.done, request.finish = True, time
            self.completed(request)

    @cython.final
    @cython.cfunc
    def send(self, message: Request, per_byte: float) -> None:
        """Starts an addressed message. `per_byte`, unless 0, is its share of its node's time."""
        rank: Rank = message.owner
        host: Rank = self.ranks[rank.number]
        node: Int = self.wires.node_of[message.target]
        link: Link = self.wires.link(node != rank.node, message.size)
        self.events += 1
        message.link, message.sends, message.holds = link, True, 2
        message.paced = per_byte > 0 or self.wires.is_light(link, rank.node, node, message.size)
        message.eager = message.mode == BUFFERED or (
            message.mode == STANDARD and message.size <= link.eager_limit
        )
        copy: float = message.size * link.copy if message.eager else 0.0
        message.wire = max(message.size * max(link.per_byte, per_byte) - copy, 0.0)
        rank.clock += link.overhead + copy
        rank.wire += copy
        carried: float = message.wire if message.eager and link.offload else 0.0
        port: Port = host.between if link.remote else host.within
        left: float = port.take(rank.clock, max(link.gap, carried), self.wires.era) + carried
        if carried > 0 and not message.paced:
            left = max(left, self.wires.leave(link, rank.node, node, message.size, rank.clock))
        arrival: float = left + link.latency
        if link.remote:
            arrival = host.last_between = max(arrival, host.last_between)
            arrival += self.wires.detour(rank.node, node)
        else:
            arrival = host.last_within = max(arrival, host.last_within)
        self.agenda.add(arrival, ARRIVAL, message.number)
        if message.eager:
            message.ready = left
            self.complete(message, rank.clock if message.mode == BUFFERED else left)

    @cython.final
    @cython.cfunc
    def _arrive(self, message: Request) -> None:
        prefetch_item(self.ranks, message.target)
        prefetch(message.owner)
        rank: Rank = self.ranks[message.target]
        prefetch(rank.requests)
        prefetch(rank.last_request)
        prefetch(rank.posted)
        prefetch(rank.incoming)
        link: Link = message.link
        now: float = self.agenda.now
        self.events += 1
        message.landed = now
        if message.eager and link.offload and message.size > 0 and not message.alone:
            begin: float = rank.incoming.take(now - message.wire, message.wire, self.wires.era)
            message.landed = max(now, begin + message.wire)
            if not message.paced:
                begin = now - max(message.wire, message.size * link.node_per_byte)
                message.landed = max(
                    message.landed, self.wires.enter(link, rank.node, message.size, begin)
                )
        receive: Request | None = self.match(rank, message, now)
        message.cost = link.overhead + self._searching(message)
        if receive is not None:
            self.pair(message, receive, now)

    @cython.final
    @cython.cfunc
    def post(self, receive: Request) -> None:
        rank: Rank = receive.owner
        self.events += 1
        receive.target = rank.number
        now: float = rank.clock
        message: Request | None = self.match(self.ranks[rank.number], receive, now)
        rank.clock += self._searching(receive)
        if message is not None:
            self.pair(message, receive, max(rank.clock, message.queued))

    @cython.final
    @cython.cfunc
    def _searching(self, probe: Request) -> float:
        return self.search * self.matcher.passed[self.structure] if probe.context >= 0 else 0.0

    @cython.final
    @cython.cfunc
    def queue(self, rank: Rank, context: Int, unexpected: Bool) -> Queue:
        if context >= 0:
            return rank.unexpected if unexpected else rank.posted
        if rank.inner_posted is None or rank.inner_unexpected is None:
            rank.inner_posted, rank.inner_unexpected = Queue(), Queue()
        return rank.inner_unexpected if unexpected else rank.inner_posted

    @cython.final
    @cython.cfunc
    def match(self, rank: Rank, probe: Request, now: float) -> Request | None:
        """Takes a message's or a receive's partner from one queue, or adds it to the other."""
        observer: Observer = self.observer
        measured: Bool = observer.measures and probe.context >= 0
        queue: Queue = self.queue(rank, probe.context, not probe.sends)
        found: Request | None = self.matcher.take(queue, probe)
        if measured:
            observer.searched(rank.number, self.matcher, found is not None)
        if found is None:
            queue = self.queue(rank, probe.context, probe.sends)
            probe.queued = now
            self.matcher.append(queue, probe)
            if measured:
                observer.queued(rank, queue, probe, self.matcher)
            return None
        message: Request = probe if probe.sends else found
        receive: Request = found if probe.sends else probe
        if receive.source < 0 or message.tag < 0:
            self.choices += 1
        if 0 <= receive.size < message.size and probe.context >= 0:
            observer.truncated(message, receive)
        if measured:
            observer.matched(found, receive, self.matcher.passed[self.structure], now)
            if 0 < message.taken_in < message.owner.calls and not self.buffered:
                is_last: Bool = message.taken_in == message.owner.calls - 1
                was_posted: Bool = probe.sends and receive.order <= message.owner.released_at
                self.buffered = not (is_last and was_posted)
        if observer.logs:
            observer.pairs.extend((message.row, receive.row, now))
        return found

    @cython.final
    @cython.cfunc
    def introduce(self, message: Request, receive: Request) -> None:
        """Each side that depends on the other learns of that one's call."""
        since: float = receive.since
        cause: Int = receive.cause
        receive.since, receive.cause, receive.culprit = message.since, message.cause, message.site
        if not message.eager:
            message.since, message.cause, message.culprit = since, cause, receive.site

    @cython.final
    @cython.cfunc
    def pair(self, message: Request, receive: Request, now: float) -> None:
        link: Link = message.link
        self.introduce(message, receive)
        receive.partner, receive.wire = message, message.wire
        if message.eager:
            receive.ready = message.landed
            self._hand_over(receive)
            return
        source: Rank = self.ranks[message.source]
        rank: Rank = self.ranks[receive.target]
        detour: float = self.wires.detour(source.node, rank.node)
        receive.ready = now + link.handshake + 2 * detour
        if not link.offload:
            self._hand_over(receive)
            return
        start: float = receive.ready - link.latency - detour  # of the bytes, at the sender
        port: Port = source.between if link.remote else source.within
        begin: float = port.take(max(now, start), message.wire, self.wires.era)
        if not message.alone:
            begin = max(begin, rank.incoming.take(max(now, start), message.wire, self.wires.era))
        left: float = begin + message.wire
        if not message.paced:
            left = max(
                left,
                self.wires.leave(link, source.node, rank.node, message.size, max(now, start)),
                self.wires.enter(link, rank.node, message.size, max(now, start)),
            )
        receive.ready += left - max(now, start)
        message.ready = left
        message.wire = receive.wire = left - max(now, start)
        self.agenda.add(receive.ready, LANDING, receive.number)
        self.complete(message, left)

    @cython.final
    @cython.cfunc
    def _hand_over(self, receive: Request) -> None:
        rank: Rank = receive.owner
        if rank.state != RUNNING and rank.state != STOPPED:
            self._take_in(rank, receive)
            return
        receive.later = None
        if rank.last_in is None:
            rank.inbox = receive
        else:
            rank.last_in.later = receive
        rank.last_in = receive

    @cython.final
    @cython.cfunc
    def progress(self, rank: Rank) -> None:
        """Empties the inbox of a rank that enters a blocking call."""
        while rank.inbox is not None:
            receive: Request = rank.inbox
            rank.inbox = receive.later
            self._take_in(rank, receive)
        rank.last_in = None

    @cython.final
    @cython.cfunc
    def _take_in(self, rank: Rank, receive: Request) -> None:
        assert receive.partner is not None
        message: Request = receive.partner
        link: Link = message.link
        begin: float = max(rank.clock, receive.ready)
        rank.clock = begin
        if not link.offload:
            rank.clock += message.wire
            if not message.paced and message.size > 0:
                node: Int = self.wires.node_of[message.source]
                rank.clock = max(
                    rank.clock,
                    self.wires.leave(link, node, rank.node, message.size, begin),
                    self.wires.enter(link, rank.node, message.size, begin),
                )
            receive.ready = rank.clock
            receive.wire = rank.clock - begin
            if not message.eager:
                if rank.entered > message.since and receive.context >= 0:
                    message.since, message.cause = rank.entered, rank.cause
                message.ready, message.wire = rank.clock, receive.wire
                self.complete(message, rank.clock)
        rank.clock += message.cost
        self.let_go(message)
        self.complete(receive, rank.clock)

    def handled(self) -> int:
        """Events so far: sends, arrivals, receives and calculations."""
        return self.events

    def needed_buffers(self) -> bool:
        """If not, the run has gone in an order that synchronous sends allow too."""
        return self.buffered

    def close(self) -> None:
        entry: Request
        for entry in self.pool:
            entry.earlier = entry.later = entry.partner = entry.next = entry.previous = None
        rank: Rank
        for rank in self.ranks:
            rank.forget()

    def longest_queues(self) -> tuple[list[int], list[int]]:
        rank: Rank
        posted, unexpected = [], []
        for rank in self.ranks:
            posted.append(rank.posted.longest)
            unexpected.append(rank.unexpected.longest)
        return posted, unexpected

    def leftovers(self) -> dict[tuple[int, bool], list[int]]:
        """By site, and by whether they are sends: unmatched entries, and one's ranks and tag."""
        found: dict[tuple[int, bool], list[int]] = {}
        entry: Request
        for entry in self.pool:
            if entry.in_queue:
                example = [0, entry.source, entry.target, entry.tag]
                found.setdefault((entry.site, entry.sends), example)[0] += 1
        return found

    def critical_path(self, last: Int) -> dict[int, Any]:
        rank: Rank = self.ranks[last]
        return self.observer.causes.path(rank.cause)

    @cython.final
    @cython.cfunc
    def sweep(self, agents: list[Rank], meetings: Any) -> None:
        causes: Causes = self.observer.causes
        if causes.count < self.sweep_at:
            return
        causes.renamed = ints(causes.count)
        rank: Rank
        request: Request
        meeting: Meeting
        for rank in agents:
            causes.renamed[rank.cause] = causes.renamed[rank.blame] = 1
        for request in self.pool:
            causes.renamed[request.cause] = 1
        for meeting in meetings:
            causes.renamed[meeting.cause] = 1
        causes.sweep()
        for rank in agents:
            rank.cause, rank.blame = causes.renamed[rank.cause], causes.renamed[rank.blame]
        for request in self.pool:
            request.cause = causes.renamed[request.cause]
        for meeting in meetings:
            meeting.cause = causes.renamed[meeting.cause]
        self.sweep_at = max(self.sweep_at, 2 * causes.count)
