"""Collectives: a group's members meet by the order of their calls, and run an algorithm's steps.

A tree or a chain runs as its members come. An algorithm that none can leave before all have entered
waits for them, and then runs as messages or in rounds. A helper runs a nonblocking one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from estimator.network.core.calls import Calls
from estimator.network.core.codes import (
    CALLED,
    FEW_SCATTERED,
    FIRST,
    IN_STEP,
    LINEAR_OUT,
    MEETING,
    MEETS,
    MEMBERS,
    NOBODY,
    NONE,
    OWN_VOLUME,
    PART,
    PHASE_BITS,
    POSITION,
    RECEIVE,
    RUNNING,
    SCATTERED,
    SEND,
    WAKE,
)
from estimator.network.core.native import Bool, Int, IntCube, cython
from estimator.network.core.records import Meeting, Rank, Request
from estimator.network.core.rounds import Rounds
from estimator.network.core.schedules import Schedule

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric
    from estimator.network.observations import Observations
    from estimator.network.programs.program import State


@cython.cclass
class Collectives(Calls):
    """`choose` takes a site, a kind, the members, and their greatest and total volume. It gives an
    algorithm's traits and phases, and the volume of the whole vector."""

    groups: IntCube
    rounds: Rounds
    schedule: Schedule
    choose: Callable[[int, int, int, int, int], tuple[int, int, int]]
    in_rounds: Bool
    meetings: dict[int, Meeting]
    agents: list[Rank]  # the ranks, and then helpers
    idle: list[Rank]
    clashes: list[tuple[int, int, int, int]]  # a rank and its site; the first member's and its

    def __init__(self, fabric: Fabric, seen: Observations, state: State) -> None:
        Calls.__init__(self, fabric, seen, state.spent)
        self.rounds = Rounds(self.wires, state.groups, fabric.combining, state.rounds_limit)
        self.groups, self.schedule = self.rounds.groups, Schedule()
        self.choose, self.in_rounds = state.selection.choose, state.rounds_limit > 0
        self.meetings, self.agents, self.idle, self.clashes = {}, list(self.ranks), [], []

    @cython.final
    @cython.cfunc
    def helper(self, host: Rank, errand: Request) -> Rank:
        helper: Rank
        if self.idle:
            helper = self.idle.pop()
        else:
            helper = Rank(host.number, len(self.agents), host.node)
            self.agents.append(helper)
        helper.number, helper.node, helper.errand = host.number, host.node, errand
        helper.clock, helper.cause = host.clock, host.cause
        helper.within, helper.between = host.within, host.between
        helper.row, helper.row_ends = host.row, host.row_ends
        errand.holds += 1
        self.begin(helper)
        return helper

    @cython.final
    @cython.cfunc
    def dismiss(self, helper: Rank) -> None:
        assert helper.errand is not None
        errand: Request = helper.errand
        errand.since, errand.cause, errand.culprit = helper.since, helper.blame, helper.culprit
        errand.wire, errand.row = helper.wire, helper.row
        helper.errand = None
        self.idle.append(helper)
        self.complete(errand, max(helper.clock, helper.horizon))
        self.let_go(errand)

    @cython.final
    @cython.cfunc
    def enter(self, rank: Rank, site: Int, kind: Int, comm: Int, root: Int, degree: Int) -> Bool:
        """The rank's `volume` is set. Says whether it will be woken; if not, it can `carry_on`."""
        first: Int = self.groups[comm, rank.number, FIRST]
        sequence: Int = self.groups[comm, rank.number, CALLED]
        self.groups[comm, rank.number, CALLED] += 1
        key: Int = (sequence * len(self.groups) + comm) * len(self.ranks) + first
        meeting: Meeting | None = self.meetings.get(key)
        members: Int = self.groups[comm, rank.number, MEMBERS]
        root = root if 0 <= root < members else 0
        if meeting is None:
            meeting = self.meetings[key] = Meeting.__new__(Meeting)
            meeting.comm, meeting.first, meeting.members, meeting.kind = comm, first, members, kind
            meeting.root, meeting.sequence, meeting.site = root, sequence, site
            meeting.entered = meeting.largest = meeting.total = meeting.degree = 0
            meeting.latest, meeting.opener, meeting.cause = -1.0, rank.number, 0
            self._choose(meeting, rank.volume, NONE)
            meeting.agents = [None] * (members if meeting.traits & MEETS else 0)
        elif (kind != meeting.kind or root != meeting.root) and not self.clashes:
            self.clashes.append((rank.number, site, meeting.opener, meeting.site))
        self.events += 1
        meeting.entered += 1
        if meeting.entered == members:
            del self.meetings[key]
        rank.meeting, rank.phases, rank.step, rank.site = meeting, meeting.phases, 0, site
        rank.combining, rank.drained = 0.0, False
        if not meeting.traits & MEETS:
            return False
        meeting.agents[self.groups[comm, rank.number, POSITION]] = rank
        meeting.largest, meeting.degree = (
            max(meeting.largest, rank.volume),
            max(meeting.degree, degree),
        )
        meeting.total += rank.volume
        if rank.clock > meeting.latest:
            meeting.latest, meeting.cause, meeting.culprit = rank.clock, rank.cause, site
        rank.state = MEETING
        self.progress(rank)
        if meeting.entered == members:
            self._start(meeting)
        return True

    @cython.final
    @cython.cfunc
    def _choose(self, meeting: Meeting, largest: Int, total: Int) -> None:
        chosen = self.choose(meeting.site, meeting.kind, meeting.members, largest, total)
        meeting.traits, meeting.phases, meeting.volume = chosen

    @cython.final
    @cython.cfunc
    def _start(self, meeting: Meeting) -> None:
        self._choose(meeting, meeting.largest, meeting.total)
        rank: Rank
        for rank in meeting.agents:
            rank.phases = meeting.phases
        is_small: Bool = meeting.phases == SCATTERED and meeting.members <= FEW_SCATTERED
        if self.in_rounds and meeting.traits & IN_STEP and not is_small:
            self.rounds.run(meeting)
        for rank in meeting.agents:
            if meeting.latest > rank.since:
                rank.since, rank.blame = meeting.latest, meeting.cause
                rank.culprit = meeting.culprit
            rank.state = RUNNING
            self.agenda.add(rank.clock, WAKE, rank.agent)

    @cython.final
    @cython.cfunc
    def carry_on(self, rank: Rank) -> Bool:
        """Runs a member's steps for as long as it can, and says whether it has done them all."""
        assert rank.meeting is not None
        meeting: Meeting = rank.meeting
        schedule: Schedule = self.schedule
        member: Int = self.groups[meeting.comm, rank.number, POSITION] - meeting.root
        member += meeting.members if member < 0 else 0
        while rank.phases:
            if rank.drained:
                rank.clock = max(rank.clock, rank.horizon) + rank.combining
                if self.observer.logs:
                    self.observer.finish(rank.row, rank.clock, rank.combining)
                rank.combining, rank.drained = 0.0, False
            phase: Int = rank.phases & (1 << PHASE_BITS) - 1
            volume: Int = rank.volume if meeting.traits & OWN_VOLUME else meeting.volume
            schedule.prepare(meeting.members, volume, meeting.degree)
            if rank.step >= schedule.steps(phase, member):
                rank.phases, rank.step = rank.phases >> PHASE_BITS, 0
                continue
            schedule.plan(phase, member, rank.step)
            if schedule.to == NOBODY and schedule.source == NOBODY:
                rank.step += 1
                continue
            if not self.is_due(rank):
                return False
            self._exchange(rank, meeting, phase)
            rank.step += 1
            rank.drained = schedule.waits
            if rank.drained and self.observer.logs:
                self._log_wait(rank)
            if rank.drained and self.block(rank):
                return False
        rank.meeting = None
        return True

    @cython.final
    @cython.cfunc
    def _exchange(self, rank: Rank, meeting: Meeting, phase: Int) -> None:
        schedule: Schedule = self.schedule
        size: Int = schedule.size
        request: Request
        if schedule.source != NOBODY:
            request = self.request(rank, rank.site, size)
            source: Int = self.rounds.rank_at(meeting, schedule.source)
            self.matcher.address(request, -1 - meeting.comm, source, meeting.sequence)
            self._expect_part(rank, RECEIVE, request)
            self.post(request)
            rank.combining += size * self.rounds.combining if schedule.combines else 0.0
        if schedule.to == NOBODY:
            return
        if phase == LINEAR_OUT:
            taker: Rank = meeting.agents[(schedule.to + meeting.root) % meeting.members]
            size = taker.volume
        request = self.request(rank, rank.site, size)
        self.matcher.address(request, -1 - meeting.comm, rank.number, meeting.sequence)
        request.target, request.sends = self.rounds.rank_at(meeting, schedule.to), True
        share: float = 0.0
        if meeting.traits & IN_STEP:
            node: Int = self.wires.node_of[request.target]
            share = self.rounds.share(meeting, phase, rank.step, rank.number, node, size)
            request.alone = phase != SCATTERED
        self._expect_part(rank, SEND, request)
        self.send(request, share)

    @cython.final
    @cython.cfunc
    def _expect_part(self, rank: Rank, kind: Int, request: Request) -> None:
        if self.observer.logs:
            self.log(rank, kind, rank.site, request)
            rank.parts = rank.parts or []
            rank.parts.append(rank.row)
        request.awaited = True
        rank.pending += 1

    @cython.final
    @cython.cfunc
    def _log_wait(self, rank: Rank) -> None:
        self.log(rank, PART, rank.site, None)
        for row in rank.parts:
            self.observer.edges.extend((row, rank.row, True))
        rank.parts = None
