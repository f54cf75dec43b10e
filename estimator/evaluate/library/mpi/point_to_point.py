"""Sends, receives and probes, in every mode."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estimator.evaluate.lessons import Need
from estimator.evaluate.library.mpi import messages
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.messages import Arrivals, Message, Transfer
from estimator.evaluate.library.mpi.objects import ANY_SOURCE, ANY_TAG, IGNORED, PROC_NULL, Datatype
from estimator.ir.nodes import INT, LONG
from estimator.skeleton.nodes import Recv, Send, Wait
from estimator.symbolic.algebra import add, div, eq, floormod, mul, select, sub
from estimator.symbolic.values import Unknown, Value, Vector, by_rank

DEFAULT_BYTES = 1024
_TAG, _ERROR, _SIZE = 4, 8, 16  # offsets in a status
_NO_DATATYPE = Datatype(0, 0, None, None)


class Posted(NamedTuple):
    """A receive that has been started, or a message that has been probed."""

    transfer: Transfer
    arrivals: Arrivals | Unknown


def outgoing(call: MpiCall, mode: str) -> Transfer:
    buffer, count, datatype = (
        ("sendbuf", "sendcount", "sendtype") if "sendbuf" in call else ("buf", "count", "datatype")
    )
    tag = call["sendtag" if "sendtag" in call else "tag"]
    return Transfer(
        mode,
        call[buffer],
        call[count],
        call.datatype(call[datatype]),
        call["dest"],
        tag,
        call.comm(),
    )


def incoming(call: MpiCall) -> Transfer:
    buffer, count, datatype = (
        ("recvbuf", "recvcount", "recvtype") if "recvbuf" in call else ("buf", "count", "datatype")
    )
    tag = call["recvtag" if "recvtag" in call else "tag"]
    kind = call.datatype(call[datatype]) if datatype in call else _NO_DATATYPE
    return Transfer(None, call[buffer], call[count], kind, call["source"], tag, call.comm())


def slot_of(address: Value) -> Value:
    return address.near if isinstance(address, Unknown) else address


def post_send(call: MpiCall, transfer: Transfer, slot: Value | None) -> None:
    assert transfer.mode is not None
    comm, size = transfer.comm, mul(transfer.count, transfer.datatype.size)
    assumed = {"bytes"} if isinstance(size, Unknown) else set()
    if isinstance(transfer.peer, Unknown):
        assumed = {"messages", "bytes"}
    following = floormod(add(comm.node.rank, 1), comm.node.size)
    peer = comm.to_world(call.settle(transfer.peer, following, "peer", "the next rank"))
    size = call.settle(size, DEFAULT_BYTES, "size", f"{DEFAULT_BYTES} bytes")
    tag = 0 if isinstance(transfer.tag, Unknown) else transfer.tag
    call.emit(Send(call.span, comm.node, peer, tag, size, transfer.mode, slot, frozenset(assumed)))
    messages.send(call, transfer)


def _emit_receive(call: MpiCall, transfer: Transfer, slot: Value | None) -> None:
    comm, size, peer = transfer.comm, mul(transfer.count, transfer.datatype.size), transfer.peer
    if isinstance(peer, Unknown):
        call.state.demand(peer, Need.WORK)
    # The sender decides what is counted, so what is unknown here needs no assumption.
    peer = ANY_SOURCE if isinstance(peer, Unknown) else comm.to_world(peer)
    tag = ANY_TAG if isinstance(transfer.tag, Unknown) else transfer.tag
    size = DEFAULT_BYTES if isinstance(size, Unknown) else size
    call.emit(Recv(call.span, comm.node, peer, tag, size, slot, call.storage(transfer.buffer)))


def post_receive(call: MpiCall, transfer: Transfer, slot: Value | None) -> Posted:
    _emit_receive(call, transfer, slot)
    posted = Posted(transfer, messages.match(call, transfer))
    _deliver(call, posted)
    return posted


def _deliver(call: MpiCall, posted: Posted) -> None:
    """The program may not look at the buffer before the receive completes, so write it now."""
    state, active = call.state, call.state.memory.active
    real = sub(1, eq(posted.transfer.peer, PROC_NULL))
    state.memory.active = (
        state.world.restrict(active, real) if isinstance(real, int | Vector) else active
    )
    if state.memory.active.ranks:
        messages.deliver(call, *posted)
    state.memory.active = active


def give_status(call: MpiCall, status: Value, posted: Posted) -> None:
    if status in (IGNORED, 0):
        return
    transfer, arrivals = posted
    source, tag, size = _received(call, arrivals)
    if isinstance(arrivals, Unknown):
        source = select(eq(transfer.peer, ANY_SOURCE), source, transfer.peer)
        tag = select(eq(transfer.tag, ANY_TAG), tag, transfer.tag)
    for offset, type, value in (
        (0, INT, source),
        (_TAG, INT, tag),
        (_ERROR, INT, 0),
        (_SIZE, LONG, size),
    ):
        call.context.store(add(status, offset), type, value)


def _received(call: MpiCall, arrivals: Arrivals | Unknown) -> tuple[Value, Value, Value]:
    if isinstance(arrivals, Unknown):
        return arrivals, arrivals, arrivals
    columns = np.tile(np.array([[PROC_NULL], [ANY_TAG], [0]]), call.state.world.size)
    unsized: Value | None = None
    for rank, message in arrivals:
        if not isinstance(message, Message):
            return message, message, message
        size = call.state.memory.concrete(message.size)
        columns[:, rank] = message.source, message.tag, size if isinstance(size, int) else 0
        if not isinstance(size, int):
            unsized = (
                size
                if len(arrivals) == 1 or isinstance(size, Unknown)
                else call.library.mail.out_of_step()
            )
    return (
        by_rank(columns[0]),
        by_rank(columns[1]),
        by_rank(columns[2]) if unsized is None else unsized,
    )


def send(call: MpiCall) -> None:
    post_send(call, outgoing(call, call.name), None)


def receive(call: MpiCall) -> None:
    give_status(call, call["status"], post_receive(call, incoming(call), None))


def send_and_receive(call: MpiCall, slot: Value | None = None) -> Posted:
    """Both halves at once. A blocking call borrows the slot 0 for its send."""
    post_send(call, outgoing(call, "send"), 0 if slot is None else slot)
    posted = post_receive(call, incoming(call), slot)
    if slot is None:
        call.emit(Wait(call.span, 0, 1))
        give_status(call, call["status"], posted)
    return posted


def assume_ready(call: MpiCall) -> None:
    """A test or probe succeeds at once; how often it really would fail depends on timing."""
    call.give("flag", 1)
    message = f"whether this {call.title} succeeds depends on timing; assumed that it does at once"
    counts = (
        "calls",
        "iterations",
        "flops",
        *(("messages", "bytes") if "probe" in call.name else ()),
    )
    call.context.assume("polling", message, "", counts)


def probe(call: MpiCall) -> None:
    transfer, matched = incoming(call), "message" in call
    posted = Posted(transfer, messages.match(call, transfer, consume=matched))
    if "flag" in call:
        assume_ready(call)
    if matched:
        call.give("message", call.handles.of(posted))
    give_status(call, call["status"], posted)


def receive_matched(call: MpiCall, slot: Value | None = None) -> Posted:
    probed, arrivals = call.object(call.entry("message", 0), Posted)
    datatype = call.datatype(call["datatype"])
    posted = Posted(
        replace(probed, buffer=call["buf"], count=call["count"], datatype=datatype), arrivals
    )
    _emit_receive(call, posted.transfer, slot)
    _deliver(call, posted)
    give_status(call, call["status"], posted)
    return posted


def get_count(call: MpiCall) -> None:
    datatype = call.datatype(call["datatype"])
    unit = (
        datatype.scalar.size if call.name == "get_elements" and datatype.scalar else datatype.size
    )
    call.give("count", div(call.context.load(add(call["status"], _SIZE), LONG), unit))
