"""The values in broadcasts, and in any gather, scatter or all-to-all, block by block.

Each block is packed by its sender and unpacked by its receiver, so counts, displacements and
datatypes may be anything. That is slow, so but for broadcasts it is put off until a result matters.
"""

from collections.abc import Iterator
from typing import NoReturn

from estimator.evaluate.lessons import Detail
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import layouts, payloads, topologies
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.meetings import Meeting
from estimator.evaluate.library.mpi.objects import Comm
from estimator.evaluate.library.mpi.payloads import Buffer, Payload
from estimator.evaluate.memory.pieces import FIELD
from estimator.symbolic.algebra import eq, lt
from estimator.symbolic.ranges import extremes
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Unknown, Value, Vector

MAX_GROUPS = 256
MAX_BLOCKS = 4096  # in one call, over all ranks

Parcels = dict[int, list[Payload]]  # the blocks that each world rank sends


def check_groups(call: MpiCall, comm: Comm) -> None:
    if comm.groups.range[1] >= MAX_GROUPS:
        raise NotKnown(
            Unknown(f"a collective over more than {MAX_GROUPS} communicators", call.span)
        )
    root = call.state.memory.concrete(call["root"])
    if not isinstance(root, int | Vector):
        raise NotKnown(lost("a root that changes within a loop", root))


def roots(call: MpiCall, comm: Comm) -> Iterator[int]:
    """The world rank of each group's root, with that group active."""
    check_groups(call, comm)
    places = call.known(call["root"])
    for rank in call.groups(comm):
        members = comm.members(rank)
        yield int(members[places[rank] % len(members)])


def offer_broadcast(call: MpiCall, comm: Comm) -> Parcels:
    buffer = Buffer(call["buffer"], call["count"], call.datatype(call["datatype"]))
    if payloads.is_field(call, buffer):
        raise NotKnown(FIELD)
    check_groups(call, comm)
    parcels: Parcels = {}
    for _ in call.where(call.is_root(comm)):
        _pack(call, buffer, parcels)
    return parcels


def take_broadcast(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    for root in roots(call, comm):
        buffer = Buffer(call["buffer"], call["count"], call.datatype(call["datatype"]))
        payloads.unpack(call, buffer, meeting.entry_of(root, list)[0])


def _pack(call: MpiCall, buffer: Buffer, parcels: Parcels) -> None:
    for rank, payload in payloads.pack_each(call, buffer).items():
        parcels.setdefault(rank, []).append(payload)


def _parts(call: MpiCall, comm: Comm, *, incoming: bool = False) -> Value:
    if "neighbor" in call.kind:
        return topologies.degree(call, comm, incoming=incoming)
    return call.state.narrow(comm.node.size)


def _obstacle(call: MpiCall, comm: Comm) -> Unknown | None:
    """Why the blocks are not worth following."""
    side = "recv" if "scatter" in call.kind or layouts.in_place(call, "send") == 1 else "send"
    if f"{side}type" in call:
        datatype = call.datatype(call[f"{side}type"])
        if payloads.is_field(call, Buffer(0, call[f"{side}count"], datatype)):
            return FIELD
    each = extremes(_parts(call, comm))[1] if call.kind.startswith(("alltoall", "neighbor")) else 1
    if each * call.state.world.size > MAX_BLOCKS:
        return Unknown(f"the result of {call.title} among so many ranks", call.span)
    return None


def put_off(call: MpiCall, comm: Comm, *values: Value) -> NoReturn:
    """Leave the result unknown for now. `values` are what kept a quicker way from giving it."""
    if (obstacle := _obstacle(call, comm)) is None:
        remedies = frozenset([Detail(call.kind)])
        raise NotKnown(Unknown(f"the result of {call.title}", call.span, remedies))
    unknown = lost(obstacle.what, *values)
    raise NotKnown(unknown if unknown.remedies and obstacle is not FIELD else obstacle)


def _blocks(call: MpiCall, side: str, parts: Value) -> Iterator[tuple[int, Buffer]]:
    """Each block of a row, with the ranks that have so many active."""
    for at in range(extremes(parts)[1]):
        for _ in call.where(lt(at, parts)):
            yield at, layouts.block(call, side, at)


def offer(call: MpiCall, comm: Comm) -> Parcels:
    if (obstacle := _obstacle(call, comm)) is not None:
        raise NotKnown(obstacle)
    check_groups(call, comm)
    parcels: Parcels = {}
    if "gather" in call.kind:
        _pack(call, layouts.own_block(call, comm, "send"), parcels)
        return parcels
    for _ in call.where(call.is_root(comm)):
        side = "recv" if layouts.in_place(call, "send") else "send"
        for _, block in _blocks(call, side, _parts(call, comm)):
            _pack(call, block, parcels)
    return parcels


def take(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    meeting.check_gifts()
    if "scatter" in call.kind:
        _take_own(call, comm, meeting)
    elif call.kind.startswith(("gather", "allgather")):
        _take_common(call, comm, meeting)
    else:
        _take_row(call, comm, meeting)


def _active(call: MpiCall) -> list[int]:
    return call.state.world.members(call.state.memory.active.ranks)


def _parcel(meeting: Meeting, source: int, at: int) -> Payload:
    sent: list[Payload] = meeting.entry_of(source, list)
    return sent[at] if at < len(sent) else Unknown("a block that no rank sends")


def _take_own(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    for root in roots(call, comm):
        for _ in call.where(eq(layouts.in_place(call, "recv"), 0)):
            buffer, places = layouts.own_block(call, comm, "recv"), comm.ranks.array
            arrivals = [(r, buffer, _parcel(meeting, root, places[r])) for r in _active(call)]
            payloads.unpack_each(call, arrivals)


def _take_common(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    for _ in call.where(call.is_root(comm)):
        for rank in call.groups(comm):
            for at, source in enumerate(comm.members(rank).tolist()):
                call.state.steps += 1
                payloads.unpack(call, layouts.block(call, "recv", at), _parcel(meeting, source, 0))


def _take_row(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    for at, block in _blocks(call, "recv", _parts(call, comm, incoming=True)):
        arrivals = []
        for rank in _active(call):
            if "neighbor" in call.kind:
                source, sent = topologies.sender(comm, rank, at)
            else:
                source, sent = int(comm.members(rank)[at]), int(comm.ranks.array[rank])
            if source >= 0:
                parcel = _parcel(meeting, source, 0 if "gather" in call.kind else sent)
                arrivals.append((rank, block, parcel))
        payloads.unpack_each(call, arrivals)
