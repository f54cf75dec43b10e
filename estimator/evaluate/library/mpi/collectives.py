"""Collective calls: the node that each is in the skeleton, and the values that it delivers."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from estimator.evaluate.lessons import Need
from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import payloads, reductions, requests, topologies
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.meetings import Meeting
from estimator.evaluate.library.mpi.objects import IN_PLACE, Comm, Datatype
from estimator.evaluate.library.mpi.point_to_point import DEFAULT_BYTES, slot_of
from estimator.evaluate.memory import images, pieces
from estimator.evaluate.memory.blocks import stored
from estimator.evaluate.memory.pieces import FIELD
from estimator.evaluate.predicates import at_rank
from estimator.ir import mpi
from estimator.skeleton.nodes import Collective
from estimator.symbolic.algebra import add, eq, mul, select
from estimator.symbolic.unknowns import lost
from estimator.symbolic.values import Table, Unknown, Value, Vector, by_rank

MAX_ELEMENTS = 2048  # from one rank, whose values are followed
MAX_GATHERED = 1 << 22  # from all ranks
MAX_REALS = 32  # more than these are field data
_MAX_GROUPS = 256


def collective(call: MpiCall) -> None:
    kind = call.name if call.name in mpi.COLLECTIVES else call.name[1:]
    comm = call.comm()
    neighbours = topologies.degree(call, comm) if kind.startswith("neighbor") else 0
    try:
        size = _size(call, kind, comm, neighbours)
    except NotKnown as error:
        size = error.unknown
    # No count rests on a collective's size, only its time.
    size = call.settle(size, DEFAULT_BYTES, "size", f"{DEFAULT_BYTES} bytes", Need.WORK)
    root = 0 if isinstance(call["root"], Unknown) else call["root"]
    slot = slot_of(call["request"]) if "request" in call else None
    into = call.storage(call["buffer" if kind == "bcast" else "recvbuf"])
    call.emit(Collective(call.span, kind, comm.node, size, root, neighbours, slot, into))
    _DELIVERIES.get(kind, _deliver_nothing_known)(call, kind, comm)
    if slot is not None:
        requests.activate(call)


def _bytes(call: MpiCall, count: Value, datatype: str) -> Value:
    return mul(count, call.datatype(call[datatype]).size)


def _total(call: MpiCall, side: str, parts: Value) -> Value:
    counts = call.entries(f"{side}counts", parts)
    if f"{side}types" in call:
        sizes = [call.datatype(handle).size for handle in call.entries(f"{side}types", parts)]
        counts = [mul(count, size) for count, size in zip(counts, sizes, strict=True)]
    total = reduce(add, counts) if counts else 0
    return (
        total
        if f"{side}types" in call
        else _bytes(call, total, f"{side}type" if f"{side}type" in call else "datatype")
    )


def _size(call: MpiCall, kind: str, comm: Comm, neighbours: Value) -> Value:
    parts = neighbours if kind.startswith("neighbor") else comm.node.size
    scatters = kind in ("scatter", "scatterv")
    own, other = ("recv", "send") if scatters else ("send", "recv")
    if kind == "barrier":
        return 0
    if "count" in call:
        return _bytes(call, call["count"], "datatype")
    if kind == "reduce_scatter_block":
        return _bytes(call, mul(call["recvcount"], parts), "datatype")
    if kind == "reduce_scatter":
        return _total(call, "recv", parts)
    in_place = eq(call[f"{own}buf"], IN_PLACE)
    in_place = in_place if isinstance(in_place, int | Vector) else 0
    if "alltoall" in kind and f"{own}counts" in call:
        return _total(call, other if in_place == 1 else own, parts)
    block = _bytes(call, call[f"{own}count"], f"{own}type") if in_place != 1 else 0
    if in_place != 0:
        count = (
            call[f"{other}count"]
            if f"{other}count" in call
            else call.entry(f"{other}counts", comm.node.rank)
        )
        block = select(in_place, _bytes(call, count, f"{other}type"), block)
    return mul(block, parts) if "alltoall" in kind or kind.startswith("neighbor") else block


def _where(call: MpiCall, condition: Value) -> Iterator[None]:
    """Run a loop's body once, on the ranks where a condition may hold, if there are any."""
    memory, active = call.state.memory, call.state.memory.active
    if isinstance(condition, int | Vector):
        memory.active = call.state.world.restrict(active, condition)
    if memory.active.ranks:
        yield
    memory.active = active


