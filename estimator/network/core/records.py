"""What a run keeps: ports, links, requests, queues, meetings and ranks.

There are millions, so most are hidden from the garbage collector: `Transport.close` frees them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from estimator.network.core.codes import NONE, RUNNING
from estimator.network.core.native import Bool, Int, Short, cython


@cython.final
@cython.no_gc
@cython.cclass
class Port:
    """Something that serves one transfer at a time. It remembers its latest busy stretch."""

    start: float
    until: float
    era: Int

    def __init__(self) -> None:
        self.start = self.until = 0.0
        self.era = 0

    @cython.cfunc
    def take(self, time: float, duration: float, era: Int) -> float:
        """When service begins. In a new era, ranks that were stopped go on from earlier times."""
        if time < self.start and time + duration <= self.start and era == self.era:
            return time
        if time > self.until or time + duration < self.start:
            self.start = self.until = time
        begin: float = self.until
        self.until, self.era = begin + duration, era
        return begin

    @cython.cfunc
    def shift(self, time: float) -> None:
        self.start += time
        self.until += time


@cython.final
@cython.no_gc
@cython.cclass
class Link:
    """A link's figures for messages of `least` bytes or more; `shorter` has those below."""

    least: float
    latency: float
    overhead: float
    gap: float
    per_byte: float
    copy: float
    handshake: float
    node_per_byte: float
    eager_limit: float
    offload: Bool
    remote: Bool
    shorter: Link | None

    def __init__(self, figures: Sequence[float], remote: bool, shorter: Link | None) -> None:
        self.least, self.latency, self.overhead, self.gap, self.per_byte, self.copy = figures[:6]
        self.handshake, self.node_per_byte, self.eager_limit = figures[6:9]
        self.offload, self.remote, self.shorter = figures[9] != 0, remote, shorter


@cython.final
@cython.no_gc
@cython.cclass
class Request:
    """A send, which is also its own message, a receive, or a nonblocking collective.

    `source` and `tag` are what a queue compares. Once it is matched, `since`, `cause` and `culprit`
    tell when, after what and where the other side made its call, if this side depends on that.
    """

    source: Short
    tag: Int
    context: Short
    bin: Short
    earlier: Request | None  # in a queue
    later: Request | None  # there, in an inbox, or among the free ones
    target: Short
    size: Int
    number: Short
    holds: Short  # by its owner, and by the network
    site: Short
    slot: Int
    row: Short  # in the log or the graph
    order: Int  # in its queue
    taken_in: Short  # its owner's call that waited for it, by `calls`; 0 until then
    missed: Short  # entries examined before it joined that queue
    found_length: Short  # of that queue then, with itself
    found_bytes: Int
    mode: Short
    culprit: Short
    since: float
    queued: float
    ready: float
    finish: float
    landed: float  # an eager message's last byte
    cost: float  # to its receiver's processor
    wire: float
    sends: Bool
    eager: Bool
    done: Bool
    awaited: Bool
    in_queue: Bool
    paced: Bool  # its node's bandwidth adds nothing to `wire`
    alone: Bool  # in its step of a collective, so that it has its receiver's port to itself
    owner: Rank
    link: Link
    partner: Request | None
    previous: Request | None  # among its owner's
    next: Request | None
    cause: Short


@cython.final
@cython.no_gc
@cython.cclass
class Queue:
    first: Request | None
    last: Request | None
    length: Int
    longest: Int
    bytes: Int
    index: Any  # a `queues.Index` once a search has gone far

    def __init__(self) -> None:
        self.first = self.last = self.index = None
        self.length = self.longest = self.bytes = 0


@cython.final
@cython.cclass
class Meeting:
    """One call of a collective by a group. `latest`, `cause` and `culprit` tell of the last in."""

    comm: Int
    first: Int
    members: Int
    kind: Int
    root: Int
    sequence: Int
    opener: Int  # the first rank in, and its site
    site: Int
    entered: Int
    largest: Int  # of the members' own volumes
    total: Int
    degree: Int
    traits: Int
    phases: Int
    volume: Int
    latest: float
    culprit: Int
    cause: Short
    agents: list[Any]  # by position, if it waits for all


@cython.final
@cython.no_gc
@cython.cclass
class Rank:
    """A rank, or a helper that runs one's nonblocking collective and then completes its `errand`.

    During a call, `since`, `blame`, `site` and `culprit` describe the latest partner so far.
    """

    clock: float
    entered: float
    since: float
    horizon: float
    wire: float
    last_within: float  # arrivals of its latest messages, which later ones may not overtake
    last_between: float
    number: Short
    agent: Short
    node: Short
    state: Short
    place: Short
    moves: Int
    pending: Short
    open: Short
    site: Short
    culprit: Short
    row: Short
    calls: Short  # that have waited for an eager send, with the present one
    releases: Bool  # the present call has
    released_at: Int  # the `order` of the newest entry of any queue when the last of those ended
    call_row: Short
    row_ends: Bool  # whether what follows that row of the log waits for its end
    calling: Bool
    lowest_slot: Int  # of its open requests, at most
    highest_slot: Int
    wanted_from: Int  # the slots of a wait for any one
    wanted_to: Int
    posted: Queue
    unexpected: Queue
    requests: Request | None
    last_request: Request | None
    slots: Any  # its open requests by slot, while they are many
    free: Request | None  # its own, so that they stay close together in memory
    inbox: Request | None
    last_in: Request | None
    within: Port
    between: Port
    incoming: Port
    cause: Short
    blame: Short
    # In a collective. Its messages have queues of their own.
    meeting: Meeting | None
    phases: Short
    step: Short
    volume: Int
    combining: float
    parts: Any  # rows of the log for its steps since it last waited
    drained: Bool  # its steps so far have been waited for
    inner_posted: Queue | None
    inner_unexpected: Queue | None
    errand: Request | None

    def __init__(self, number: Int, agent: Int, node: Int) -> None:
        self.number, self.agent, self.node = number, agent, node
        self.clock = self.entered = self.since = self.horizon = self.wire = 0.0
        self.last_within = self.last_between = 0.0
        self.calls, self.releases = 1, False
        self.state, self.calling, self.row_ends = RUNNING, False, True
        self.place = self.moves = self.pending = self.open = self.wanted_from = self.wanted_to = 0
        self.site = self.culprit = self.row = self.call_row = NONE
        self.within, self.between, self.incoming = Port(), Port(), Port()
        self.forget()

    @cython.cfunc
    def forget(self) -> None:
        self.posted, self.unexpected = Queue(), Queue()
        self.requests = self.last_request = self.free = self.slots = self.parts = self.meeting = (
            self.inbox
        ) = self.last_in = None
        self.cause = self.blame = 0
        self.inner_posted = self.inner_unexpected = self.errand = None
