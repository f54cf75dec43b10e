"""The COS model: a block's time as pure computation, overlap and pure stall, on a busy node.

One core alone has work of its own, a time for which data are under way, and the part of those two
that coincides. Other threads change the three separately: they take the core's pipes, load the
memory, and fill one another's stalls. After Li, Leon and Cameron, HPDC 2017.
"""

from math import ceil
from typing import NamedTuple

from estimator.cost.rates import Demand
from estimator.machine.schema import Machine


class Split(NamedTuple):
    """Seconds of one run on one thread. `unsaturated` is their sum if no bandwidth ran out."""

    computation: float
    overlap: float
    stall: float
    unsaturated: float
    bound: str

    @property
    def seconds(self) -> float:
        return self.computation + self.overlap + self.stall


class Crowd:
    """A node on which so many ranks run the same block, each on so many threads."""

    def __init__(self, machine: Machine, ranks: int, threads: int) -> None:
        node, busy = machine.node, ranks * threads
        self.on_a_core = max(1.0, busy / node.cores)
        self._at_once = min(self.on_a_core, node.threads_per_core)
        gain = 1 + (node.smt_gain - 1) * (self._at_once - 1) / max(1, node.threads_per_core - 1)
        self._turns = self.on_a_core / gain
        others = (min(busy, node.cores) - 1) / max(1, node.cores - 1)
        self._speed = 1 - (1 - node.all_core_speed) * others
        self._contention = node.contention
        self._fault_queue = 1 + node.serial_faults * (threads - 1)
        self._threads = threads
        self._in_a_domain = ceil(busy / node.memory_domains)
        bandwidth = machine.memory.bandwidth.bytes_per_second(machine.core.frequency)
        self._domain_bandwidth = bandwidth / node.memory_domains

    @property
    def spans_domains(self) -> bool:
        return self._threads > self._in_a_domain

    def split(self, demand: Demand, in_one_domain: float = 0.0) -> Split:
        """`in_one_domain` is the share of the block's data that one thread touched first."""
        memory, moving = demand.traffic[-1], demand.memory_bytes / self._domain_bandwidth
        alone = demand.core + demand.waiting - demand.overlap
        load = min(1.0, (self._in_a_domain - 1) * moving / alone) if alone else 0.0

        core = demand.core / self._speed * self._turns
        caches = max(0.0, demand.waiting - memory) / self._speed
        waiting = (
            caches + min(memory, demand.waiting) * (1 + self._contention * load)
        ) * self._turns
        # What one thread leaves unhidden, the core's other hardware threads partly fill.
        least = min(demand.core, demand.waiting)
        hidden = 1 - (1 - demand.overlap / least) / self._at_once if least else 1.0
        unsaturated = core + waiting - hidden * min(core, waiting)

        # A saturated memory is never idle, so the computation hides behind it.
        sharers = self._in_a_domain + in_one_domain * max(0, self._threads - self._in_a_domain)
        saturated = sharers * moving
        waiting, seconds = max(waiting, saturated), max(unsaturated, saturated)
        overlap = core + waiting - seconds
        faults = demand.faults * self._fault_queue * self._turns
        return Split(
            max(0.0, core - overlap) + faults,
            overlap,
            max(0.0, waiting - overlap),
            unsaturated + faults,
            "memory" if saturated > unsaturated + faults else demand.bound,
        )