def _is_root(call: MpiCall, comm: Comm) -> Value:
    return eq(comm.node.rank, call["root"]) if "root" in call else 1


def _groups(call: MpiCall, comm: Comm) -> Iterator[int]:
    """One world rank of each active group, with that group active."""
    memory = call.state.memory
    for _ in memory.each(comm.groups):
        yield memory.active.ranks.bit_length() - 1


def _root_obstacle(call: MpiCall, comm: Comm) -> Unknown | None:
    if comm.groups.range[1] >= _MAX_GROUPS:
        return Unknown(f"a collective over more than {_MAX_GROUPS} communicators", call.span)
    root = call.state.memory.concrete(call["root"])
    return (
        None if isinstance(root, int | Vector) else lost("a root that changes within a loop", root)
    )


def _from_root(call: MpiCall, comm: Comm, gift: object) -> Iterator[tuple[int, object]]:
    """Each group's root and what it gave, with that group active."""
    meeting = Meeting(call, comm, gift)
    roots = call.known(comm.to_world(call.state.memory.concrete(call["root"])))
    for rank in _groups(call, comm):
        yield int(roots[rank]), meeting.gift_of(max(0, int(roots[rank])))


def _broadcast(call: MpiCall, kind: str, comm: Comm) -> None:
    buffer, count, datatype = call["buffer"], call["count"], call.datatype(call["datatype"])
    obstacle = FIELD if payloads.is_field(call, count, datatype) else _root_obstacle(call, comm)
    if obstacle is not None:
        Meeting(call, comm, obstacle)
        call.forget(buffer, count, datatype, obstacle)
        return
    gift: object = ()
    for _ in _where(call, _is_root(call, comm)):
        gift = payloads.pack(call, buffer, count, datatype)
    for root, payload in _from_root(call, comm, gift):
        assert isinstance(payload, tuple | Unknown)
        if isinstance(payload, tuple):
            payload = images.mapped(payload, partial(at_rank, rank=root))
        payloads.unpack(call, buffer, count, datatype, payload)


def _elements(
    call: MpiCall, buffer: Value, count: Value, datatype: Datatype
) -> tuple[Value, ...] | Unknown:
    """The scalars in a small buffer of one basic type."""
    scalar, count = datatype.scalar, call.state.memory.concrete(count)
    if (
        scalar is not None
        and scalar.kind != "int"
        and not (isinstance(count, int) and count <= MAX_REALS)
    ):
        return FIELD
    if (
        scalar is None
        or datatype.size != scalar.size
        or not isinstance(count, int)
        or count > MAX_ELEMENTS
    ):
        return lost(f"the result of {call.title}", count)
    call.state.steps += count
    return tuple(call.context.load(add(buffer, at * scalar.size), scalar) for at in range(count))


def _source(call: MpiCall, instead: Value) -> Value:
    in_place = eq(call["sendbuf"], IN_PLACE)
    return (
        select(in_place, instead, call["sendbuf"])
        if isinstance(in_place, int | Vector)
        else call["sendbuf"]
    )


def _reduce(call: MpiCall, kind: str, comm: Comm) -> None:
    target, count, datatype = call["recvbuf"], call["count"], call.datatype(call["datatype"])
    operation = reductions.NAMES.get(op) if isinstance(op := call["op"], int) else None
    gift = (
        _elements(call, _source(call, target), count, datatype)
        if operation
        else Unknown(f"the result of {call.title}", call.span)
    )
    merged = Meeting(call, comm, gift).merged()
    receives = _is_root(call, comm)
    if not isinstance(receives, int | Vector):
        merged = lost("a root that changes within a loop", receives)
    for _ in _where(call, receives):
        if isinstance(merged, Unknown):
            call.forget(target, count, datatype, merged)
            continue
        assert operation is not None and datatype.scalar is not None
        for at, value in enumerate(merged):
            for _ in _where(call, 1 if kind != "exscan" else select(eq(comm.node.rank, 0), 0, 1)):
                result = reductions.reduce(operation, value, comm, kind)
                call.context.store(add(target, at * datatype.scalar.size), datatype.scalar, result)


def _matrix(call: MpiCall, merged: list[Value] | Unknown) -> np.ndarray | Unknown:
    """Known contributions, a row for each rank of the world."""
    if isinstance(merged, Unknown):
        return merged
    values = [v if isinstance(v, Vector) else call.state.memory.concrete(v) for v in merged]
    known = [value for value in values if isinstance(value, int | float | Vector)]
    if len(known) < len(values) or len(known) * call.state.world.size > MAX_GATHERED:
        return lost(f"the result of {call.title}", *values)
    return np.array([call.state.world.spread(value) for value in known]).T.reshape(
        call.state.world.size, -1
    )


