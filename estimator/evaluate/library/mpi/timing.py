"""What only the timing of a run decides: whether a test succeeds, and which request is first.

A test is unknown until that matters, and then succeeds at once, as an assumption. Waits for any
request take them in order. That changes no total if all are taken so; if the program does something
else with those that are left, the choice is made unknown.
"""

from __future__ import annotations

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


def poll(call: MpiCall) -> Unknown | None:
    """The outcome of a test or probe, or None if it is taken to succeed."""
    state, remedy = call.state, Detail(call.span)
    if remedy not in state.lessons.granted:
        return Unknown(f"when {call.title} succeeds", call.span, frozenset([remedy]), varies=True)
    counts: frozenset[str] = frozenset(ALL_COUNTS)
    span, subject = call.span, f"this {call.title}"
    if state.loops:
        code = state.loops[-1].code
        span, subject = code.site.span, f"the {call.title} in this loop"
        if _spins_on_flag(call, code.loop):
            counts = code.traits.counts | {*_REPEATS}
    message = f"when {subject} succeeds depends on timing; assumed that it does at once"
    state.assume(Diagnostic("polling", message, span), counts)
    state.avoided += 1  # so a loop that only a failure ends is not called endless
    return None


def _spins_on_flag(call: MpiCall, loop: ir.For | ir.While) -> bool:
    """Whether a loop ends on the call's flag alone, so that nothing outside it sees a failure."""
    place = call.state.memory.locate(call["flag"])
    if place is None or not isinstance(loop, ir.While):
        return False
    read = {
        node.of.name
        for node in survey.walk(loop.condition)
        if isinstance(node, ir.Address) and isinstance(node.of, ir.Variable)
    }
    return read == {place[0].name}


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
