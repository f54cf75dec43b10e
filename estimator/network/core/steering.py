"""What can be done with a program's run when no event is left: look, skip ahead, and unblock."""

from __future__ import annotations

from estimator.network.core.codes import (
    BLOCKED,
    CALLED,
    FINISHED,
    MAIL,
    MEETING,
    MOVES,
    NONE,
    OPEN,
    PENDING,
    PLACE,
    POSTED,
    ROLL,
    RUNNING,
    SKIPPED,
    STATE,
    WAKE,
)
from estimator.network.core.native import Bool, Floats, Int, IntRows, Ints, cython
from estimator.network.core.programs import Interpreter
from estimator.network.core.records import Meeting, Rank, Request


@cython.final
@cython.cclass
class ProgramRun(Interpreter):
    def census(self, table: IntRows, clocks: Floats) -> int:
        """Fills in each rank's row and clock, and gives the number of collectives under way."""
        rank: Rank
        for rank in self.ranks:
            at: Int = rank.number
            clocks[at] = rank.horizon if rank.state == FINISHED else rank.clock
            table[at, MOVES], table[at, STATE], table[at, PLACE] = (
                rank.moves,
                rank.state,
                rank.place,
            )
            table[at, PENDING], table[at, OPEN] = rank.pending, rank.open
            table[at, POSTED], table[at, MAIL] = rank.posted.length, rank.unexpected.length
            if rank.inner_posted is not None and rank.inner_unexpected is not None:
                table[at, POSTED] += rank.inner_posted.length
                table[at, MAIL] += rank.inner_unexpected.length
            if rank.inbox is not None:
                table[at, MAIL] += 1
        return len(self.meetings) + len(self.agents) - len(self.ranks) - len(self.idle)

    def resume(self, numbers: Ints) -> None:
        self.wires.era += 1
        at: Int
        for at in range(len(numbers)):
            rank: Rank = self.ranks[numbers[at]]
            rank.state = RUNNING
            self.agenda.add(rank.clock, WAKE, rank.agent)

    def shift(self, times: Floats, since: Floats, site: Int) -> None:
        """Moves each rank so far on, as if it had repeated what it has done `since`."""
        rank: Rank
        for rank in self.agents:
            time: float = times[rank.number]
            if time <= 0:
                continue
            if rank.agent == rank.number:
                self._skipped(rank, time, since[rank.number], site)
            rank.clock, rank.entered = rank.clock + time, rank.entered + time
            rank.since, rank.horizon = rank.since + time, rank.horizon + time
        request: Request
        for request in self.pool:
            time = times[request.owner.number] if request.holds else 0.0
            if time > 0:
                request.since, request.queued = request.since + time, request.queued + time
                request.ready, request.finish = request.ready + time, request.finish + time
                request.landed, request.cause = request.landed + time, request.owner.cause
        meeting: Meeting
        for meeting in self.meetings.values():
            meeting.latest += times[meeting.opener]

    @cython.cfunc
    def _skipped(self, rank: Rank, time: float, since: float, site: Int) -> None:
        rank.within.shift(time)
        rank.between.shift(time)
        rank.incoming.shift(time)
        rank.last_within, rank.last_between = rank.last_within + time, rank.last_between + time
        if self.observer.logs and not rank.calling:
            row: Int = self.observer.record(rank, SKIPPED, site, rank.clock, None)
            self.observer.finish(row, rank.clock + time, 0.0)
        if self.observer.measures and rank.clock > since:
            end: float = rank.entered if rank.calling else rank.clock
            self.observer.extend(rank, rank.cause, NONE, end + time)
            start: float = since + end - rank.clock
            self.observer.causes.skips[rank.cause] = start, time / (rank.clock - since)
            rank.blame = rank.cause

    def stuck(self) -> dict[int, tuple[int, int, int | None]]:
        """By rank that has not finished: its site, whom it waits for, and a send's size."""
        found: dict[int, tuple[int, int, int | None]] = {}
        absent: dict[Meeting, int] = {}
        rank: Rank
        for rank in self.agents:
            if rank.state == MEETING and rank.meeting is not None:
                if rank.meeting not in absent:
                    at: Int = rank.meeting.first + rank.meeting.agents.index(None)
                    absent[rank.meeting] = self.groups[rank.meeting.comm, at, ROLL]
                found[rank.number] = rank.site, absent[rank.meeting], None
        request: Request
        for request in self.pool:
            if self.holds_up(request) and (request.sends or request.in_queue):
                peer: Int = request.target if request.sends else request.source
                size = request.size if request.sends and request.context >= 0 else None
                if request.owner.number not in found or not self._has_finished(peer):
                    found[request.owner.number] = request.site, peer, size
        return found

    @cython.cfunc
    def _has_finished(self, number: Int) -> Bool:
        if number < 0:
            return False
        rank: Rank = self.ranks[number]
        return rank.state == FINISHED

    def forgive(self) -> None:
        """Ends a deadlock with as little as may do: it completes sends; or else receives from ranks
        that wait for no message; or else all receives; or else collectives."""
        level: Int
        request: Request
        for level in range(3):
            chosen = []
            for request in self.pool:
                if self.holds_up(request) and self._is_forgiven(request, level):
                    chosen.append(request)
            for request in chosen:
                if not request.sends:
                    host: Rank = self.ranks[request.target]
                    self.matcher.remove(self.queue(host, request.context, False), request)
                self.complete(request, request.owner.clock)
            if chosen:
                return
        rank: Rank
        for rank in self.agents:
            if rank.state == MEETING and rank.meeting is not None:
                rank.state, rank.phases = RUNNING, 0
                self.agenda.add(rank.clock, WAKE, rank.agent)
        self._forget_meetings()

    @cython.cfunc
    def _is_forgiven(self, request: Request, level: Int) -> Bool:
        if request.sends or not request.in_queue:
            return request.sends
        if level == 1 and request.source >= 0:
            source: Rank = self.ranks[request.source]
            return source.state != BLOCKED
        return level > 0

    @cython.cfunc
    def _forget_meetings(self) -> None:
        """The members of each group start to count their calls afresh."""
        meeting: Meeting
        at: Int
        for meeting in self.meetings.values():
            called: Int = 0
            for at in range(meeting.first, meeting.first + meeting.members):
                rank: Int = self.groups[meeting.comm, at, ROLL]
                called = max(called, self.groups[meeting.comm, rank, CALLED])
            for at in range(meeting.first, meeting.first + meeting.members):
                self.groups[meeting.comm, self.groups[meeting.comm, at, ROLL], CALLED] = called
        self.meetings.clear()

    def doubts(self) -> tuple[int, int]:
        """The site of the first guess, and how many choices a real run might make otherwise."""
        return self.guess, self.choices

    def clash(self) -> tuple[int, int, int, int] | None:
        """The first two members to call different collectives: each one's rank and site."""
        return self.clashes[0] if self.clashes else None

    def sites_in_rounds(self) -> dict[int, bool]:
        return self.rounds.sites

    def close(self) -> None:
        rank: Rank
        for rank in self.agents:
            rank.forget()
        Interpreter.close(self)
