"""The computation of a skeleton on a machine: seconds and cache misses by step, region and rank.

A few ranks are modelled in full, which gives the cost of one run of each block. Every rank pays the
cost of the modelled rank most like it, for as many runs as it makes itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from estimator.cost import rates
from estimator.cost.cache.model import CacheModel
from estimator.cost.cache.traffic import Traffic
from estimator.cost.classes import Classes
from estimator.cost.steps import Step
from estimator.machine.schema import Machine
from estimator.skeleton.nodes import Loop, Region, Scope
from estimator.symbolic.values import Array

# Rows of a ledger, whose columns are classes of ranks. Seconds by bound and misses by level follow.
SECONDS, OUTSIDE_LOOPS, OUTSIDE_CALLS, _BOUNDS = range(4)


@dataclass(frozen=True, slots=True)
class Placement:
    """Ranks fill nodes in blocks. Within a node, their threads are spread evenly over the cores."""

    machine: Machine
    ranks_per_node: int
    threads: int


@dataclass(frozen=True, slots=True)
class Work:
    """Seconds by class of ranks: in all, in the region itself, by bound. Misses of all ranks."""

    seconds: Array
    own: Array
    bounds: dict[str, Array]
    misses: dict[str, int]


class Computation:
    def __init__(
        self, steps: Sequence[Step], placement: Placement, progress: Callable[[str], None]
    ) -> None:
        self._placement = placement
        self._bounds = [*rates.bounds_of(placement.machine), "threads"]
        self._classes = Classes(steps)
        self._runs = self._classes.runs(steps)
        self._shape = (
            _BOUNDS + len(self._bounds) + len(placement.machine.caches),
            len(self._classes.ranks),
        )
        machine, per_node, threads = placement.machine, placement.ranks_per_node, placement.threads
        self.caches = CacheModel(
            steps, self._classes, self._runs, machine, per_node, threads, progress
        )
        self._per_run = self._blocks(steps)
        self._totals: dict[Region | None, Array] = {}
        self._own: dict[Region | None, Array] = {}
        for step in steps:
            if step not in self._per_run:
                self._per_run[step] = self._summed(step)

    @property
    def labels(self) -> Array:
        """Each rank's class."""
        return self._classes.labels

    def seconds(self, steps: Sequence[Step]) -> Array:
        """By rank, the time of a mean run of each of these in turn."""
        seconds: Array = np.sum([self._per_run[step][SECONDS] for step in steps], axis=0)
        return seconds[self.labels]

    def work(self, region: Region | None) -> Work:
        """What all the runs of a region take; with None, the program."""
        nothing = np.zeros(self._shape)
        ledger = self._totals.get(region, nothing)
        misses = ledger[_BOUNDS + len(self._bounds) :] @ self._classes.sizes
        return Work(
            ledger[SECONDS],
            self._own.get(region, nothing[0]),
            dict(zip(self._bounds, ledger[_BOUNDS:], strict=False)),
            dict(zip(self._placement.machine.caches, map(round, misses.tolist()), strict=True)),
        )

    def _summed(self, step: Step) -> Array:
        """A step's ledger from its children's, which a region also adds to its totals."""
        ledger = np.zeros(self._shape)
        for child in step.children:
            ledger += self._per_run[child]
        if type(step.node) is not Scope and step.node is not None:
            ledger *= self._classes.weight(step)
            return ledger
        region = step.node.region if step.node else None
        if step.starts_threads and self._placement.threads > 1:
            self._share(step, ledger)
        runs = self._runs[step]
        is_routine = region is not None and region.kind == "routine"
        own = ledger[OUTSIDE_CALLS if is_routine else OUTSIDE_LOOPS]
        self._own[region] = self._own.get(region, 0) + runs * own
        if region not in step.place.open:
            self._totals[region] = self._totals.get(region, 0) + runs * ledger
        ledger[OUTSIDE_CALLS] = 0
        ledger[OUTSIDE_LOOPS] *= is_routine
        return ledger

    def _share(self, step: Step, ledger: Array) -> None:
        """Adds the fork and join, and the time that threads idle when the trips do not divide."""
        machine, threads = self._placement.machine, self._placement.threads
        extra = np.full(self._shape[1], machine.node.fork_join.seconds(machine.core.frequency))
        loops = [child for child in step.children if type(child.node) is Loop]
        assert type(step.node) is Scope and step.node.region.workshare is not None
        if len(loops) == 1 and step.node.region.workshare.collapse == 1:
            trips = np.maximum(self._classes.weight(loops[0]), 1)
            extra += ledger[SECONDS] * (np.ceil(trips / threads) * threads / trips - 1)
        ledger[[SECONDS, OUTSIDE_LOOPS, _BOUNDS + self._bounds.index("threads")]] += extra

    def _blocks(self, steps: Sequence[Step]) -> dict[Step, Array]:
        usages = rates.usages(steps, self._placement.machine)
        ledgers = {}
        for block, traffics in self.caches.traffic.items():
            columns = [
                self._column(block, usages[block], traffic, rank)
                for traffic, rank in zip(traffics, self.caches.ranks, strict=True)
            ]
            ledgers[block] = np.array(columns).T[:, self.caches.nearest]
        return ledgers

    def _column(self, block: Step, usage: rates.Usage, traffic: Traffic, rank: int) -> list[float]:
        placement = self._placement
        first = rank - rank % placement.ranks_per_node
        neighbours = np.count_nonzero(block.context.live[first : first + placement.ranks_per_node])
        threads = placement.threads if block.place.shared else 1
        busy = max(1, int(neighbours)) * threads
        machine, misses = placement.machine, list(traffic.misses)
        alone = rates.demand(usage, traffic, machine)
        rate = machine.memory.bandwidth.bytes_per_second(machine.core.frequency)
        seconds, bound = max(
            (alone.seconds * max(1.0, busy / machine.node.cores), alone.bound),
            (alone.memory_bytes * busy / rate, "memory"),
        )
        seconds /= threads
        return [seconds] * _BOUNDS + [seconds * (one == bound) for one in self._bounds] + misses
