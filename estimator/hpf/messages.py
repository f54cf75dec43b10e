"""The nodes of one exchange: pack and send without blocking, receive and unpack, then wait."""

from collections.abc import Sequence
from math import prod

from estimator.hpf.blocks import simplified, under
from estimator.hpf.boxes import NoCountError
from estimator.hpf.local import Memories
from estimator.hpf.needs import Need
from estimator.hpf.ownership import own_rank
from estimator.hpf.peers import Pairing, pairings
from estimator.hpf.records import Run
from estimator.polyhedra.relations import Count, Counter
from estimator.skeleton.nodes import Block, Communicator, Loop, Node, Recv, Send, Wait
from estimator.symbolic.algebra import add, either, mul
from estimator.symbolic.values import Poly, Unknown, Value, leaves, poly

_REQUEST = 4  # bytes between slots
_FIRST_SLOT = 8  # the slot 0 is MPI_Sendrecv's


def exchange(
    needs: Sequence[Need],
    counter: Counter,
    run: Run,
    memories: Memories,
    to_owners: bool = False,
    size: int | None = None,
) -> Block:
    """Elements go from their owners to their users, or back. `size` stands in for an element's."""
    span, size = needs[0].work.span, size or needs[0].size
    comm = Communicator(0, run.ranks, own_rank(run.ranks))
    nodes: list[Node] = []
    requests = 0
    for pairing in pairings(needs, run, as_user=to_owners):
        number: Value = 0
        for index in pairing.loops:
            number = add(mul(number, index.trips), poly(index))
        slot = add(_FIRST_SLOT, mul(add(number, requests), _REQUEST))
        for tests, count in _counts(pairing, counter):
            send = Send(span, comm, pairing.peer, 0, mul(count, size), "send", slot)
            nodes += _looped(pairing, tests, (*memories.packing(needs[0], count, False), send))
        requests += prod(index.trips for index in pairing.loops)  # type: ignore[misc]
    if not nodes:
        return ()
    for pairing in pairings(needs, run, as_user=not to_owners):
        for tests, count in _counts(pairing, counter):
            receive = Recv(span, comm, pairing.peer, 0, mul(count, size))
            nodes += _looped(pairing, tests, (receive, *memories.packing(needs[0], count, True)))
    return (*nodes, Wait(span, _FIRST_SLOT, requests))


def _counts(pairing: Pairing, counter: Counter) -> list[Count]:
    """Pieces that differ only by rank are one."""
    if simplified(pairing.tests) is None:
        return []
    counts: list[Count] = []
    mask: Value = 0
    total: Value = 0
    for tests, count in counter(pairing.given):
        if Unknown in map(type, (*tests, count, mul(count, 2))):
            raise NoCountError
        if (left := simplified((*pairing.tests, *tests))) is None or count == 0:
            continue
        if Poly in map(type, left):
            counts.append((left, count))
        else:
            where = left[0] if left else 1
            mask, total = either(mask, where), add(total, mul(where, count))
    return [*counts, ((mask,), total)] if mask != 0 else counts


def _looped(pairing: Pairing, tests: Sequence[Value], body: Block) -> Block:
    """Each test stands outside the loops that it does not depend on."""
    for index in reversed(pairing.loops):
        inner = [test for test in tests if index in leaves(test)]
        tests = [test for test in tests if test not in inner]
        body = (Loop(index, under(inner, body)),)
    return under(tests, body)
