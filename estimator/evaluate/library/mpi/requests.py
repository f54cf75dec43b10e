"""Nonblocking and persistent requests: starting them, and completing them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from estimator.evaluate.lessons import Follow, Need
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import messages, point_to_point, timing
from estimator.evaluate.library.mpi.call import MAX_LIST, STATUS_BYTES, MpiCall
from estimator.evaluate.library.mpi.messages import Transfer
from estimator.evaluate.library.mpi.objects import ANY_TAG, IGNORED, REQUEST_NULL, UNDEFINED
from estimator.evaluate.library.mpi.point_to_point import Posted, slot_of
from estimator.ir.nodes import INT
from estimator.skeleton.nodes import Wait
from estimator.symbolic.algebra import add, both, eq, lt, mul, negation, select
from estimator.symbolic.ranges import extremes
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value, Vector

ACTIVE = 0x2C000000  # the handle of any request whose status nobody has asked for
_FEW = 64  # requests in one wait that are looked at one by one
_MANY = 1024  # the same, once a status or an index is needed


class Persistent(NamedTuple):
    """Its handle never changes. A cell of the model's own holds the request that was started."""

    transfer: Transfer
    made_at: Value


def _handle(call: MpiCall, posted: Posted | None) -> int:
    followed = posted is not None and Follow(None) in call.state.lessons.granted
    return call.handles.of(posted) if followed else ACTIVE


def activate(call: MpiCall, posted: Posted | None = None) -> None:
    call.give("request", _handle(call, posted))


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
    request = Persistent(transfer, call["request"])
    call.give("request", call.handles.of(request))
    call.context.store(call.own_cell(request), INT, REQUEST_NULL)


def _requests(call: MpiCall) -> tuple[Value, Value]:
    if "request" in call:
        return call["request"], 1
    return call["array_of_requests"], call["count" if "count" in call else "incount"]


def _handles(call: MpiCall, address: Value) -> Iterator[Value]:
    """The handles at an address, each with the ranks that have it active."""
    handle = call.state.narrow(call.context.load(address, INT))
    call.state.steps += 1
    yield from call.state.memory.each(handle) if isinstance(handle, Vector) else [handle]


def _each(call: MpiCall, first: Value, count: Value) -> Iterator[tuple[int, Value, Value]]:
    """Each request's position, address and handle, with the ranks that have that handle active."""
    for at in range(extremes(count)[1]):
        for _ in call.where(lt(at, count)):
            address = add(first, 4 * at)
            yield from ((at, address, handle) for handle in _handles(call, address))


def _underlying(call: MpiCall, first: Value, count: Value) -> Iterator[tuple[int, Value, Value]]:
    """The same, with each persistent request replaced by the one that was started from it."""
    for at, address, handle in _each(call, first, count):
        found = call.handles.get(handle) if isinstance(handle, int) else None
        if isinstance(found, Persistent):
            cell = call.own_cell(found)
            yield from ((at, cell, own) for own in _handles(call, cell))
        else:
            yield at, address, handle


def start(call: MpiCall) -> None:
    first, count = _requests(call)
    if not isinstance(count, Vector):
        count = min(call.context.integer(count), MAX_LIST)
    for _, address, handle in _each(call, first, count):
        request = call.object(handle, Persistent)
        transfer, posted = request.transfer, None
        if not call.is_current(*transfer.values):
            raise NotKnown(lost("a request that a loop makes", *transfer.values))
        if transfer.mode is None:
            posted = point_to_point.post_receive(call, transfer, slot_of(address))
        else:
            point_to_point.post_send(call, transfer, slot_of(address))
        call.context.store(call.own_cell(request), INT, _handle(call, posted))


def _complete(call: MpiCall, address: Value, handle: Value, status: Value) -> None:
    found = call.handles.get(handle) if isinstance(handle, int) else None
    if isinstance(found, Posted):
        point_to_point.give_status(call, status, found)
    elif isinstance(handle, int):
        _forget_statuses(call, status, 1, messages.unfollowed(call, ANY_TAG))
    else:
        _forget_statuses(call, status, 1, lost("a request", handle))
    if isinstance(handle, int) or not call.library.has_persistent:
        call.context.store(address, INT, REQUEST_NULL)


def _status(call: MpiCall, at: int) -> Value:
    statuses = call["status" if "status" in call else "array_of_statuses"]
    return statuses if statuses in (IGNORED, 0) else add(statuses, at * STATUS_BYTES)


