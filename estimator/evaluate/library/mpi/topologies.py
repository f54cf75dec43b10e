"""Cartesian and graph topologies. Ranks are never reordered."""

from collections.abc import Callable, Iterator
from math import isqrt, prod
from typing import TypeVar

import numpy as np

from estimator.evaluate.library.calls import NotKnown
from estimator.evaluate.library.mpi import checks
from estimator.evaluate.library.mpi.call import MpiCall
from estimator.evaluate.library.mpi.communicators import derive
from estimator.evaluate.library.mpi.meetings import Meeting
from estimator.evaluate.library.mpi.objects import (
    IGNORED,
    PROC_NULL,
    UNDEFINED,
    Cartesian,
    Comm,
    Graph,
)
from estimator.ir.mpi import CONSTANTS
from estimator.ir.nodes import INT
from estimator.symbolic.algebra import (
    add,
    apply,
    both,
    either,
    floordiv,
    floormod,
    le,
    lt,
    mul,
    select,
    sub,
)
from estimator.symbolic.values import Table, Unknown, Value, by_rank

T = TypeVar("T", Cartesian, Graph)


def _factorings(number: int, parts: int, most: int) -> Iterator[tuple[int, ...]]:
    if parts == 0:
        yield from [()] if number == 1 else []
        return
    small = [factor for factor in range(1, isqrt(number) + 1) if number % factor == 0]
    for factor in sorted({*small, *(number // factor for factor in small)}):
        if factor <= most and factor**parts >= number:
            yield from (
                (factor, *rest) for rest in _factorings(number // factor, parts - 1, factor)
            )


def balanced(number: int, parts: int) -> tuple[int, ...]:
    """The factors, in descending order, that are as close to each other as they can be."""
    return min(
        _factorings(number, parts, number),
        key=lambda f: (f[0] - f[-1], f) if f else (0, f),
        default=(),
    )


def _abort(call: MpiCall, why: str) -> None:
    call.context.output(lambda: f"Error in {call.title}: {why}\n".encode())
    call.context.stop(1)


def dims_create(call: MpiCall) -> None:
    nodes, dims = call.context.integer(call["nnodes"]), call.integers("dims", call["ndims"])
    fixed = prod(size for size in dims if size)
    free = (
        list(balanced(nodes // fixed, dims.count(0)))
        if 0 < fixed <= nodes and nodes % fixed == 0
        else []
    )
    if fixed * prod(free) != nodes or len(free) != dims.count(0):
        _abort(call, f"{nodes} ranks do not fit the dimensions {dims}")
        return
    call.give_all("dims", [size or free.pop(0) for size in dims])


def _attach(call: MpiCall, parent: Comm, size: int, topology: Cartesian | Graph) -> Value:
    """A communicator of the first `size` ranks of each active group."""
    meeting = Meeting(call, parent, ())
    inside = meeting.members & (parent.ranks.array < size)
    site = call.span if meeting.together else None
    return derive(call, parent, np.where(inside, 0, -1), parent.ranks.array, topology, site=site)


def cart_create(call: MpiCall) -> None:
    parent, dims = call.comm("comm_old"), call.integers("dims", call["ndims"])
    periods = tuple(map(bool, call.integers("periods", call["ndims"])))
    if not 0 < prod(dims) <= call.context.integer(parent.node.size) or min(dims, default=1) < 1:
        _abort(call, f"a grid of {dims} does not fit the communicator")
        return
    call.give("comm_cart", _attach(call, parent, prod(dims), Cartesian(tuple(dims), periods)))


def _topology(call: MpiCall, kind: type[T]) -> tuple[Comm, T]:
    comm = call.comm()
    if not isinstance(comm.topology, kind):
        raise NotKnown(Unknown("a communicator with no such topology", call.span))
    return comm, comm.topology


def _coordinates(grid: Cartesian, rank: Value) -> list[Value]:
    return [
        floormod(floordiv(rank, prod(grid.dims[at + 1 :])), size)
        for at, size in enumerate(grid.dims)
    ]


def _rank(dims: list[int] | tuple[int, ...], coordinates: list[Value]) -> Value:
    rank: Value = 0
    for size, coordinate in zip(dims, coordinates, strict=True):
        rank = add(mul(rank, size), floormod(coordinate, size))
    return rank


def cart_coords(call: MpiCall) -> None:
    call.give_all("coords", _coordinates(_topology(call, Cartesian)[1], call["rank"]))


def cart_rank(call: MpiCall) -> None:
    grid = _topology(call, Cartesian)[1]
    coordinates = call.entries("coords", len(grid.dims))
    for at, size, periodic in zip(coordinates, *grid, strict=True):
        if not periodic and not isinstance(at, Unknown):
            outside = either(lt(at, 0), le(size, at))
            checks.refuse(call, outside, at, "gives the coordinate {}, off the grid".format)
    call.give("rank", _rank(grid.dims, coordinates))


def cart_shift(call: MpiCall) -> None:
    comm, grid = _topology(call, Cartesian)
    axis = call.context.integer(call["direction"])
    if not 0 <= axis < len(grid.dims):
        _abort(call, f"the grid has no direction {axis}")
        return
    for name, move in (("rank_source", sub), ("rank_dest", add)):
        coordinates = _coordinates(grid, comm.node.rank)
        coordinates[axis] = to = move(coordinates[axis], call["disp"])
        inside = 1 if grid.periods[axis] else both(le(0, to), lt(to, grid.dims[axis]))
        call.give(name, select(inside, _rank(grid.dims, coordinates), PROC_NULL))


def cart_get(call: MpiCall) -> None:
    comm, grid = _topology(call, Cartesian)
    call.give_all("dims", grid.dims)
    call.give_all("periods", [int(periodic) for periodic in grid.periods])
    call.give_all("coords", _coordinates(grid, comm.node.rank))


def cart_sub(call: MpiCall) -> None:
    comm, grid = _topology(call, Cartesian)
    remain = call.integers("remain_dims", len(grid.dims))
    kept = [at for at, flag in enumerate(remain) if flag]
    dropped = [at for at, flag in enumerate(remain) if not flag]
    coordinates = _coordinates(grid, comm.node.rank)
    colours = call.known(
        _rank([grid.dims[at] for at in dropped], [coordinates[at] for at in dropped])
    )
    smaller = Cartesian(tuple(grid.dims[at] for at in kept), tuple(grid.periods[at] for at in kept))
    call.give("newcomm", derive(call, comm, colours, comm.ranks.array, smaller, site=call.span))


def graph_create(call: MpiCall) -> None:
    ends = call.integers("index", call["nnodes"])
    edges = call.integers("edges", ends[-1] if ends else 0)
    lists = tuple(tuple(edges[a:b]) for a, b in zip([0, *ends], ends, strict=False))
    call.give(
        "comm_graph", _attach(call, call.comm("comm_old"), len(ends), Graph(lists, lists, False))
    )


def _lists(call: MpiCall, name: str, count: Value) -> tuple[tuple[int, ...], ...]:
    """An array argument, for each rank of the world."""
    columns = [call.known(value).tolist() for value in call.entries(name, count)]
    lengths = np.where(call.state.world.mask(call.state.memory.active.ranks), call.known(count), 0)
    return tuple(
        tuple(column[rank] for column in columns[:n]) for rank, n in enumerate(lengths.tolist())
    )


def dist_graph_create(call: MpiCall) -> None:
    parent = call.comm("comm_old")
    if "indegree" in call:
        sources, destinations = (
            _lists(call, "sources", call["indegree"]),
            _lists(call, "destinations", call["outdegree"]),
        )
    else:
        sources, destinations = _from_edges(call, parent)
    if not Meeting(call, parent, ()).together:
        raise NotKnown(Unknown("a graph that ranks create at different places", call.span))
    weighted = call["weights" if "weights" in call else "destweights"] != IGNORED
    graph = Graph(sources, destinations, True, weighted)
    comm = Comm(parent.groups, parent.ranks, (parent.context, call.span), graph)
    call.give("comm_dist_graph", call.handles.of(comm))


def _from_edges(call: MpiCall, comm: Comm) -> tuple[tuple[tuple[int, ...], ...], ...]:
    starts, degrees = _lists(call, "sources", call["n"]), _lists(call, "degrees", call["n"])
    ends = _lists(call, "destinations", by_rank(np.array([sum(row) for row in degrees])))
    sources: list[list[int]] = [[] for _ in starts]
    destinations: list[list[int]] = [[] for _ in starts]
    for rank in call.state.world.members(call.state.memory.active.ranks):
        members = comm.members(rank)
        for start, end in zip(
            np.repeat(starts[rank], degrees[rank] or 0).tolist(), ends[rank], strict=False
        ):
            destinations[members[start % len(members)]].append(end)
            sources[members[end % len(members)]].append(start)
    return tuple(map(tuple, sources)), tuple(map(tuple, destinations))


def _column(lists: tuple[tuple[int, ...], ...], at: int | None, rank: Value) -> Value:
    """An entry of a rank's list, or with None its length."""
    entries = [len(row) if at is None else row[at] if at < len(row) else 0 for row in lists]
    return apply("lookup", Table(np.array(entries)), rank)


def _node(call: MpiCall, comm: Comm, graph: Graph) -> Value:
    if graph.distributed:
        return call.handles.world.node.rank
    if "rank" not in call:
        return comm.node.rank
    return call["rank"]


def degree(call: MpiCall, comm: Comm, *, incoming: bool = False) -> Value:
    """How many neighbours each rank sends to, or receives from."""
    if isinstance(comm.topology, Cartesian):
        return 2 * len(comm.topology.dims)
    graph = _topology(call, Graph)[1]
    lists = graph.sources if incoming else graph.destinations
    return call.state.narrow(_column(lists, None, _node(call, comm, graph)))


def sender(comm: Comm, rank: int, at: int) -> tuple[int, int]:
    """The world rank that fills a block in a neighbourhood call, and the block that it sends."""
    members, own, topology = comm.members(rank), int(comm.ranks.array[rank]), comm.topology
    if isinstance(topology, Cartesian):
        axis, step = at // 2, at % 2 or -1
        place = np.array(np.unravel_index(own, topology.dims))
        place[axis] += step
        if not topology.periods[axis] and not 0 <= place[axis] < topology.dims[axis]:
            return PROC_NULL, 0
        if topology.periods[axis] and topology.dims[axis] <= 2:
            raise NotKnown(
                Unknown("a neighbour on both sides, which MPI libraries treat differently")
            )
        return int(members[np.ravel_multi_index(tuple(place), topology.dims, mode="wrap")]), at ^ 1
    assert topology is not None
    sources = topology.sources[rank if topology.distributed else own]
    source = int(members[sources[at] % len(members)])
    targets = topology.destinations[source if topology.distributed else sources[at] % len(members)]
    edges = [n for n, target in enumerate(targets) if target == own]
    earlier = sources[:at].count(sources[at])
    return source, edges[earlier] if earlier < len(edges) else len(targets)


def count_neighbours(call: MpiCall) -> None:
    comm, graph = _topology(call, Graph)
    call.give("nneighbors" if "nneighbors" in call else "outdegree", degree(call, comm))
    if "indegree" in call:
        call.give("indegree", _column(graph.sources, None, _node(call, comm, graph)))
        call.give("weighted", int(graph.weighted))


def list_neighbours(call: MpiCall) -> None:
    comm, graph = _topology(call, Graph)
    for name, lists in (
        ("neighbors", graph.sources),
        ("sources", graph.sources),
        ("destinations", graph.destinations),
    ):
        if name in call:
            node = _node(call, comm, graph)
            for at in range(max(map(len, lists))):
                for _ in call.where(lt(at, _column(lists, None, node))):
                    call.context.store(add(call[name], 4 * at), INT, _column(lists, at, node))
    for name in ("sourceweights", "destweights") if graph.weighted else ():
        call.context.forget(call[name], None, call.context.unknown("the weights of a graph"))


def topo_test(call: MpiCall) -> None:
    match call.comm().topology:
        case Cartesian():
            call.give("status", CONSTANTS["MPI_CART"])
        case Graph(distributed=distributed):
            call.give("status", CONSTANTS["MPI_DIST_GRAPH" if distributed else "MPI_GRAPH"])
        case None:
            call.give("status", UNDEFINED)


MODELS: dict[str, Callable[[MpiCall], None]] = {
    **{f.__name__: f for f in (dims_create, cart_create, cart_coords, cart_rank, cart_shift)},
    **{f.__name__: f for f in (cart_get, cart_sub, graph_create, topo_test)},
    "cartdim_get": lambda call: call.give("ndims", len(_topology(call, Cartesian)[1].dims)),
    **dict.fromkeys(("dist_graph_create", "dist_graph_create_adjacent"), dist_graph_create),
    **dict.fromkeys(("graph_neighbors_count", "dist_graph_neighbors_count"), count_neighbours),
    **dict.fromkeys(("graph_neighbors", "dist_graph_neighbors"), list_neighbours),
}
