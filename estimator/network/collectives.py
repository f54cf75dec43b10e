"""The time of a collective whose members enter together, by MPICH's default algorithms.

An algorithm is so many rounds, each paying a message's start-up, and so many bytes that pass
through a rank. Those split between the links within and between nodes as the group's ranks do.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estimator.network.links import Links
from estimator.symbolic.values import Array

FROM_ROOT = frozenset({"bcast", "scatter", "scatterv"})
TO_ROOT = frozenset({"reduce", "gather", "gatherv"})

SHORT_BCAST, MEDIUM_BCAST = 12_288, 524_288
SHORT_REDUCE = 2048
SHORT_ALLGATHER, MEDIUM_ALLGATHER = 81_920, 524_288
SHORT_ALLTOALL, MEDIUM_ALLTOALL = 256, 32_768


class Party(NamedTuple):
    """For each rank: its group's size, the members on its node, and the ranks there that call."""

    size: Array
    local: Array
    callers: Array
    neighbours: Array

    @property
    def depth(self) -> Array:
        return np.asarray(np.ceil(np.log2(self.size)))

    @property
    def others(self) -> Array:
        """The share of a vector that belongs to the other members."""
        return np.asarray((self.size - 1) / self.size)

    @property
    def power_of_two(self) -> Array:
        return np.asarray(2**self.depth == self.size)


class _Phase(NamedTuple):
    """`remote` is the share of it between nodes, and `senders` the ranks of a node that send."""

    rounds: Array
    volume: Array
    remote: Array
    senders: Array
    overlapped: bool = False  # all posted at once, so that the latency is paid once


def _doubling(party: Party, volume: Array) -> _Phase:
    remote = 1 - np.log2(party.local) / np.log2(np.maximum(party.size, 2))
    return _Phase(party.depth, volume, remote, party.callers)


def _tree(party: Party, volume: Array) -> _Phase:
    return _doubling(party, volume)._replace(senders=party.callers / party.local)


def _ring(party: Party, volume: Array) -> _Phase:
    """The slowest link sets the pace, and only one member of a node uses the network."""
    remote = party.local < party.size
    senders = np.where(remote, party.callers / party.local, party.callers)
    return _Phase(party.size - 1, volume, remote * 1.0, senders)


def _pairwise(party: Party, volume: Array) -> _Phase:
    remote = (party.size - party.local) / np.maximum(party.size - 1, 1)
    return _Phase(party.size - 1, volume, remote, party.callers)


# Algorithms in order of preference: the first whose condition holds is taken.
_Choices = list[tuple[Array | bool, list[_Phase]]]


def _bcast(party: Party, size: Array) -> _Choices:
    scatter = _tree(party, size * party.others)
    medium = party.power_of_two & (size <= MEDIUM_BCAST)
    return [
        ((party.size < 8) | (size <= SHORT_BCAST), [_tree(party, size * party.depth)]),
        (medium, [scatter, _doubling(party, size * party.others)]),
        (True, [scatter, _ring(party, size * party.others)]),
    ]


def _reduction(pattern: Callable[[Party, Array], _Phase]) -> Callable[[Party, Array], _Choices]:
    def choices(party: Party, size: Array) -> _Choices:
        short = (size <= SHORT_REDUCE) | (size < 8 * party.size)  # fewer doubles than members
        halving = _doubling(party, size * party.others)
        return [
            (short, [pattern(party, size * party.depth)]),
            (True, [halving, pattern(party, size * party.others)]),
        ]

    return choices


def _allgather(party: Party, block: Array) -> _Choices:
    limit = np.where(party.power_of_two, MEDIUM_ALLGATHER, SHORT_ALLGATHER)
    volume = block * (party.size - 1)
    return [
        (block * party.size < limit, [_doubling(party, volume)]),
        (True, [_ring(party, volume)]),
    ]


def _alltoall(party: Party, size: Array) -> _Choices:
    block, pairwise = size / party.size, _pairwise(party, size * party.others)
    return [
        ((party.size >= 8) & (block <= SHORT_ALLTOALL), [_doubling(party, size / 2 * party.depth)]),
        (block <= MEDIUM_ALLTOALL, [pairwise._replace(overlapped=True)]),
        (True, [pairwise]),
    ]


def _posted_together(party: Party, volume: Array, messages: Array) -> _Choices:
    return [(True, [_pairwise(party, volume)._replace(rounds=messages, overlapped=True)])]


def _linear(party: Party, block: Array) -> _Choices:
    """The root exchanges a message with each member."""
    phase = _pairwise(party, block * (party.size - 1))
    return [(True, [phase._replace(senders=party.callers / party.local, overlapped=True)])]


_FAMILIES: dict[str, Callable[[Party, Array], _Choices]] = {
    "barrier": lambda party, size: [(True, [_doubling(party, size * 0)])],
    "bcast": _bcast,
    "reduce": _reduction(_tree),
    "allreduce": _reduction(_doubling),
    "scan exscan": lambda party, size: [(True, [_doubling(party, size * party.depth)])],
    "reduce_scatter reduce_scatter_block": lambda party, size: [
        (True, [_doubling(party, size * party.others)])
    ],
    "gather scatter": lambda party, block: [(True, [_tree(party, block * (party.size - 1))])],
    "gatherv scatterv": _linear,
    "allgather allgatherv": _allgather,
    "alltoall": _alltoall,
    "alltoallv alltoallw": lambda party, size: _posted_together(
        party, size * party.others, party.size - 1
    ),
    "neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv"
    " neighbor_alltoallw": lambda party, size: _posted_together(party, size, party.neighbours),
}
_ALGORITHMS = {kind: choices for kinds, choices in _FAMILIES.items() for kind in kinds.split()}


def _phase_seconds(phase: _Phase, links: Links) -> Array:
    message = phase.volume / np.maximum(phase.rounds, 1)
    seconds = np.zeros((2, len(message)))
    for path, share in ((links.within, 1 - phase.remote), (links.between, phase.remote)):
        if not share.any():
            continue
        startup = phase.rounds * path.startup(message)
        if phase.overlapped:
            later = (phase.rounds - 1) * np.maximum(2 * path.overhead, path.gap)
            startup = np.minimum(startup, path.startup(message) + np.maximum(later, 0))
        seconds[0] += share * startup
        seconds[1] += share * path.wire(phase.volume, phase.senders)
    return seconds


def collective_seconds(kind: str, party: Party, size: Array, links: Links) -> Array:
    """Two rows over the ranks: the time in start-ups, and the time in moving bytes."""
    seconds = np.zeros((2, len(size)))
    undecided = np.ones(len(size), dtype=bool)
    for condition, phases in _ALGORITHMS[kind](party, size):
        if (taken := undecided & condition).any():
            for phase in phases:
                seconds += _phase_seconds(phase, links) * taken
            undecided &= ~taken
    return seconds
