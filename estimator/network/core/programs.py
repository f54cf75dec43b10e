"""Runs a program: every rank goes through the same instructions, with its own operands.

A rank stops at a loop's head when told to. Once all are stopped, blocked or finished, the caller
can take a census, and move ranks on as if they had run more iterations.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from estimator.network.core.agenda import kind_of, subject_of
from estimator.network.core.codes import (
    ACCOUNT,
    AMOUNT,
    ANY,
    ANY_SOURCE,
    AT,
    BRANCH,
    CALC,
    COLLECTIVE,
    COMM,
    DEPTH,
    FINISHED,
    GUESS,
    HEAD,
    INDEX,
    LABEL,
    LOOP,
    MEMBERS,
    NONE,
    OPCODE,
    OPTION,
    RECEIVE,
    REPEAT,
    RUN_AHEAD,
    RUNS,
    SEND,
    SLOT,
    STOP,
    STOPPED,
    TARGET,
    TEST,
    TRIPS,
    WAIT,
    WAKE,
    WHOM,
)
from estimator.network.core.collectives import Collectives
from estimator.network.core.expressions import Expressions
from estimator.network.core.native import (
    Bool,
    FloatRows,
    Int,
    IntCube,
    IntRows,
    Ints,
    cython,
    prefetch,
    prefetch_item,
    view,
)
from estimator.network.core.records import Link, Rank, Request

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric
    from estimator.network.observations import Observations
    from estimator.network.programs.program import Program, State


@cython.cclass
class Interpreter(Collectives):
    code: IntRows
    frames: IntCube
    operands: Expressions
    durations: FloatRows  # by row and class of ranks
    classes: Ints
    first_stops: Ints  # by instruction
    turns: Int  # of loops
    until: Int
    guess: Int  # the site of the first that was passed

    def __init__(self, program: Program, fabric: Fabric, seen: Observations, state: State) -> None:
        Collectives.__init__(self, fabric, seen, state)
        self.code, self.frames = view(program.code), view(state.frames)
        nodes, entries = view(program.operands.nodes), view(program.operands.entries)
        self.operands = Expressions(
            nodes, entries, self.frames, program.operands.foreign(state.frames)
        )
        self.durations, self.classes = view(program.durations), view(program.classes)
        self.first_stops, self.turns, self.guess = view(state.first_stops), 0, NONE
        rank: Rank
        for rank in self.ranks:
            self.agenda.add(0.0, WAKE, rank.agent)

    def run(self, events: Int) -> bool:
        """Handles up to so many events, and says whether any are left."""
        self.sweep(self.agents, self.meetings.values())
        self.until = self.turns + events
        while self.agenda.size > 0 and events > 0 and self.turns <= self.until:
            events -= 1
            key: Int = self.agenda.pop()
            if self.agenda.size > 0:
                coming: Int = self.agenda.next_key()
                if kind_of(coming) == WAKE:
                    prefetch_item(self.agents, subject_of(coming))
                else:
                    prefetch_item(self.pool, subject_of(coming))
            self.handle(key)
        return self.agenda.size > 0

    def work(self) -> int:
        """What the run has cost so far, in events or their like."""
        minor: Int = self.turns + self.rounds.work + self.matcher.walked // 16
        return self.events + minor // 4 + 50 * self.operands.foreign_calls

    @cython.cfunc
    def wake(self, key: Int) -> None:
        rank: Rank = self.agents[subject_of(key)]
        self.current = rank
        prefetch(rank.free)
        prefetch(rank.posted)
        if rank.errand is None:
            self._execute(rank)
        elif self.carry_on(rank):
            self.dismiss(rank)
        self.current = None

    @cython.final
    @cython.cfunc
    def _execute(self, rank: Rank) -> None:
        while True:
            place: Int = rank.place
            if rank.calling:
                if rank.meeting is not None and not self.carry_on(rank):
                    return
                self.end(rank, self.code[place, ACCOUNT], self.code[place, AT])
                if self.observer.logs:
                    self.observer.finish(rank.call_row, rank.clock, 0.0)
                rank.place = place = place + 1
            opcode: Int = self.code[place, OPCODE]
            rank.moves += 1
            if opcode <= RECEIVE:
                goes_on: Bool = self._transfer(rank, place, opcode)
            elif opcode == COLLECTIVE:
                goes_on = self._collective(rank, place)
            elif opcode == WAIT:
                goes_on = self._wait(rank, place)
            else:
                goes_on = self._control(rank, place, opcode)
            if not goes_on:
                return

    @cython.final
    @cython.cfunc
    def _operand(self, rank: Rank, place: Int, column: Int) -> Int:
        return self.operands.value(self.code[place, column], rank.number)

    @cython.final
    @cython.cfunc
    def _call(self, rank: Rank, place: Int, kind: Int, request: Request | None) -> None:
        if self.observer.logs:
            self.log(rank, kind, self.code[place, AT], request)
            rank.call_row = rank.row

    @cython.final
    @cython.cfunc
    def _transfer(self, rank: Rank, place: Int, opcode: Int) -> Bool:
        peer: Int = self._operand(rank, place, WHOM)
        if not 0 <= peer < len(self.ranks) and (opcode == SEND or peer != ANY_SOURCE):
            rank.place += 1
            return True
        size: Int = self._operand(rank, place, AMOUNT)
        if not ((opcode == SEND and self._may_lead(rank, peer, size)) or self.is_due(rank)):
            return False
        self.begin(rank)
        request: Request = self.request(rank, self.code[place, AT], size)
        tag: Int = max(self._operand(rank, place, LABEL), ANY)
        source: Int = rank.number if opcode == SEND else max(peer, ANY)
        self.matcher.address(request, self.code[place, COMM], source, tag)
        if opcode == SEND:
            request.sends, request.target, request.size = True, peer, max(size, 0)
            request.mode = self.code[place, OPTION]
        self._call(rank, place, opcode, request)
        if self.code[place, SLOT] == NONE:
            self.expect(request)
        else:
            self.keep(request, self._operand(rank, place, SLOT))
        if opcode == SEND:
            self.send(request, 0.0)
        else:
            self.post(request)
        return not self.block(rank)

    @cython.final
    @cython.cfunc
    def _may_lead(self, rank: Rank, peer: Int, size: Int) -> Bool:
        """A send that shares nothing with other ranks need not wait for their earlier events."""
        node: Int = self.wires.node_of[peer]
        link: Link = self.wires.link(node != rank.node, size)
        is_near: Bool = rank.clock - self.agenda.now < RUN_AHEAD * link.overhead
        return is_near and self.wires.is_light(link, rank.node, node, size)

    @cython.final
    @cython.cfunc
    def _wait(self, rank: Rank, place: Int) -> Bool:
        only_one: Bool = self.code[place, OPTION] != 0
        if only_one and not self.is_due(rank):
            return False
        self.begin(rank)
        self._call(rank, place, WAIT, None)
        first: Int = self._operand(rank, place, SLOT)
        if only_one:
            self.wait_any(rank, first, self._operand(rank, place, AMOUNT))
        else:
            self.wait_all(rank, first, self._operand(rank, place, AMOUNT))
        return not self.block(rank)

    @cython.final
    @cython.cfunc
    def _collective(self, rank: Rank, place: Int) -> Bool:
        comm: Int = self.code[place, COMM]
        if self.groups[comm, rank.number, MEMBERS] <= 1:
            rank.place += 1
            return True
        self.begin(rank)
        self._call(rank, place, COLLECTIVE, None)
        site: Int = self.code[place, AT]
        agent: Rank = rank
        if self.code[place, SLOT] != NONE:
            errand: Request = self.request(rank, site, 0)
            self.keep(errand, self._operand(rank, place, SLOT))
            agent = self.helper(rank, errand)
        agent.volume = max(self._operand(rank, place, AMOUNT), 0)
        root: Int = self._operand(rank, place, WHOM)
        degree: Int = self._operand(rank, place, LABEL)
        if self.enter(agent, site, self.code[place, OPTION], comm, root, degree):
            return agent is not rank
        if agent is not rank:
            self.agenda.add(agent.clock, WAKE, agent.agent)
        return True

    @cython.final
    @cython.cfunc
    def _control(self, rank: Rank, place: Int, opcode: Int) -> Bool:
        number: Int = rank.number
        depth: Int = self.code[place, DEPTH]
        rank.place += 1
        if opcode == CALC:
            self._compute(rank, place)
        elif opcode == BRANCH:
            if not self._operand(rank, place, AMOUNT):
                rank.place = self.code[place, TARGET]
        elif opcode == LOOP:
            self.frames[number, depth, TRIPS] = self._operand(rank, place, AMOUNT)
            self.frames[number, depth, INDEX], self.frames[number, depth, HEAD] = 0, place + 1
            self.frames[number, depth, STOP] = self.first_stops[place]
            self.frames[number, depth, RUNS] += 1
        elif opcode == TEST:
            if self.frames[number, depth, INDEX] >= self.frames[number, depth, STOP]:
                rank.place, rank.state = place, STOPPED
                return False
            if self.frames[number, depth, INDEX] >= self.frames[number, depth, TRIPS]:
                rank.place = self.code[place, TARGET]
        elif opcode == REPEAT:
            self.frames[number, depth, INDEX] += 1
            rank.place = self.code[place, TARGET]
            self.turns += 1
            if self.turns > self.until:  # so that a loop without events can be interrupted
                self.agenda.add(self.agenda.now, WAKE, rank.agent)
                return False
        elif opcode == GUESS:
            self.guess = self.code[place, AT] if self.guess == NONE else self.guess
        else:
            rank.place, rank.state, rank.horizon = place, FINISHED, rank.clock
            self.progress(rank)
            return False
        return True

    @cython.final
    @cython.cfunc
    def _compute(self, rank: Rank, place: Int) -> None:
        time: float = self.durations[self.code[place, AMOUNT], self.classes[rank.number]]
        if time <= 0:
            return
        self.events += 1
        self._call(rank, place, CALC, None)
        rank.clock += time
        if self.observer.measures:
            self.observer.extend(rank, rank.cause, self.code[place, AT], rank.clock)
        if self.observer.logs:
            self.observer.finish(rank.row, rank.clock, time)
