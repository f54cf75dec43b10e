"""Arguments that MPI refuses, such as a rank out of range or a negative count.

Such a call ends a real run, so it is an error. If the way to it rests on an assumption, or the
program handles MPI's errors itself, it is one more assumption. In a summarised loop, the first and
last iterations are checked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from estimator.diagnostics import Diagnostic
from estimator.evaluate.library.mpi.objects import PROC_NULL, Comm
from estimator.evaluate.predicates import at_rank
from estimator.evaluate.state import ALL_COUNTS, State
from estimator.symbolic.algebra import both, either, le, lt, maximum, select, sub, substitute
from estimator.symbolic.ranges import extremes
from estimator.symbolic.values import Atom, Unknown, Value, Vector

if TYPE_CHECKING:
    from estimator.evaluate.library.mpi.call import MpiCall


def _corners(state: State) -> Iterator[tuple[dict[Atom, Value], Value]]:
    """The first and last iterations of the summarised loops, and whether they get here."""
    for last in (False, True) if state.sweeps else (False,):
        point: dict[Atom, Value] = {}
        reached: Value = 1
        for sweep in state.sweeps:
            trips = substitute(sweep.variable.trips, point)
            point[sweep.variable] = sub(trips, 1) if last else 0
            reached = both(reached, lt(0, trips))
        for literal in state.memory.active.literals:
            reached = both(reached, substitute(literal.value, point))
        yield point, reached


def refuse(call: MpiCall, wrong: Value, value: Value, fault: Callable[[object], str]) -> bool:
    """Report the call if `wrong` surely holds somewhere. `fault` words it, given `value` there."""
    state, concrete = call.state, call.state.memory.concrete
    for point, reached in _corners(state):
        holds = concrete(both(reached, substitute(wrong, point)))
        if not isinstance(holds, int | Vector):
            continue
        if ranks := state.world.restrict(state.memory.active, holds).ranks:
            rank = (ranks & -ranks).bit_length() - 1
            own = at_rank(concrete(substitute(value, point)), rank)
            _report(call, f"in this {call.title}, rank {rank} {fault(own)}")
            return True
    return False


def _report(call: MpiCall, message: str) -> None:
    state = call.state
    if state.assumptions or call.library.returns_errors or any(x.doubt for x in state.loops):
        message += "; assumed that the run goes on"
        call.context.assume("invalid-mpi-call", message, "MPI refuses such a call", ALL_COUNTS)
    elif "program-aborts" not in state.endings:
        help = "MPI would abort here; check -n and the program's arguments (after --)"
        error = Diagnostic("invalid-mpi-call", message, call.span, help)
        state.facts.set(state.endings, "program-aborts", error)


def count(call: MpiCall, value: Value, what: str = "count", least: int = 0) -> Value:
    """A count or tag, raised to the least that is valid."""
    if isinstance(value, Unknown) or extremes(value, at_witness=True)[0] >= least:
        return value
    refused = refuse(call, lt(value, least), value, lambda own: f"gives the {what} {own}")
    return maximum(value, 0) if refused else value


def rank(call: MpiCall, comm: Comm, value: Value, what: str, least: int = PROC_NULL) -> Value:
    """A peer or root, made harmless where it is no rank. The least valid value is `least`."""
    if isinstance(value, Unknown):
        return value
    low, high = extremes(value, at_witness=True)
    size = call.state.narrow(comm.node.size)
    if least <= low and high < extremes(size)[0]:
        return value
    wrong = either(lt(value, least), le(size, value))
    ranks = f"has ranks 0 to {size - 1}" if isinstance(size, int) else "has no such rank"
    refused = refuse(
        call, wrong, value, lambda own: f"gives the {what} {own}, but the communicator {ranks}"
    )
    return select(wrong, max(least, PROC_NULL), value) if refused else value
