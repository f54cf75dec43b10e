"""Gathers, scatters and all-to-alls of known numbers, as NumPy arrays over all the ranks.

This is the quick way, which scales. What it cannot do is put off for `exchanges.py`.
"""

from typing import NoReturn

import numpy as np

from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import exchanges, layouts
from estimator.evaluate.library.mpi.call import MpiCall, position
from estimator.evaluate.library.mpi.meetings import Meeting
from estimator.evaluate.library.mpi.objects import Comm
from estimator.evaluate.library.mpi.payloads import Buffer
from estimator.evaluate.library.mpi.reductions import MAX_ELEMENTS, MAX_GATHERED, scalars
from estimator.evaluate.memory import pieces
from estimator.evaluate.memory.blocks import stored
from estimator.ir.nodes import Type
from estimator.symbolic.algebra import add, eq, mul
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.unknowns import needing
from estimator.symbolic.values import Array, Table, Unknown, Value, Vector, by_rank, leaves, varies


def _give_up(call: MpiCall, comm: Comm, *values: Value) -> NoReturn:
    if any(isinstance(value, Unknown) for value in values):
        raise NotKnown(needing(*values))
    exchanges.put_off(call, comm, *values)


def _numbers(call: MpiCall, comm: Comm, buffer: Buffer) -> tuple[Value, ...]:
    if not buffer.datatype.is_scalar or not isinstance(buffer.elements, int):
        _give_up(call, comm, buffer.size)
    return scalars(call, buffer)


def _row(call: MpiCall, comm: Comm, side: str) -> Buffer:
    first = layouts.block(call, side, 0)
    return first._replace(elements=call.state.narrow(mul(first.elements, comm.node.size)))


def _element(call: MpiCall, comm: Comm) -> Type:
    """The type that the results are written as, if they just lie in a row."""
    datatype = call.datatype(call["recvtype"])
    if not datatype.is_scalar or datatype.scalar is None:
        _give_up(call, comm, datatype.size)
    return datatype.scalar


def _matrix(call: MpiCall, comm: Comm, meeting: Meeting) -> Array:
    """What was offered, a row for each rank of the world."""
    world, values = call.state.world, meeting.merged()
    known = [value for value in values if isinstance(value, int | float | Vector)]
    if len(known) < len(values) or len(known) * world.size > MAX_GATHERED:
        _give_up(call, comm, *values)
    return np.array([world.spread(value) for value in known]).T.reshape(world.size, len(known))


def _store_columns(call: MpiCall, comm: Comm, rows: Array) -> None:
    element = _element(call, comm)
    for at, column in enumerate(rows.T):
        call.context.store(add(call["recvbuf"], at * element.size), element, by_rank(column))


def offer_block(call: MpiCall, comm: Comm) -> tuple[Value, ...]:
    return _numbers(call, comm, layouts.own_block(call, comm, "send"))


def gather(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    exchanges.check_groups(call, comm)
    rows = _matrix(call, comm, meeting)
    for _ in call.where(call.is_root(comm)):
        element = stored(_element(call, comm))
        for rank in call.groups(comm):
            if (entries := rows[comm.members(rank)].reshape(-1)).size:
                image = (pieces.table(Table(entries), element),)
                call.context.access.paste(call["recvbuf"], image[0].high, image)


def offer_root_row(call: MpiCall, comm: Comm) -> dict[int, Table]:
    """The numbers that each root scatters."""
    exchanges.check_groups(call, comm)
    rows = {}
    for _ in call.where(call.is_root(comm)):
        for root in call.groups(comm):
            rows[root] = Table(_root_row(call, comm))
    return rows


def _root_row(call: MpiCall, comm: Comm) -> Array:
    address, count, datatype = row = _row(call, comm, "send")
    if datatype.is_scalar and datatype.scalar and isinstance(count, int) and count > MAX_ELEMENTS:
        few = count <= MAX_GATHERED and datatype.scalar.kind == "int"
        entry = call.table(address, count, datatype.scalar) if few else None
        is_table = entry is not None and leaves(entry) <= {position(count)} and not varies(entry)
        if entry is not None and is_table:
            return np.broadcast_to(evaluate(entry, {position(count): np.arange(count)}), count)
    values = _numbers(call, comm, row)
    values = tuple(map(call.state.narrow, values))
    if not all(isinstance(value, int | float) for value in values):
        _give_up(call, comm, *values)
    return np.array(values)


def scatter(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    for root in exchanges.roots(call, comm):
        row = meeting.entry_of(root, Table)
        blocks = row.array.reshape(
            len(comm.members(root)), row.array.size // len(comm.members(root))
        )
        if blocks.shape[1] > MAX_ELEMENTS:
            _give_up(call, comm)
        for _ in call.where(eq(layouts.in_place(call, "recv"), 0)):
            _store_columns(call, comm, blocks[np.minimum(comm.ranks.array, len(blocks) - 1)])


def offer_row(call: MpiCall, comm: Comm) -> tuple[Value, ...]:
    row = _row(call, comm, "recv" if layouts.in_place(call, "send") else "send")
    return _numbers(call, comm, row)


def transpose(call: MpiCall, comm: Comm, meeting: Meeting) -> None:
    exchanges.check_groups(call, comm)
    rows = _matrix(call, comm, meeting)
    received = rows.copy()
    for rank in call.groups(comm) if rows.size else ():
        members = comm.members(rank)
        blocks = rows[members].reshape(len(members), len(members), -1)
        received[members] = blocks.transpose(1, 0, 2).reshape(len(members), -1)
    _store_columns(call, comm, received)