def _gather(call: MpiCall, kind: str, comm: Comm) -> None:
    target, datatype = call["recvbuf"], call.datatype(call["recvtype"])
    in_place = call["sendbuf"] == IN_PLACE
    count = call["recvcount" if in_place else "sendcount"]
    sent = datatype if in_place else call.datatype(call["sendtype"])
    source = _source(
        call, add(target, mul(comm.node.rank, mul(call["recvcount"], datatype.extent)))
    )
    rows = _matrix(call, Meeting(call, comm, _elements(call, source, count, sent)).merged())
    rows = _root_obstacle(call, comm) or rows
    for _ in _where(call, _is_root(call, comm)):
        if isinstance(rows, Unknown) or sent.scalar is None:
            unknown = rows if isinstance(rows, Unknown) else FIELD
            call.forget(target, mul(call["recvcount"], comm.node.size), datatype, unknown)
            continue
        for rank in _groups(call, comm):
            if (entries := rows[comm.members(rank)].reshape(-1)).size:
                image = (pieces.table(Table(entries), stored(sent.scalar)),)
                call.context.access.paste(target, image[0].high, image)


def _scatter(call: MpiCall, kind: str, comm: Comm) -> None:
    target, count, datatype = call["recvbuf"], call["recvcount"], call.datatype(call["recvtype"])
    gift: object = _root_obstacle(call, comm)
    if isinstance(gift, Unknown):
        Meeting(call, comm, gift)
        call.forget(target, count, datatype, gift)
        return
    for _ in _where(call, _is_root(call, comm)):
        sent = call.datatype(call["sendtype"])
        gift = _elements(call, call["sendbuf"], mul(call["sendcount"], comm.node.size), sent)
    for root, given in _from_root(call, comm, gift):
        values = [at_rank(value, root) for value in given] if isinstance(given, tuple) else [given]
        if not all(isinstance(value, int | float) for value in values) or datatype.scalar is None:
            call.forget(target, count, datatype, lost(f"the result of {call.title}", *values))
            continue
        blocks = np.array(values).reshape(len(comm.members(root)), -1)
        for at, column in enumerate(blocks.T):
            own = by_rank(column[np.minimum(comm.ranks.array, len(column) - 1)])
            call.context.store(add(target, at * datatype.scalar.size), datatype.scalar, own)


def _all_to_all(call: MpiCall, kind: str, comm: Comm) -> None:
    target, datatype = call["recvbuf"], call.datatype(call["recvtype"])
    total = mul(call["recvcount"], comm.node.size)
    rows = _matrix(
        call, Meeting(call, comm, _elements(call, _source(call, target), total, datatype)).merged()
    )
    if isinstance(rows, Unknown) or datatype.scalar is None:
        call.forget(target, total, datatype, rows if isinstance(rows, Unknown) else FIELD)
        return
    received = rows.copy()
    for rank in _groups(call, comm):
        members = comm.members(rank)
        blocks = rows[members].reshape(len(members), len(members), -1)
        received[members] = blocks.transpose(1, 0, 2).reshape(len(members), -1)
    for at, column in enumerate(received.T):
        call.context.store(add(target, at * datatype.scalar.size), datatype.scalar, by_rank(column))


def _deliver_nothing_known(call: MpiCall, kind: str, comm: Comm) -> None:
    Meeting(call, comm, ())
    if kind == "barrier":
        return
    datatype = call.datatype(call["recvtype" if "recvtype" in call else "datatype"])
    unknown = Unknown(f"the result of {call.title}", call.span, varies=True)
    count = call["recvcount"] if kind in ("scatterv", "reduce_scatter_block") else unknown
    for _ in _where(call, _is_root(call, comm) if kind == "gatherv" else 1):
        call.forget(call["recvbuf"], count, datatype, unknown)


_DELIVERIES: dict[str, Callable[[MpiCall, str, Comm], None]] = {
    "bcast": _broadcast,
    **dict.fromkeys(("reduce", "allreduce", "scan", "exscan"), _reduce),
    **dict.fromkeys(("gather", "allgather"), _gather),
    "scatter": _scatter,
    "alltoall": _all_to_all,
}
