"""A clock for each rank, and what sends, receives and collectives do to all of them at once.

Messages are not matched one by one. A rank has a balance of messages sent to it less those it has
received, and the time at which all of those will have arrived. Operations come in the program's
order, so a receive may come before its send. It then leaves the balance short, and the send that
makes it good delays the receiver, and in turn those that wait for it: a pipeline's fill time.
"""

from typing import NamedTuple

import numpy as np

from estimator.network.collectives import FROM_ROOT, TO_ROOT, Party, collective_seconds
from estimator.network.links import Links
from estimator.symbolic.values import Array

LATENCY, BANDWIDTH, WAITING = range(3)  # rows of `Clocks.spent`

MAX_POSTED = 256  # requests remembered; older ones are taken to be complete
REQUEST_SIZE = 4


class Call(NamedTuple):
    """A collective's arguments, for the ranks that call it."""

    kind: str
    group: Array
    size: Array
    is_root: Array
    bytes: Array
    neighbours: Array


class _Posted(NamedTuple):
    slot: Array
    open: Array  # by rank


class Mark(NamedTuple):
    """The state before a stretch that stands for several."""

    now: Array
    spent: Array
    balance: Array
    sent: Array
    traffic: Array


class Clocks:
    """Ranks are passed as arrays of rank numbers, and their arguments in the same order.

    `typical` is from an earlier pass: by receiver, a mean message's delay and its bytes' time.
    """

    def __init__(self, links: Links, typical: Array | None) -> None:
        self._links, self._typical = links, typical
        self._ranks = ranks = len(links.node_of)
        self.now = np.zeros(ranks)
        self.spent = np.zeros((3, ranks))
        self.needs_sizes = False
        self._sending = np.zeros(ranks)  # until when
        self._sent = np.zeros(ranks)
        self._balance = np.zeros(ranks)
        self._counting = True  # whether balances are true
        self._short_since = np.zeros(ranks)
        # For each rank, one that is still short and whose delay will delay its inbound messages.
        self._held_up_by = np.full(ranks, -1)
        # Of the messages on their way to each rank: the last start and arrival, the time for their
        # bytes, and the part of that which cannot pass until a receive is posted.
        self._inbound = np.zeros((4, ranks))
        self._traffic = np.zeros((3, ranks))  # messages to each rank, their delays and byte times
        self._posted: list[_Posted] = []

    @property
    def typical(self) -> Array:
        messages, times = self._traffic[0], self._traffic[1:]
        overall = times.sum(axis=1, keepdims=True) / max(messages.sum(), 1e-300)
        return np.asarray(np.where(messages > 0, times / np.maximum(messages, 1e-300), overall))

    def _charge(self, row: int, ranks: Array, seconds: Array) -> None:
        self.now[ranks] += seconds
        self.spent[row, ranks] += seconds

    def _stall(self, ranks: Array, until: Array, late: Array | float, wire: Array) -> None:
        """Holds ranks back: waiting while the other side is `late`, and then for the transfer."""
        stall = np.maximum(until - self.now[ranks], 0)
        waiting = np.clip(late, 0, stall)
        moving = np.minimum(stall - waiting, wire)
        self.now[ranks] += stall
        self.spent[:, ranks] += np.array([stall - waiting - moving, moving, waiting])

    def send(self, ranks: Array, peers: Array, size: Array, blocking: bool) -> None:
        nodes = self._links.node_of[ranks]
        remote = nodes != self._links.node_of[peers]
        path, lane = self._links.path(remote), 2 * nodes + remote
        wire = path.wire(size, np.bincount(lane)[lane])
        handshake = path.handshake(size)
        called = self.now[ranks]
        self._charge(LATENCY, ranks, path.overhead)
        start = np.maximum(called + path.overhead + handshake, self._sending[ranks])
        self._sending[ranks] = start + np.maximum(wire, path.gap)
        if blocking:
            self._stall(ranks, start + wire, 0.0, wire)
        reach = start + path.latency
        origins = ranks
        if self._counting and (self._balance[peers] < 0).any():
            delay, origins = (one[ranks] for one in self._fill(ranks, peers, reach, wire))
            called, reach = called + delay, reach + delay
        self._deliver(peers, called, reach, wire, handshake > 0)
        short = self._balance[origins] < 0
        self._held_up_by[peers[short]] = origins[short]
        self._sent[ranks] += 1
        self._traffic[0] += np.bincount(peers, minlength=self._ranks)
        self._traffic[1] += np.bincount(
            peers, np.zeros_like(wire) + path.latency + path.overhead + handshake, self._ranks
        )
        self._traffic[2] += np.bincount(peers, wire, self._ranks)

    def _deliver(self, peers: Array, called: Array, reach: Array, wire: Array, held: Array) -> None:
        """A rank takes in the bytes of its messages one after another."""
        self._balance += np.bincount(peers, minlength=self._ranks)
        if self._counting:
            awaited = self._balance[peers] > 0
            peers, called, reach, wire = (one[awaited] for one in (peers, called, reach, wire))
            held = np.broadcast_to(held, awaited.shape)[awaited]
        started, arrived, moving, blocked = self._inbound
        queued = np.bincount(peers, wire, self._ranks)
        first = np.full(self._ranks, np.inf)
        np.minimum.at(first, peers, reach)
        arrived[peers] = np.maximum(arrived[peers], first[peers]) + queued[peers]
        np.maximum.at(arrived, peers, reach + wire)
        np.maximum.at(started, peers, called)
        moving += queued
        blocked += np.bincount(peers, wire * held, self._ranks)

    def _fill(self, ranks: Array, peers: Array, reach: Array, wire: Array) -> tuple[Array, Array]:
        """Delays the ranks that have already taken these messages; gives what `_chained` does."""
        early = np.flatnonzero(self._balance[peers] < 0)
        early = early[np.argsort((reach + wire)[early], kind="stable")]  # so that the last wins
        takers = peers[early]
        source, lag = np.arange(self._ranks), np.zeros(self._ranks)
        source[takers] = ranks[early]
        lag[takers] = (reach + wire)[early] - self._short_since[takers]
        delay, origins = _chained(source, lag)
        late = np.flatnonzero(delay)
        moving = np.bincount(takers, wire[early], self._ranks)[late]
        transit = moving + self._links.within.latency
        self._stall(late, self.now[late] + delay[late], delay[late] - transit, moving)
        self._short_since += delay
        self._sending += delay
        self._inbound[:2] += delay[self._held_up_by] * (self._held_up_by >= 0)
        return delay, origins

    def receive(self, ranks: Array, peers: Array, slot: Array | None) -> None:
        """A negative peer is any source."""
        node_of = self._links.node_of
        remote = np.where(
            peers < 0, node_of[-1] > 0, node_of[ranks] != node_of[np.maximum(peers, 0)]
        )
        _, arrived, _, blocked = self._inbound
        arrived[ranks] = np.maximum(arrived[ranks], self.now[ranks] + blocked[ranks])
        blocked[ranks] = 0
        if slot is None:
            self._complete(ranks, 1.0)
        else:
            posted = _Posted(np.zeros(self._ranks, np.int64), np.zeros(self._ranks, bool))
            posted.slot[ranks], posted.open[ranks] = slot, True
            self._posted = [*self._posted[-MAX_POSTED:], posted]
        self._charge(LATENCY, ranks, self._links.path(remote).overhead)

    def wait(self, ranks: Array, slot: Array, count: Array, only_one: bool) -> None:
        done = np.zeros(len(ranks))
        for posted in self._posted:
            place = posted.slot[ranks] - slot
            named = posted.open[ranks] & (place >= 0) & (place < REQUEST_SIZE * count)
            if only_one:
                named &= done == 0
            posted.open[ranks[named]] = False
            done += named
        self._posted = [posted for posted in self._posted if posted.open.any()]
        self._complete(ranks[done > 0], done[done > 0])
        self._stall(ranks, self._sending[ranks], 0.0, self._sending[ranks])

    def _complete(self, ranks: Array, messages: Array | float) -> None:
        started, arrived, moving, _ = self._inbound[:, ranks]
        self._stall(ranks, arrived, started - self.now[ranks], moving)
        self._inbound[2:, ranks] = 0
        self._held_up_by[ranks] = -1
        self._balance[ranks] -= messages
        self._short_since[ranks] = self.now[ranks]

    def collective(self, ranks: Array, call: Call) -> None:
        """Members wait for the last to enter; in a rooted call, only the side that needs to."""
        _, group = np.unique(call.group, return_inverse=True)
        nodes, entered = self._links.node_of[ranks], self.now[ranks]
        _, spot, local = np.unique(
            group * self._ranks + nodes, return_inverse=True, return_counts=True
        )
        size = np.maximum(call.size, 1)
        party = Party(
            size, np.minimum(local[spot], size), np.bincount(nodes)[nodes], call.neighbours
        )
        if "gather" in call.kind or call.kind in ("scatter", "scatterv"):
            volume = (np.bincount(group, call.bytes) / np.bincount(group))[group]
        else:
            volume = _greatest(group, call.bytes)
        ready = _greatest(group, entered * call.is_root if call.kind in FROM_ROOT else entered)
        if call.kind in TO_ROOT:
            ready = ready * call.is_root
        self._charge(WAITING, ranks, np.maximum(ready - entered, 0))
        startup, moving = collective_seconds(call.kind, party, volume, self._links)
        self._charge(LATENCY, ranks, startup)
        self._charge(BANDWIDTH, ranks, moving)
        if not self._counting and len(ranks) == self._ranks:
            self._counting = True
            self._balance[:] = 0

    def mark(self) -> Mark:
        state = self.now, self.spent, self._balance, self._sent, self._traffic
        return Mark(*(part.copy() for part in state))

    def extrapolate(self, mark: Mark, ranks: Array, times: Array, repeats: bool) -> Array:
        """Moves on as if these ranks had run the stretch since the mark so many times.

        Gives the factor by which each entry of `spent` grew. Only a loop `repeats`.
        """
        factor = np.ones(self._ranks)
        factor[ranks] = times
        self._traffic += (times.max() - 1) * (self._traffic - mark.traffic)
        if repeats and (change := self._balance - mark.balance).any():
            self._settle(mark, factor, change)
        elapsed, spent = self.now - mark.now, self.spent - mark.spent
        factors = np.tile(factor, (3, 1))
        if repeats:
            # Waiting beyond the loop's pace is an old lag that is still spreading: it comes once.
            rise = self.now[ranks].max() - mark.now[ranks].max()
            pace = max(rise, (elapsed - spent[WAITING])[ranks].max())
            once = np.clip(elapsed - pace, 0, spent[WAITING])
            factors[WAITING] -= (factor - 1) * once / np.maximum(spent[WAITING], 1e-300)
            elapsed -= once
        self.spent += (factors - 1) * spent
        for clock in (self.now, self._sending, self._short_since, self._inbound[:2]):
            clock += (factor - 1) * elapsed
        return factors

    def _settle(self, mark: Mark, factor: Array, change: Array) -> None:
        """Charges a loop's receives whose sends are in another loop, and gives up the count."""
        in_hand = np.maximum(mark.balance, 0) * self._counting
        unpaid = np.maximum(-change * factor - in_hand, 0) / np.maximum(factor, 1)
        self._counting = False
        if len(ranks := np.flatnonzero(unpaid)) == 0:
            return
        self.needs_sizes = True
        if self._typical is not None:
            delay, wire = self._typical[:, ranks] * unpaid[ranks]
            self._charge(BANDWIDTH, ranks, wire)
            # A rank that also sends is taken to be waiting for the answer.
            self._charge(LATENCY, ranks, 2 * delay * (self._sent > mark.sent)[ranks])


def _greatest(group: Array, values: Array) -> Array:
    greatest = np.zeros(group.max() + 1)
    np.maximum.at(greatest, group, values)
    return greatest[group]


def _chained(source: Array, lag: Array) -> tuple[Array, Array]:
    """Solves delay = max(0, delay[source] + lag) by pointer doubling. A cycle gets no delay.

    A rank that is its own source starts a chain. Gives each rank's delay, and its chain's start.
    """
    heads = source == np.arange(len(source))
    floor, lag = np.zeros(len(source)), np.where(heads, 0.0, lag)
    for _ in range(len(source).bit_length()):
        if heads[source].all():
            break
        floor, lag = np.maximum(floor, floor[source] + lag), lag + lag[source]
        source = source[source]
    return np.where(heads[source], np.maximum(floor, lag), 0.0), source
