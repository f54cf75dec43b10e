"""The network as the core sees it: which link a message takes, its hops, and the nodes' ports."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from estimator.network.core.codes import EXTENT, FARTHEST, HOPS, LINKS
from estimator.network.core.native import Bool, Int, IntRows, Ints, cython, view
from estimator.network.core.records import Link, Port

if TYPE_CHECKING:
    from estimator.network.fabric import Fabric


@cython.final
@cython.cclass
class Wires:
    """See `Fabric` for the tables."""

    within: Link
    between: Link
    node_of: Ints
    coordinates: IntRows
    axes: IntRows
    ranks_per_node: Int
    free_hops: Int
    hop_latency: float
    link_per_byte: float
    ports: list[Port]  # three for each node: its memory, and its interface out and in
    era: Int

    def __init__(self, fabric: Fabric) -> None:
        self.within, self.between = _links(fabric.within, False), _links(fabric.between, True)
        self.node_of, self.coordinates = view(fabric.node_of), view(fabric.coordinates)
        self.axes, self.link_per_byte = view(fabric.axes), fabric.link_per_byte
        self.free_hops, self.hop_latency = fabric.free_hops, fabric.hop_latency
        self.ports = [Port() for _ in range(3 * fabric.nodes)]
        self.ranks_per_node, self.era = fabric.ranks_per_node, 0

    @cython.cfunc
    def link(self, remote: Bool, size: Int) -> Link:
        link: Link = self.between if remote else self.within
        while size < link.least and link.shorter is not None:
            link = link.shorter
        return link

    @cython.cfunc
    def detour(self, node: Int, other: Int) -> float:
        """The latency of the hops after the first."""
        if node == other or self.hop_latency == 0:
            return 0.0
        return (self._distance(node, other, HOPS) - self.free_hops) * self.hop_latency

    @cython.cfunc
    def _distance(self, node: Int, other: Int, weight: Int) -> Int:
        total: Int = 0
        axis: Int
        for axis in range(len(self.axes)):
            apart: Int = abs(self.coordinates[node, axis] - self.coordinates[other, axis])
            apart = min(apart, self.axes[axis, EXTENT] - apart, self.axes[axis, FARTHEST])
            total += self.axes[axis, weight] * apart
        return total

    @cython.cfunc
    def load(self, link: Link, node: Int, other: Int) -> float:
        """How long a byte takes up its node's share of the network: longer if it goes far."""
        if node == other or self.link_per_byte == 0:
            return link.node_per_byte
        return max(link.node_per_byte, self._distance(node, other, LINKS) * self.link_per_byte)

    @cython.cfunc
    def is_light(self, link: Link, node: Int, other: Int, size: Int) -> Bool:
        """Whether all the ranks of a node could send such messages without a pause."""
        alone: float = max(link.overhead, link.gap, size * link.per_byte)
        return size * self.load(link, node, other) * self.ranks_per_node <= alone

    @cython.cfunc
    def leave(self, link: Link, node: Int, other: Int, size: Int, time: float) -> float:
        """When bytes that are offered at this time have passed what a node's senders share."""
        port: Port = self.ports[3 * node + link.remote]
        duration: float = size * self.load(link, node, other)
        return port.take(time, duration, self.era) + duration

    @cython.cfunc
    def enter(self, link: Link, node: Int, size: Int, time: float) -> float:
        """The same for a node's receivers. Within a node, `leave` has counted the bytes."""
        if not link.remote:
            return time
        port: Port = self.ports[3 * node + 2]
        duration: float = size * link.node_per_byte
        return port.take(time, duration, self.era) + duration


def _links(ranges: Any, remote: bool) -> Link:
    link: Link = Link(ranges[0], remote, None)
    for figures in ranges[1:]:
        link = Link(figures, remote, link)
    return link
