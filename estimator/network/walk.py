"""Runs the clocks through the steps that communicate, and books their time to the open regions.

A loop's first iteration is run alone, since it absorbs the ranks' lags and fills any pipeline; the
second stands for all the rest. If the communication depends on the index, a short loop is run in
full and a long one at a few points.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from estimator.cost.computation import Computation
from estimator.cost.steps import Step
from estimator.ir.mpi import CONSTANTS
from estimator.network.clocks import Call, Clocks
from estimator.skeleton.nodes import Collective, If, Loop, Recv, Region, Scope, Send, Wait
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import Array, Atom, Chance, Value, Vector, leaves

IN_FULL = 32  # trips
SAMPLES = 8
BUDGET = 3000  # operations: loops are run in fewer pieces once it is spent, and later in one


class _Point(NamedTuple):
    """The ranks that are here, each index's value by rank, and which indices are samples."""

    ranks: Array
    indices: dict[Atom, Array]
    sampled: frozenset[Atom]

    def value(self, value: Value) -> Array:
        if type(value) is int:
            return np.full(len(self.ranks), value)
        if type(value) is Vector:
            return np.asarray(value.array[self.ranks])
        used = leaves(value)
        at = {
            index: by_rank[self.ranks] for index, by_rank in self.indices.items() if index in used
        }
        return np.broadcast_to(evaluate(value, at, self.ranks), self.ranks.shape)

    def where(self, chosen: Array) -> "_Point":
        return self._replace(ranks=self.ranks[chosen])

    def knows(self, *values: Value) -> bool:
        atoms = [atom for value in values for atom in leaves(value)]
        return not any(type(atom) is Chance or atom in self.sampled for atom in atoms)


# Layers of a booking, each laid out as `Clocks.spent`.
INCLUSIVE, OWN = range(2)

Bookings = dict[Region | None, Array]  # None is the program


class Walk:
    def __init__(self, clocks: Clocks, computation: Computation) -> None:
        self._clocks, self._computation = clocks, computation
        self._everyone = np.arange(len(clocks.now))
        self._operations = 0
        self._bookings: Bookings = {}
        # What the region being run has spent so far in loops, and in loops and calls.
        self._inner = np.zeros((2, *clocks.spent.shape))

    def run(self, program: Step) -> Bookings:
        self._region(program, None, _Point(self._everyone, {}, frozenset()))
        return self._bookings

    def _body(self, step: Step, point: _Point) -> None:
        for communicates, children in groupby(step.children, lambda child: child.communicates):
            if communicates:
                for child in children:
                    self._step(child, point)
            else:
                seconds = self._computation.seconds(list(children))
                self._clocks.now[point.ranks] += seconds[point.ranks]

    def _step(self, step: Step, point: _Point) -> None:
        match node := step.node:
            case Scope():
                self._region(step, node.region, point)
            case Loop():
                self._loop(step, node, point)
            case If() if point.knows(*node.conditions):
                for condition in node.conditions:
                    point = point.where(point.value(condition) != 0)
                if len(point.ranks):
                    self._body(step, point)
            case If():
                self._scaled(step, point, self._weight(step, point), repeats=False)
            case Send() | Recv() | Wait() | Collective():
                self._operations += 1
                self._operate(node, point)

    def _operate(self, node: Send | Recv | Wait | Collective, point: _Point) -> None:
        clocks = self._clocks
        match node:
            case Wait():
                clocks.wait(point.ranks, point.value(node.slot), point.value(node.count), node.any)
            case Collective(comm=comm):
                is_root = point.value(comm.rank) == point.value(node.root)
                group, size = point.value(comm.group), point.value(comm.size)
                volume = np.maximum(point.value(node.bytes), 0.0)
                call = Call(node.kind, group, size, is_root, volume, point.value(node.neighbours))
                clocks.collective(point.ranks, call)
            case Send() | Recv():
                peers = point.value(node.peer).astype(np.int64)
                real = (peers >= 0) & (peers < len(self._everyone))
                if type(node) is Recv:
                    real |= peers == CONSTANTS["MPI_ANY_SOURCE"]
                point, peers = point.where(real), peers[real]
                if len(peers) == 0:
                    return
                if isinstance(node, Send):
                    size = np.maximum(point.value(node.bytes), 0.0)
                    clocks.send(point.ranks, peers, size, blocking=node.slot is None)
                else:
                    slot = None if node.slot is None else point.value(node.slot)
                    clocks.receive(point.ranks, peers, slot)

    def _region(self, step: Step, region: Region | None, point: _Point) -> None:
        before, outer = self._clocks.spent.copy(), self._inner
        self._inner = np.zeros_like(outer)
        self._body(step, point)
        spent, (in_loops, in_scopes) = self._clocks.spent - before, self._inner
        is_routine = region is not None and region.kind == "routine"
        own = spent - (in_scopes if is_routine else in_loops)
        self._book(region, np.array([spent * (region not in step.place.open), own]))
        self._inner = outer + np.array([in_loops if is_routine else spent, spent])

    def _book(self, region: Region | None, booking: Array) -> None:
        self._bookings[region] = self._bookings.get(region, 0) + booking

    def _weight(self, step: Step, point: _Point) -> Array:
        return np.broadcast_to(step.weight, self._everyone.shape)[point.ranks]

    def _scaled(self, step: Step, point: _Point, times: Array, repeats: bool) -> None:
        """Runs a body once for so many times on each rank."""
        point, times = point.where(times > 0), times[times > 0]
        if (times == 1).all():
            if len(times):
                self._body(step, point)
            return
        mark, bookings, inner = self._clocks.mark(), self._bookings, self._inner
        self._bookings, self._inner = {}, np.zeros_like(inner)
        self._body(step, point)
        factors = self._clocks.extrapolate(mark, point.ranks, times, repeats)
        once, self._bookings, self._inner = self._bookings, bookings, inner + factors * self._inner
        for region, booking in once.items():
            self._book(region, factors * booking)

    def _loop(self, step: Step, loop: Loop, point: _Point) -> None:
        index = loop.index
        known = point.knows(index.trips)
        trips = point.value(index.trips) if known else self._weight(step, point)
        trips = np.maximum(trips, 0.0)
        pieces = list(self._pieces(trips, index in step.steering))
        in_full = known and len(pieces) >= trips.max()
        sampled = point.sampled if in_full else point.sampled | {index}
        for value, times in pieces:
            by_rank = np.zeros(len(self._everyone), dtype=np.int64)
            by_rank[point.ranks] = value
            inside = _Point(point.ranks, {**point.indices, index: by_rank}, sampled)
            self._scaled(step, inside, times, repeats=True)

    def _pieces(self, trips: Array, steered: bool) -> Iterator[tuple[Array | int, Array]]:
        """An index to run the body at, and the number of iterations that it stands for."""
        if self._operations > 4 * BUDGET:
            yield trips // 2, trips
            return
        detailed = steered and self._operations < BUDGET
        if detailed and trips.max() <= IN_FULL:
            for at in range(int(np.ceil(trips.max()))):
                yield at, np.clip(trips - at, 0, 1)
            return
        yield 0, np.minimum(trips, 1)
        rest, samples = np.maximum(trips - 1, 0), SAMPLES if detailed else 1
        for at in range(samples):
            yield 1 + rest * (at + 0.5) // samples, rest / samples