def _forget_statuses(call: MpiCall, first: Value, count: Value, unknown: Unknown) -> None:
    if first not in (IGNORED, 0):
        call.context.forget(first, mul(count, STATUS_BYTES), unknown)


def _are_few(count: Value, limit: int) -> bool:
    return isinstance(count, int | Vector) and extremes(count)[1] <= limit


def _leave_open(call: MpiCall, unknown: Unknown) -> None:
    """Which of the requests are complete is not known, nor is anything that the call gives."""
    first, count = _requests(call)
    count = call.state.memory.concrete(count)
    if not call.library.has_persistent:
        call.context.forget(first, mul(count, 4), unknown)
    elif _are_few(count, _MANY):
        for _, address, handle in _underlying(call, first, count):
            if isinstance(handle, int):
                call.context.store(address, INT, unknown)
    _forget_statuses(call, _status(call, 0), 1 if "status" in call else count, unknown)
    for name in ("flag", "index", "outcount"):
        if name in call:
            call.give(name, unknown)
    if "array_of_indices" in call:
        call.context.forget(call["array_of_indices"], mul(count, 4), unknown)


def _wait(call: MpiCall, *, any: bool) -> bool:
    """Put the wait in the skeleton. False for a test whose outcome has not mattered so far."""
    first, count = _requests(call)
    if call.name.startswith("test") and (unknown := timing.poll(call)) is not None:
        _leave_open(call, unknown)
        return False
    if isinstance(count, Unknown):
        call.state.demand(count, Need.WORK)
    call.emit(Wait(call.span, slot_of(first), _FEW if isinstance(count, Unknown) else count, any))
    return True


def wait_all(call: MpiCall) -> None:
    if not _wait(call, any=False):
        return
    first, count = _requests(call)
    count = call.state.memory.concrete(count)
    if _are_few(count, _MANY if Follow(None) in call.state.lessons.granted else _FEW):
        for at, address, handle in _underlying(call, first, count):
            _complete(call, address, handle, _status(call, at))
    else:
        _leave_open(call, lost("a request", count, messages.unfollowed(call, ANY_TAG)))
    if "flag" in call:
        call.give("flag", 1)


def _first_active(call: MpiCall, first: Value, count: Value) -> tuple[Value, Value]:
    """The position of the first request that is active, and how many are."""
    world, memory, entry = call.state.world, call.state.memory, call.state.memory.active
    chosen: Value = UNDEFINED
    pending: Value = 0
    for at, _, handle in _underlying(call, first, count):
        if not isinstance(handle, int):
            raise NotKnown(lost("the order in which requests complete", handle))
        if handle != REQUEST_NULL:
            here = world.selector(memory.active, entry)
            chosen, pending = select(both(here, eq(pending, 0)), at, chosen), add(pending, here)
    return call.state.narrow(chosen), call.state.narrow(pending)


def wait_any(call: MpiCall) -> None:
    """Complete the first request that is active: one of the orders that a run can have."""
    if not _wait(call, any=True):
        return
    (first, count), entry = _requests(call), call.state.memory.active
    count = call.state.memory.concrete(count)
    try:
        if not _are_few(count, _MANY):
            raise NotKnown(lost("the order in which requests complete", count))
        chosen, pending = _first_active(call, first, count)
        timing.take_one(call, first, pending)
    except NotKnown as error:
        call.state.memory.active = entry
        timing.forget_choices(call, first)
        _leave_open(call, error.unknown)
        return
    for _ in call.where(negation(eq(chosen, UNDEFINED))):
        own = call.state.narrow(chosen)
        for at in call.state.memory.each(own) if isinstance(own, Vector) else [own]:
            for _, address, handle in _underlying(call, add(first, mul(at, 4)), 1):
                _complete(call, address, handle, _status(call, 0))
            if "outcount" in call:
                call.give("array_of_indices", at)
    if "flag" in call:
        call.give("flag", 1)
    if "index" in call:
        call.give("index", chosen)
    else:
        call.give("outcount", select(eq(chosen, UNDEFINED), UNDEFINED, 1))


def cancel(call: MpiCall) -> None:
    unknown = call.context.unknown("a message that may have been cancelled")
    message = "whether this MPI_Cancel succeeds depends on timing; the request is costed as it was"
    call.context.assume("unmodelled-mpi", message)
    call.library.mail.lose_messages(unknown)


def free(call: MpiCall) -> None:
    call.give("request", REQUEST_NULL)
