"""LogGP costs in seconds, for many messages at once, within and between nodes."""

from typing import NamedTuple

import numpy as np

from estimator.machine.schema import Link, Machine
from estimator.symbolic.values import Array


class Path(NamedTuple):
    """The figures of `schema.Link`, in seconds and bytes; each may be an array over messages."""

    latency: Array
    overhead: Array
    gap: Array
    bandwidth: Array
    node_bandwidth: Array
    eager_limit: Array

    def wire(self, size: Array, senders: Array | float) -> Array:
        """The time for a message's bytes to leave, while so many ranks of its node send."""
        seconds: Array = size / np.minimum(self.bandwidth, self.node_bandwidth / senders)
        return seconds

    def handshake(self, size: Array) -> Array:
        """A long message first asks its receiver, and waits for the answer."""
        return np.where(size > self.eager_limit, 2 * (self.latency + self.overhead), 0.0)

    def startup(self, size: Array) -> Array:
        """What a message takes from end to end, but for its bytes."""
        seconds: Array = self.latency + 2 * self.overhead + self.handshake(size)
        return seconds


def _figures(link: Link, hertz: float) -> list[float]:
    times = [time.seconds(hertz) for time in (link.latency, link.overhead, link.gap)]
    rates = [rate.bytes_per_second(hertz) for rate in (link.bandwidth, link.node_bandwidth)]
    return [*times, *rates, link.eager_limit]


class Links:
    """Ranks fill nodes in blocks."""

    def __init__(self, machine: Machine, ranks: int, ranks_per_node: int) -> None:
        network, hertz = machine.network, machine.core.frequency
        links = network.within_node, network.between_nodes
        self._table = np.array([_figures(link, hertz) for link in links]).T
        self.within, self.between = (Path(*column) for column in self._table.T)
        self.node_of = np.arange(ranks) // ranks_per_node

    def path(self, remote: Array) -> Path:
        """For each message, the link that it takes."""
        if not remote.any():
            return self.within
        return Path(*self._table[:, remote.astype(np.intp)])
