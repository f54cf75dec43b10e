"""A machine's network as tables for the core: links by size, ranks on nodes, nodes in a topology.

Times are in nanoseconds. A job gets a compact part of the machine: a box of a torus, or
consecutive nodes of a tree or dragonfly.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from estimator.machine.schema import Collectives, Link, Machine, Topology
from estimator.machine.units import Bandwidth, Duration
from estimator.network.core.codes import HASHED, PER_SOURCE, SINGLE_LIST
from estimator.symbolic.values import Array

NANOSECOND = 1e-9
STRUCTURES = {"list": SINGLE_LIST, "per_source": PER_SOURCE, "hashed": HASHED}
_ENDLESS = 2**40

Mapping = Literal["block", "cyclic"]


class Figures(NamedTuple):
    """A link's figures for messages of `least` bytes or more."""

    least: float
    latency: float
    overhead: float
    gap: float
    per_byte: float
    copy: float
    handshake: float
    node_per_byte: float
    eager_limit: float
    offload: bool


@dataclass(frozen=True, slots=True)
class Fabric:
    """`coordinates` has a row for each node, and `axes` one for each coordinate: see `codes`."""

    machine: str
    ranks_per_node: int
    within: tuple[Figures, ...]
    between: tuple[Figures, ...]
    node_of: Array
    coordinates: Array
    axes: Array
    free_hops: int
    hop_latency: float
    link_per_byte: float
    structure: int
    bins: int
    search: float
    collectives: Collectives
    combining: float  # a reduction's time for each byte

    @property
    def nodes(self) -> int:
        return len(self.coordinates)

    def everywhere(self, **figures: Any) -> Self:
        """With these figures on both links, for all sizes."""
        within, between = (
            tuple(one._replace(**figures) for one in ranges)
            for ranges in (self.within, self.between)
        )
        return replace(self, within=within, between=between)


def fabric_of(
    machine: Machine, ranks: int, ranks_per_node: int, mapping: Mapping = "block"
) -> Fabric:
    network, hertz = machine.network, machine.core.frequency
    topology, nodes = network.topology, -(-ranks // ranks_per_node)
    everyone = np.arange(ranks)
    coordinates, axes = (
        _torus(topology, nodes) if topology.kind == "torus" else _tree(topology, nodes)
    )
    # A torus's node has two links along each axis, and traffic is taken to spread over them all.
    links = 2 * len(axes) if topology.kind == "torus" else 1
    return Fabric(
        machine=machine.name,
        ranks_per_node=ranks_per_node,
        within=_ranges(network.within_node, hertz),
        between=_ranges(network.between_nodes, hertz),
        node_of=everyone % nodes if mapping == "cyclic" else everyone // ranks_per_node,
        coordinates=np.ascontiguousarray(coordinates, dtype=np.int64),
        axes=np.array(axes, dtype=np.int64),
        free_hops=int(topology.kind == "torus"),
        hop_latency=_time(topology.hop_latency, hertz),
        link_per_byte=_per_byte(topology.link_bandwidth, hertz) / links,
        structure=STRUCTURES[network.matching.structure],
        bins=network.matching.bins,
        search=_time(network.matching.search, hertz),
        collectives=network.collectives,
        combining=_per_byte(
            network.collectives.reduce_bandwidth or machine.memory.core_bandwidth, hertz
        ),
    )


def _time(time: Duration | None, hertz: float) -> float:
    return 0.0 if time is None else time.seconds(hertz) / NANOSECOND


def _per_byte(rate: Bandwidth | None, hertz: float) -> float:
    return 0.0 if rate is None else 1 / NANOSECOND / rate.bytes_per_second(hertz)


def _ranges(link: Link, hertz: float) -> tuple[Figures, ...]:
    ranges = [_figures(0, link, hertz)]
    for least, changes in sorted((link.from_size or {}).items()):
        link = link.model_copy(update={key: one for key, one in changes if one is not None})
        ranges.append(_figures(least, link, hertz))
    return tuple(ranges)


def _figures(least: int, link: Link, hertz: float) -> Figures:
    latency, wire = _time(link.latency, hertz), _per_byte(link.bandwidth, hertz)
    return Figures(
        least=least,
        latency=latency,
        overhead=_time(link.overhead, hertz),
        gap=_time(link.gap, hertz),
        per_byte=wire,
        copy=min(_per_byte(link.copy_bandwidth, hertz), wire),
        handshake=2 * latency if link.handshake is None else _time(link.handshake, hertz),
        node_per_byte=_per_byte(link.node_bandwidth, hertz),
        eager_limit=link.eager_limit,
        offload=link.offload,
    )


_Axes = list[tuple[int, int, int, int]]


def _torus(topology: Topology, nodes: int) -> tuple[Array, _Axes]:
    """The box grows along its shortest side. A job larger than the machine stretches it."""
    extents = topology.shape or (1,)
    box = [1] * len(extents)
    while prod(box) < nodes:
        growing = [axis for axis, side in enumerate(box) if side < extents[axis]]
        box[min(growing or range(len(box)), key=box.__getitem__)] += 1
    coordinates = np.array(np.unravel_index(np.arange(nodes), box)).T
    return coordinates, [(max(pair), _ENDLESS, 1, 1) for pair in zip(box, extents, strict=True)]


def _tree(topology: Topology, nodes: int) -> tuple[Array, _Axes]:
    """A node's coordinates are its switch, and the group of switches at each level above.

    In a fat tree each level adds a switch on the way up and one on the way down. In a dragonfly
    another switch is one hop further, and one in another group three.
    """
    if topology.kind == "flat":
        return np.zeros((nodes, 1)), [(_ENDLESS, 1, 0, 0)]
    sizes = [min(size, _ENDLESS) for size in accumulate(topology.shape or (), mul)]
    coordinates = np.arange(nodes)[:, None] // np.array(sizes)
    if topology.kind == "dragonfly":
        return coordinates, [(_ENDLESS, 1, 1, 0), (_ENDLESS, 1, 2, 1)]
    return coordinates, [(_ENDLESS, 1, 2, int(level == 0)) for level in range(len(sizes))]
