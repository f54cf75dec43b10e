"""Where the blocks that a collective call moves lie in its buffers, and their size."""

from functools import reduce

import numpy as np

from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi.call import MpiCall, position
from estimator.evaluate.library.mpi.objects import IN_PLACE, Comm
from estimator.evaluate.library.mpi.payloads import Buffer
from estimator.ir.nodes import INT, LONG
from estimator.symbolic.algebra import add, eq, mul, select
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Unknown, Value, Vector, by_rank, leaves, varies

_MAX_SUMMED = 1 << 24  # counts, over all ranks, that are added one by one
_CHUNK = 1 << 20


def in_place(call: MpiCall, side: str) -> Value:
    holds = eq(call[f"{side}buf"], IN_PLACE)
    return holds if isinstance(holds, int | Vector) else 0


def _displacements(call: MpiCall, side: str) -> str:
    return "displs" if "displs" in call else f"{side[0]}displs"


def block(call: MpiCall, side: str, at: Value) -> Buffer:
    """One of the blocks in a row on the "send" or "recv" side."""
    buffer = call[f"{side}buf"]
    if f"{side}types" in call:
        offset = call.entry(
            _displacements(call, side), at, LONG if "neighbor" in call.name else INT
        )
        datatype = call.datatype(call.entry(f"{side}types", at))
        return Buffer(add(buffer, offset), call.entry(f"{side}counts", at), datatype)
    datatype = call.datatype(call[f"{side}type"])
    if f"{side}counts" in call:
        count, start = call.entry(f"{side}counts", at), call.entry(_displacements(call, side), at)
    else:
        count = call[f"{side}count"]
        start = mul(count, at)
    return Buffer(add(buffer, mul(start, datatype.extent)), count, datatype)


def own_block(call: MpiCall, comm: Comm, side: str) -> Buffer:
    """What a rank gives to a gather ("send"), or gets from a scatter ("recv")."""
    address, count, handle = (call[side + name] for name in ("buf", "count", "type"))
    other, stays = "send" if side == "recv" else "recv", in_place(call, side)
    for _ in call.where(stays):
        kept = block(call, other, call.state.narrow(comm.node.rank))
        address, count = select(stays, kept.address, address), select(stays, kept.elements, count)
        handle = select(stays, call[f"{other}type"], handle)
    return Buffer(call.state.narrow(address), call.state.narrow(count), call.datatype(handle))


def total(call: MpiCall, name: str, parts: Value) -> Value:
    """The sum of an array of counts, which may be as long as there are ranks."""
    entry = call.table(call[name], parts) if isinstance(parts, int) else None
    if entry is None or not isinstance(parts, int):
        counts = call.entries(name, parts)
        return reduce(add, counts) if counts else 0
    index, ranks = position(parts), call.state.world.size
    if index not in leaves(entry):
        return mul(entry, parts)
    if leaves(entry := call.state.memory.concrete(entry)) != {index}:
        raise NotKnown(Unknown("counts that change within a loop", call.span))
    if not varies(entry):
        return int(evaluate(entry, {index: np.arange(parts)}).sum())
    if parts * ranks > _MAX_SUMMED:
        raise NotKnown(Unknown("counts that differ for too many pairs of ranks", call.span))
    chunks = np.array_split(np.arange(parts), 1 + parts * ranks // _CHUNK)
    sums = [evaluate(entry, {index: chunk[:, None]}).sum(axis=0) for chunk in chunks]
    return by_rank(np.sum(sums, axis=0))


def size_of_row(call: MpiCall, side: str, parts: Value) -> Value:
    """The bytes in all the blocks of one side."""
    if f"{side}types" in call:
        counts, handles = call.entries(f"{side}counts", parts), call.entries(f"{side}types", parts)
        size: Value = 0
        for count, handle in zip(counts, handles, strict=True):
            for _ in call.where(eq(eq(count, 0), 0)):  # an empty block may have no valid type
                size = add(size, mul(count, call.datatype(handle).size))
        return size
    if f"{side}counts" in call:
        count = total(call, f"{side}counts", parts)
    else:
        count = mul(call[f"{side}count"], parts)
    return mul(
        count, call.datatype(call[f"{side}type" if f"{side}type" in call else "datatype"]).size
    )
