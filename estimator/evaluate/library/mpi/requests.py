"""Nonblocking and persistent requests: starting them, and completing them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from estimator.evaluate.lessons import Follow, Need
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import messages, point_to_point
from estimator.evaluate.library.mpi.call import MAX_LIST, MpiCall
from estimator.evaluate.library.mpi.messages import Transfer
from estimator.evaluate.library.mpi.objects import IGNORED, REQUEST_NULL, UNDEFINED
from estimator.evaluate.library.mpi.point_to_point import Posted, slot_of
from estimator.ir.mpi import STATUS_SIZE
from estimator.ir.nodes import INT
from estimator.skeleton.nodes import Wait
from estimator.symbolic.algebra import add, both, eq, lt, mul, negation, select
from estimator.symbolic.ranges import extremes
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value, Vector

ACTIVE = 0x2C000000  # the handle of any request whose status nobody has asked for
_FEW = 64  # requests in one wait that are looked at one by one
_STATUS_BYTES = 4 * STATUS_SIZE


class Persistent(NamedTuple):
    transfer: Transfer


def activate(call: MpiCall, posted: Posted | None = None) -> None:
    followed = posted is not None and Follow(None) in call.state.lessons.granted
    call.give("request", call.handles.of(posted) if followed else ACTIVE)


def start_send(call: MpiCall) -> None:
    transfer = point_to_point.outgoing(call, call.name[1:])
    point_to_point.post_send(call, transfer, slot_of(call["request"]))
    activate(call)


def start_receive(call: MpiCall) -> None:
    transfer = point_to_point.incoming(call)
    activate(call, point_to_point.post_receive(call, transfer, slot_of(call["request"])))


def started(operation: Callable[[MpiCall, Value], Posted]) -> Callable[[MpiCall], None]:
    return lambda call: activate(call, operation(call, slot_of(call["request"])))


def make_persistent(call: MpiCall) -> None:
    mode = call.name.removesuffix("_init")
    transfer = (
        point_to_point.incoming(call) if mode == "recv" else point_to_point.outgoing(call, mode)
    )
    call.library.has_persistent = True
    call.give("request", call.handles.of(Persistent(transfer)))


def _requests(call: MpiCall) -> tuple[Value, Value]:
    if "request" in call:
        return call["request"], 1
    return call["array_of_requests"], call["count" if "count" in call else "incount"]


def _each(call: MpiCall, first: Value, count: Value) -> Iterator[tuple[int, Value, Value]]:
    """Each request's position, address and handle, with the ranks that have that handle active."""
    state, memory = call.state, call.state.memory
    active = memory.active
    for at in range(extremes(count)[1]):
        memory.active = state.world.restrict(active, lt(at, count))
        address = add(first, 4 * at)
        handle = state.narrow(call.context.load(address, INT))
        state.steps += 1
        if isinstance(handle, Vector):
            for each in memory.each(handle):
                yield at, address, each
        else:
            yield at, address, handle
    memory.active = active


def start(call: MpiCall) -> None:
    first, count = _requests(call)
    if not isinstance(count, Vector):
        count = min(call.context.integer(count), MAX_LIST)
    active = call.state.memory.active
    try:
        for _, address, handle in _each(call, first, count):
            transfer = call.object(handle, Persistent).transfer
            fields = [transfer.buffer, transfer.count, transfer.peer, transfer.tag]
            if not all(map(call.is_current, fields)):
                raise NotKnown(lost("a request that a loop makes", *fields))
            if transfer.mode is None:
                point_to_point.post_receive(call, transfer, slot_of(address))
            else:
                point_to_point.post_send(call, transfer, slot_of(address))
    finally:
        call.state.memory.active = active


def _complete(call: MpiCall, address: Value, handle: Value, status: Value) -> None:
    found = call.handles.get(handle) if isinstance(handle, int) else None
    if isinstance(found, Posted):
        point_to_point.give_status(call, status, found)
    elif status not in (IGNORED, 0):
        unknown = (
            lost("a request", handle)
            if not isinstance(handle, int)
            else messages.unfollowed(call, -1)
        )
        call.context.forget(status, _STATUS_BYTES, unknown)
    if not isinstance(found, Persistent) and (
        isinstance(handle, int) or not call.library.has_persistent
    ):
        call.context.store(address, INT, REQUEST_NULL)


def _status(call: MpiCall, at: int) -> Value:
    statuses = call["status" if "status" in call else "array_of_statuses"]
    return statuses if statuses in (IGNORED, 0) else add(statuses, at * _STATUS_BYTES)


def wait_all(call: MpiCall) -> None:
    first, count = _requests(call)
    if isinstance(count, Unknown):
        call.state.demand(count, Need.WORK)
    call.emit(Wait(call.span, slot_of(first), _FEW if isinstance(count, Unknown) else count))
    if "flag" in call:
        point_to_point.assume_ready(call)
    count = call.state.memory.concrete(count)
    followed = Follow(None) in call.state.lessons.granted
    if isinstance(count, int | Vector) and (followed or extremes(count)[1] <= _FEW):
        for at, address, handle in _each(call, first, count):
            _complete(call, address, handle, _status(call, at))
        return
    unknown = messages.unfollowed(call, -1)
    if (statuses := _status(call, 0)) not in (IGNORED, 0):
        call.context.forget(statuses, mul(count, _STATUS_BYTES), unknown)
    if not call.library.has_persistent:
        call.context.forget(first, mul(count, 4), lost("a request", count, unknown))


def wait_any(call: MpiCall) -> None:
    """Complete the first request that is active: one of the orders that a run can have."""
    state, memory = call.state, call.state.memory
    first, count = _requests(call)
    call.emit(
        Wait(call.span, slot_of(first), _FEW if isinstance(count, Unknown) else count, any=True)
    )
    if "flag" in call or call.name == "testsome":
        point_to_point.assume_ready(call)
    active = memory.active
    chosen: Value = UNDEFINED
    if not isinstance(count, int | Vector) or call.library.has_persistent:
        chosen, count = lost("the order in which requests complete", count), 0
    for at in range(extremes(count)[1]):
        address = add(first, 4 * at)
        handle = call.context.load(address, INT)
        here = state.narrow(
            both(both(eq(chosen, UNDEFINED), lt(at, count)), negation(eq(handle, REQUEST_NULL)))
        )
        if not isinstance(here, int | Vector):
            chosen = lost("the order in which requests complete", here)
            call.context.forget(first, mul(count, 4), chosen)
            break
        chosen, memory.active = select(here, at, chosen), state.world.restrict(active, here)
        for _, _, own in _each(call, address, int(bool(memory.active.ranks))):
            _complete(call, address, own, _status(call, 0))
        memory.active = active
    if isinstance(chosen, Unknown) and _status(call, 0) not in (IGNORED, 0):
        call.context.forget(_status(call, 0), _STATUS_BYTES, chosen)
    if "index" in call:
        call.give("index", chosen)
    else:
        call.give("outcount", select(eq(chosen, UNDEFINED), UNDEFINED, 1))
        call.give("array_of_indices", chosen)


def free(call: MpiCall) -> None:
    call.give("request", REQUEST_NULL)
