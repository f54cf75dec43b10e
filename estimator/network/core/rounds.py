"""Runs a collective whose members have all entered, a step at a time for all of them together.

The arithmetic is that of `Transport`, without its events, queues and requests. A phase with too
many steps runs some of them, evenly spread, and scales the time that they take.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from estimator.network.core.agenda import ints
from estimator.network.core.codes import (
    ARRIVES,
    AWAITED,
    BATCH,
    BY_NODE,
    BYTES,
    CLOCK,
    COMBINING,
    FIRST_MATE,
    HORIZON,
    INCOMING,
    MATES,
    MEMBER_COLUMNS,
    MESSAGE_COLUMNS,
    MOVING,
    NOBODY,
    OUT_BETWEEN,
    OUT_WITHIN,
    OWN_VOLUME,
    PHASE_BITS,
    RING,
    ROLL,
    SCATTERED,
    SENDER,
    SHARERS,
    WIRE,
)
from estimator.network.core.native import (
    Bool,
    FloatCube,
    FloatRows,
    Int,
    IntCube,
    IntRows,
    Ints,
    cython,
    view,
)
from estimator.network.core.records import Link, Meeting, Rank
from estimator.network.core.schedules import Schedule
from estimator.network.core.wires import Wires

if TYPE_CHECKING:
    from estimator.symbolic.values import Array


@cython.final
@cython.cclass
class Rounds:
    wires: Wires
    groups: IntCube
    schedule: Schedule
    scout: Schedule  # for the steps of a member's neighbours on its node
    combining: float  # time for each byte
    limit: Int  # of members times steps, in a phase
    work: Int
    sites: dict[int, bool]  # that it has run, and whether it left steps out
    counted: IntRows  # by node: a step, as two numbers, and its senders within and between nodes
    table: FloatRows
    messages: FloatCube
    nodes: Ints
    volumes: Ints
    order: Ints

    def __init__(self, wires: Wires, groups: Array, combining: float, limit: int) -> None:
        self.wires, self.groups, self.combining, self.limit = wires, view(groups), combining, limit
        self.schedule, self.scout = Schedule(), Schedule()
        self.counted = view(np.full((len(wires.ports) // 3, 4), -1))
        self.nodes, self.volumes, self.order = ints(0), ints(0), ints(BATCH)
        self.messages = view(np.zeros((1, 1, MESSAGE_COLUMNS)))
        self.work, self.sites = 0, {}

    @cython.cfunc
    def rank_at(self, meeting: Meeting, member: Int) -> Int:
        """Members count from the root."""
        position: Int = member + meeting.root
        if position >= meeting.members:
            position -= meeting.members
        return self.groups[meeting.comm, meeting.first + position, ROLL]

    @cython.cfunc
    def share(
        self, meeting: Meeting, phase: Int, step: Int, rank: Int, other: Int, size: Int
    ) -> float:
        """A byte's time in a step, as all the ranks of a node that send then share its bandwidth.

        Other groups of the communicator are taken to make the same step at the same time.
        """
        node: Int = self.wires.node_of[rank]
        remote: Bool = node != other
        link: Link = self.wires.link(remote, size)
        load: float = self.wires.load(link, node, other)
        sharers: Int = self.groups[meeting.comm, rank, SHARERS]
        if sharers * load <= link.per_byte:
            return link.per_byte
        if 100 * size * sharers * load < link.latency:
            return max(load, link.per_byte)
        mates: Int = self.groups[meeting.comm, rank, MATES]
        first: Int = self.groups[meeting.comm, rank, FIRST_MATE]
        whose: Int = meeting.comm * len(self.wires.node_of) + first
        when: Int = (step * meeting.members + meeting.root << PHASE_BITS) + phase
        if self.counted[node, 0] != whose or self.counted[node, 1] != when:
            self.counted[node, 0], self.counted[node, 1] = whose, when
            self.counted[node, 2] = self.counted[node, 3] = 0
            self.scout.prepare(meeting.members, 0, meeting.degree)
            at: Int
            for at in range(first, first + mates):
                member: Int = self.groups[meeting.comm, at, BY_NODE] - meeting.root
                self.scout.plan(phase, member + meeting.members if member < 0 else member, step)
                if self.scout.to != NOBODY:
                    far: Bool = self.wires.node_of[self.rank_at(meeting, self.scout.to)] != node
                    self.counted[node, 2 + far] += 1
        return load * self.counted[node, 2 + remote] * sharers / mates

    @cython.cfunc
    def run(self, meeting: Meeting) -> None:
        members: Int = meeting.members
        if len(self.nodes) < members:
            self.nodes, self.volumes = ints(members), ints(members)
            self.table = view(np.zeros((members, MEMBER_COLUMNS)))
        member: Int
        column: Int
        rank: Rank
        for member in range(members):
            rank = meeting.agents[(member + meeting.root) % members]
            self.nodes[member] = rank.node
            self.volumes[member] = rank.volume if meeting.traits & OWN_VOLUME else meeting.volume
            for column in range(MEMBER_COLUMNS):
                self.table[member, column] = 0
            self.table[member, CLOCK] = rank.clock
            self.table[member, OUT_WITHIN] = rank.within.until
            self.table[member, OUT_BETWEEN] = rank.between.until
        self.sites.setdefault(meeting.site, False)
        phases: Int = meeting.phases
        while phases:
            self._phase(meeting, phases & (1 << PHASE_BITS) - 1)
            phases >>= PHASE_BITS
        for member in range(members):
            rank = meeting.agents[(member + meeting.root) % members]
            rank.clock, rank.phases = self.table[member, CLOCK], 0
            rank.wire += self.table[member, MOVING]
            rank.within.until = self.table[member, OUT_WITHIN]
            rank.between.until = self.table[member, OUT_BETWEEN]

    @cython.cfunc
    def _phase(self, meeting: Meeting, phase: Int) -> None:
        members: Int = meeting.members
        self.schedule.prepare(members, 0, meeting.degree)
        steps: Int = self.schedule.steps(phase, 0)
        batch: Int = 1
        if phase == SCATTERED:
            batch = max(1, min(BATCH, steps, (1 << 21) // members))
        if self.messages.shape[0] < batch or self.messages.shape[1] < members:  # type: ignore[index]
            self.messages = view(np.full((batch, members, MESSAGE_COLUMNS), float(NOBODY)))
        count: Int = steps
        if phase >= RING:
            count = min(steps, max(2, self.limit // members // BATCH) * BATCH)
        done: Int = 0
        mark: float = 0.0
        member: Int
        at: Int
        while done < count:
            width: Int = min(batch, count - done)
            for at in range(width):
                for member in range(members):
                    self._send(meeting, phase, member, (done + at) * steps // count, at)
            for member in range(members):
                self._receive(phase, member, width)
            for member in range(members):
                clock: float = max(self.table[member, CLOCK], self.table[member, HORIZON])
                self.table[member, CLOCK] = clock + self.table[member, COMBINING]
                self.table[member, COMBINING] = 0
            if done == 0 and count < steps:
                mark = self._latest(members)
            done += width
        self.work += count * members
        if count < steps:
            self.sites[meeting.site] = True
            latest: float = self._latest(members)
            for member in range(members):
                self.table[member, CLOCK] = latest + (latest - mark) * (steps - count) / (
                    count - batch
                )
                self.table[member, MOVING] *= steps / count

    @cython.cfunc
    def _latest(self, members: Int) -> float:
        latest: float = 0.0
        member: Int
        for member in range(members):
            latest = max(latest, self.table[member, CLOCK])
        return latest

    @cython.cfunc
    def _send(self, meeting: Meeting, phase: Int, member: Int, step: Int, at: Int) -> None:
        self.schedule.volume = self.volumes[member]
        self.schedule.plan(phase, member, step)
        to: Int = self.schedule.to
        size: Int = self.schedule.size
        self.messages[at, member, AWAITED] = self.table[member, CLOCK]
        if self.schedule.source != NOBODY and self.schedule.combines:
            self.table[member, COMBINING] += size * self.combining
        if to == NOBODY:
            return
        node: Int = self.nodes[member]
        other: Int = self.nodes[to]
        link: Link = self.wires.link(node != other, size)
        copy: float = size * link.copy if size <= link.eager_limit else 0.0
        wire: float = 0.0
        if size > 0:
            share: float = self.share(
                meeting, phase, step, self.rank_at(meeting, member), other, size
            )
            wire = max(size * max(link.per_byte, share) - copy, 0.0)
        self.table[member, CLOCK] += link.overhead + copy
        carried: float = wire if size <= link.eager_limit and link.offload else 0.0
        port: Int = OUT_BETWEEN if link.remote else OUT_WITHIN
        begin: float = max(self.table[member, CLOCK], self.table[member, port])
        self.table[member, port] = begin + max(link.gap, carried)
        self.table[member, HORIZON] = max(self.table[member, HORIZON], begin + carried)
        self.table[member, MOVING] += copy
        self.messages[at, to, SENDER], self.messages[at, to, BYTES] = member, size
        self.messages[at, to, WIRE] = wire
        self.messages[at, to, ARRIVES] = (
            begin + carried + link.latency + self.wires.detour(node, other)
        )

    @cython.cfunc
    def _receive(self, phase: Int, member: Int, width: Int) -> None:
        """A member's messages are matched as they arrive, and taken in as they land."""
        count: Int = 0
        at: Int
        for at in range(width):
            if self.messages[at, member, SENDER] != NOBODY:
                self.order[count] = at
                count += 1
        self._sort(member, count)
        for at in range(count):
            self._match(member, self.order[at], phase != SCATTERED)
        self._sort(member, count)
        for at in range(count):
            self._take_in(member, self.order[at])

    @cython.cfunc
    def _sort(self, member: Int, count: Int) -> None:
        hole: Int
        for hole in range(1, count):
            at: Int = self.order[hole]
            time: float = self.messages[at, member, ARRIVES]
            place: Int = hole
            while place and self.messages[self.order[place - 1], member, ARRIVES] > time:
                self.order[place] = self.order[place - 1]
                place -= 1
            self.order[place] = at

    @cython.cfunc
    def _match(self, member: Int, at: Int, alone: Bool) -> None:
        sender: Int = int(self.messages[at, member, SENDER])
        size: Int = int(self.messages[at, member, BYTES])
        wire: float = self.messages[at, member, WIRE]
        ready: float = self.messages[at, member, ARRIVES]
        link: Link = self.wires.link(self.nodes[sender] != self.nodes[member], size)
        if alone:
            self.table[member, INCOMING] = 0
        if size > link.eager_limit:
            detour: float = self.wires.detour(self.nodes[sender], self.nodes[member])
            matched: float = max(ready, self.messages[at, member, AWAITED])
            ready = matched + link.handshake + 2 * detour
            if link.offload:
                start: float = max(matched, ready - link.latency - detour)
                port: Int = OUT_BETWEEN if link.remote else OUT_WITHIN
                self.table[sender, port] = max(start, self.table[sender, port]) + wire
                self.table[member, INCOMING] = max(start, self.table[member, INCOMING]) + wire
                left: float = max(self.table[sender, port], self.table[member, INCOMING])
                self.table[sender, HORIZON] = max(self.table[sender, HORIZON], left)
                ready = self.messages[at, member, ARRIVES] = ready + left - start
        elif link.offload and size > 0:
            ready = self.table[member, INCOMING] = max(ready, self.table[member, INCOMING] + wire)
        self.messages[at, member, AWAITED] = ready

    @cython.cfunc
    def _take_in(self, member: Int, at: Int) -> None:
        sender: Int = int(self.messages[at, member, SENDER])
        size: Int = int(self.messages[at, member, BYTES])
        link: Link = self.wires.link(self.nodes[sender] != self.nodes[member], size)
        clock: float = max(self.table[member, CLOCK], self.messages[at, member, AWAITED])
        if not link.offload:
            clock += self.messages[at, member, WIRE]
            if size > link.eager_limit:
                self.table[sender, HORIZON] = max(self.table[sender, HORIZON], clock)
        self.table[member, CLOCK] = clock + link.overhead
        self.table[member, MOVING] += self.messages[at, member, WIRE]
        self.messages[at, member, SENDER] = NOBODY
