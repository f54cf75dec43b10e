"""What only the timing of a run decides: whether a test succeeds, and which request is first.

A test is unknown until that matters, and then succeeds at once, as an assumption. Waits for any
request take them in order. That changes no total if all are taken so; if the program does something
else with those that are left, the choice is made unknown.
"""

from __future__ import annotations

import re

from estimator.diagnostics import Diagnostic
from estimator.evaluate import survey
from estimator.evaluate.lessons import Detail
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.memory.blocks import stored
from estimator.evaluate.state import ALL_COUNTS, State
from estimator.ir import nodes as ir
from estimator.symbolic.algebra import both, eq, lt, maximum, negation, sub
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Unknown, Value, Vector

_REPEATS = ("calls", "iterations")
_IDLE = re.compile(
    r"mpi_(test\w*|im?probe|wtime)|(u|nano)?sleep_?|sched_yield|f?printf|puts|fflush"
)


def poll(call: MpiCall) -> Unknown | None:
    """The outcome of a test or probe, or None if it is taken to succeed."""
    state, remedy = call.state, Detail(call.span)
    if remedy not in state.lessons.granted:
        return Unknown(f"when {call.title} succeeds", call.span, frozenset([remedy]), varies=True)
    message = "when {} succeeds depends on timing; assumed that it does at once"
    spins = _spins(call)
    for loop in spins:
        counts = call.context.evaluator.survey.traits(loop).counts | {*_REPEATS}
        diagnostic = Diagnostic("polling", message.format("the test in this loop"), loop.span)
        state.assume(diagnostic, counts)
    if not spins:
        call.context.assume("polling", message.format(f"this {call.title}"), "", ALL_COUNTS)
        state.facts.set(state.doubted, None, True)
    state.avoided += 1  # so a loop that only a failure ends is not called endless
    return None


def _spins(call: MpiCall) -> list[ir.While]:
    """The loops that wait for the call's flag, if nothing outside them can see a failure."""
    place = call.state.memory.locate(call["flag"])
    routine = place and call.context.evaluator.owner(place[0])
    if place is None or routine is None:
        return []
    name = place[0].name
    loops = [
        loop
        for loop in survey.statements(routine.body)
        if isinstance(loop, ir.While) and _reads(name, loop) and _only_waits(loop)
    ]
    return loops if sum(_reads(name, x) for x in loops) == _reads(name, *routine.body) else []


def _reads(name: str, *roots: ir.Stmt) -> int:
    """The uses of a variable, but for stores to it and MPI's."""
    uses = 0
    for node in survey.walk(*roots):
        match node:
            case ir.Store():
                uses -= _is_variable(node.address, name)
            case ir.Call(target=str(target)) if target.startswith("mpi_"):
                uses -= sum(_is_variable(arg, name) for arg in node.args)
        uses += _is_variable(node, name)
    return uses


def _is_variable(node: ir.Expr | ir.Stmt, name: str) -> bool:
    return isinstance(node, ir.Address) and getattr(node.of, "name", None) == name


def _only_waits(loop: ir.While) -> bool:
    """Whether more iterations would leave no integer different, and take no more messages."""
    for node in survey.walk(loop):
        match node:
            case ir.Store() if node.value.type.kind != "real" and type(node.value) is not ir.Const:
                return False
            case ir.Call() if not (isinstance(node.target, str) and _IDLE.fullmatch(node.target)):
                return False
    return True


class Races:
    """Finds the arrays of requests, by block, whose order of completion matters."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.found: set[int] = set()
        self.suspects: dict[int, bool] = {}  # of this pass
        self.cells: dict[int, int] = {}  # where each has its number of requests that were left

    def learn(self) -> bool:
        """At the end of a pass: whether any more were found."""
        state, before = self._state, len(self.found)
        state.memory.active = state.world.everywhere
        self.found |= self.suspects.keys()
        for number, address in self.cells.items():
            place = state.memory.locate(address)
            left = place and state.memory.read_cell(place[0], 0, stored(ir.INT))
            if isinstance(left, int | Vector) and left != 0:
                self.found.add(number)
        return len(self.found) > before


def _array(call: MpiCall, first: Value) -> tuple[int, int]:
    place = call.state.memory.locate(first)
    number = place[0].number if place else 0
    return number, call.library.races.cells.setdefault(number, call.own_cell(("left", number)))


def take_one(call: MpiCall, first: Value, pending: Value) -> None:
    """Note that one of so many active requests is completed."""
    races, (number, cell) = call.library.races, _array(call, first)
    is_choice = extremes(pending)[1] > 1
    if number in races.found:
        if is_choice:
            raise NotKnown(Unknown("the order in which requests complete", call.span, varies=True))
        return
    left = call.state.narrow(call.context.load(cell, ir.INT))
    changed = call.state.narrow(both(lt(0, left), negation(eq(left, pending))))
    if isinstance(changed, int | Vector) and changed != 0:
        call.state.facts.set(races.suspects, number, True)
    call.context.store(cell, ir.INT, maximum(sub(pending, 1), 0))
    if is_choice and call.name == "waitsome":
        message = "how many requests this MPI_Waitsome completes depends on timing; assumed one"
        call.context.assume("polling", message, "", _REPEATS)


def forget_choices(call: MpiCall, first: Value) -> None:
    call.context.store(_array(call, first)[1], ir.INT, 0)
