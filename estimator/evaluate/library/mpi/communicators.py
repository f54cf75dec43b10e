"""Communicators and groups."""

from collections.abc import Callable, Hashable

import numpy as np

from estimator.evaluate.library.mpi import checks
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.meetings import Meeting
from estimator.evaluate.library.mpi.objects import (
    COMM_NULL,
    REQUEST_NULL,
    UNDEFINED,
    Cartesian,
    Comm,
    Graph,
    Group,
)
from estimator.ir.mpi import CONSTANTS
from estimator.symbolic.algebra import select
from estimator.symbolic.values import Array, Table, Value, Vector, by_rank


def derive(
    call: MpiCall,
    parent: Comm,
    colours: Array,
    keys: Array,
    topology: Cartesian | Graph | None = None,
    *,
    site: Hashable = None,
) -> Value:
    """The handle of a communicator for each colour in each group; negative colours get none."""
    inside = (colours >= 0) & (parent.groups.array >= 0)
    groups, ranks = np.full(len(colours), -1), np.zeros(len(colours), dtype=np.int64)
    order = np.lexsort((parent.ranks.array, keys, colours, parent.groups.array))
    order = order[inside[order]]
    if not len(order):
        return COMM_NULL
    starts = np.r_[
        True, (np.diff(colours[order]) != 0) | (np.diff(parent.groups.array[order]) != 0)
    ]
    groups[order] = np.cumsum(starts) - 1
    ranks[order] = np.arange(len(order)) - np.flatnonzero(starts)[groups[order]]
    comm = Comm(Vector(groups), Vector(ranks), (parent.context, site), topology)
    return select(by_rank(inside), call.handles.of(comm), COMM_NULL)


def _split(call: MpiCall, colour: Value, key: Value) -> None:
    parent = call.comm()
    meeting = Meeting(call, parent, (colour, key))
    colours, keys = meeting.arrays()
    # Ranks that meet from different call sites must get the same handle.
    site = call.span if meeting.together else None
    call.give(
        "newcomm", derive(call, parent, np.where(meeting.members, colours, -1), keys, site=site)
    )


def split(call: MpiCall) -> None:
    _split(call, call["color"], call["key"])


def split_by_node(call: MpiCall) -> None:
    call.state.knows_nodes = True
    nodes = by_rank(np.arange(call.state.world.size) // call.state.options.ranks_per_node)
    _split(
        call,
        UNDEFINED if call.context.integer(call["split_type"]) == UNDEFINED else nodes,
        call["key"],
    )


def duplicate(call: MpiCall) -> None:
    parent = call.comm()
    site = call.span if Meeting(call, parent, ()).together else None
    call.give(
        "newcomm",
        call.handles.of(Comm(parent.groups, parent.ranks, (parent.context, site), parent.topology)),
    )
    if "request" in call:
        call.give("request", REQUEST_NULL)


def create(call: MpiCall) -> None:
    """Each rank names its own group, so no meeting is needed."""
    parent, members = call.comm(), _members(call, "group")
    positions = _positions(call, members)
    call.give("newcomm", derive(call, parent, np.where(positions >= 0, 0, -1), positions))


def _likeness(a: Array, b: Array, in_same_order: str) -> int:
    if np.array_equal(a, b):
        return CONSTANTS[in_same_order]
    return CONSTANTS["MPI_SIMILAR" if np.array_equal(np.sort(a), np.sort(b)) else "MPI_UNEQUAL"]


def compare(call: MpiCall) -> None:
    first, second = call.comm("comm1"), call.comm("comm2")
    a, b = _own_members(call, first), _own_members(call, second)
    call.give("result", _likeness(a, b, "MPI_IDENT" if first == second else "MPI_CONGRUENT"))


def _own_members(call: MpiCall, comm: Comm) -> Array:
    call.context.integer(comm.node.group)  # one group at a time
    return comm.members(call.state.memory.active.ranks.bit_length() - 1)


def _members(call: MpiCall, name: str) -> Array:
    return call.object(call[name], Group).members.array


def _positions(call: MpiCall, members: Array) -> Array:
    positions = np.full(call.state.world.size, UNDEFINED)
    positions[members] = np.arange(len(members))
    return positions


def _give_group(call: MpiCall, name: str, members: Array) -> None:
    call.give(
        name,
        call.handles.of(Group(Table(members))) if len(members) else CONSTANTS["MPI_GROUP_EMPTY"],
    )


def group_of(call: MpiCall) -> None:
    _give_group(call, "group", _own_members(call, call.comm()))


def subgroup(call: MpiCall) -> None:
    members = _members(call, "group")
    if "ranges" in call:
        numbers = call.integers("ranges", 3 * call.context.integer(call["n"]))
        triplets = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
        listed = [
            at
            for first, last, by in triplets
            for at in range(first, last + (1 if by > 0 else -1), by or 1)
        ]
    else:
        listed = call.integers("ranks", call["n"])
    chosen = [at for at in listed if 0 <= at < len(members)]
    if strays := set(listed) - set(chosen):
        fault = f"names the rank {{}} in a group of {len(members)}"
        checks.refuse(call, 1, min(strays), fault.format)
    _give_group(
        call,
        "newgroup",
        members[chosen] if call.name.endswith("incl") else np.delete(members, chosen),
    )


_COMBINATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "group_union": lambda a, b: np.concatenate([a, b[~np.isin(b, a)]]),
    "group_intersection": lambda a, b: a[np.isin(a, b)],
    "group_difference": lambda a, b: a[~np.isin(a, b)],
}


def combine(call: MpiCall) -> None:
    _give_group(
        call,
        "newgroup",
        _COMBINATIONS[call.name](_members(call, "group1"), _members(call, "group2")),
    )


def translate(call: MpiCall) -> None:
    members, positions = _members(call, "group1"), _positions(call, _members(call, "group2"))
    if not len(members):
        return
    listed = [call.known(rank) for rank in call.entries("ranks1", call["n"])]
    found = [
        np.where(r < 0, r, positions[members[np.clip(r, 0, len(members) - 1)]]) for r in listed
    ]
    call.give_all("ranks2", [by_rank(ranks) for ranks in found])


MODELS: dict[str, Callable[[MpiCall], None]] = {
    "comm_rank": lambda call: call.give("rank", call.comm().node.rank),
    "comm_size": lambda call: call.give("size", call.comm().node.size),
    **dict.fromkeys(("comm_dup", "comm_idup", "comm_dup_with_info"), duplicate),
    "comm_split": split,
    "comm_split_type": split_by_node,
    **dict.fromkeys(("comm_create", "comm_create_group"), create),
    "comm_compare": compare,
    "comm_free": lambda call: call.give("comm", COMM_NULL),
    "comm_group": group_of,
    "group_size": lambda call: call.give("size", len(_members(call, "group"))),
    "group_rank": lambda call: call.give(
        "rank", by_rank(_positions(call, _members(call, "group")))
    ),
    **dict.fromkeys(("group_incl", "group_excl", "group_range_incl", "group_range_excl"), subgroup),
    **dict.fromkeys(_COMBINATIONS, combine),
    "group_compare": lambda call: call.give(
        "result", _likeness(_members(call, "group1"), _members(call, "group2"), "MPI_IDENT")
    ),
    "group_translate_ranks": translate,
    "group_free": lambda call: call.give("group", CONSTANTS["MPI_GROUP_NULL"]),
}
