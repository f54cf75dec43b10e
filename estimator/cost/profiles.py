"""How the work of a shared loop is spread over its iterations.

Only trips and conditions are followed: a block costs its mean in every iteration. Inner loops that
shape others are sampled at a few points, and the loops around are taken at their middle.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from estimator.cost.steps import Step
from estimator.skeleton.nodes import If, Loop, Scope, Trip
from estimator.symbolic.numeric import evaluate
from estimator.symbolic.values import NO_LEAVES, Array, Atom, leaves

STRETCHES = 4096
INNER_POINTS = 4
MOST_POINTS = 2**16
MOST_STEPS = 2000  # that one profile visits; the rest cost their mean


class Profiles:
    def __init__(self, mean_seconds: Callable[[Step, int], float]) -> None:
        self._mean_seconds = mean_seconds
        self._visits = 0
        self._controls = cache(self._find_controls)

    def work(self, shared: Step, collapse: int, rank: int) -> Array | None:
        """The seconds of an iteration in each of some equal stretches; None if they are alike."""
        loops = list(_loops(shared))
        if len(loops) != 1 or type(node := loops[0].node) is not Loop:
            return None
        loop, inner = loops[0], loops[0]
        if node.index not in self._controls(loop):
            return None
        for _ in range(collapse - 1):
            # Collapsing a triangle deals out its points, which are alike.
            inner = next(_loops(inner), inner)
            if type(inner.node) is Loop and node.index in leaves(inner.node.index.trips):
                return None
        at: dict[Atom, Any] = {}
        for index in loop.context.indices:
            at[index] = int(evaluate(index.trips, at, rank)) // 2
        if (trips := int(evaluate(node.index.trips, at, rank))) < 1:
            return None
        at[node.index] = _spread(trips)
        self._visits = 0
        work: Array = self._body(loop, at, rank) + np.zeros(len(at[node.index]))
        return work if work.min() < work.max() and np.isfinite(work).all() else None

    def _find_controls(self, step: Step) -> frozenset[Atom]:
        """What the trips and conditions in a step depend on."""
        own = step.node.conditions if type(step.node) is If else ()
        return NO_LEAVES.union(step.shaping, *map(leaves, own), *map(self._controls, step.children))

    def _body(self, step: Step, at: dict[Atom, Any], rank: int) -> Any:
        return sum(self._seconds(child, at, rank) for child in step.children)

    def _seconds(self, step: Step, at: dict[Atom, Any], rank: int) -> Any:
        self._visits += 1
        varying = (index for index, values in at.items() if np.ndim(values))
        if self._controls(step).isdisjoint(varying) or self._visits > MOST_STEPS:
            return self._mean_seconds(step, rank)
        match step.node:
            case If(conditions=conditions):
                seconds = self._body(step, at, rank)
                for condition in set(conditions) - set(step.context.conditions):
                    seconds = seconds * evaluate(condition, at, rank)
                return seconds
            case Loop(index=index):
                trips = np.maximum(evaluate(index.trips, at, rank), 0)
                shape = np.broadcast_shapes(*map(np.shape, at.values()))
                if index not in self._controls(step):
                    return trips * self._body(step, at, rank)
                count = INNER_POINTS if np.prod(shape) * INNER_POINTS <= MOST_POINTS else 1
                places = ((np.arange(count) + 0.5) / count).reshape(-1, *[1] * len(shape))
                inside = {**at, index: (places * trips).astype(np.int64)}
                seconds = self._body(step, inside, rank)
                return trips * np.broadcast_to(seconds, (count, *shape)).mean(axis=0)
        return self._body(step, at, rank)


def _spread(trips: int) -> Array:
    """One iteration of each stretch, at no fixed place in it: a periodic test must not alias."""
    if trips <= STRETCHES:
        return np.arange(trips)
    stretches = np.arange(STRETCHES)
    within = stretches * (5**0.5 - 1) / 2 % 1
    places: Array = (stretches + within) * (min(trips, 2**62) / STRETCHES)
    return places.astype(np.int64)


def _loops(step: Step) -> Iterator[Step]:
    """The loops in a step that are in no further loop, nor in a callee."""
    for child in step.children:
        if type(child.node) is Loop:
            yield child
        elif type(child.node) is not Scope or child.node.region.kind == "loop":
            yield from _loops(child)


def iterations(shared: Step, collapse: int, rank: int) -> float:
    """The mean number that a run deals out, whether they were summarised or written out."""
    own, inner = _trips(shared, rank)
    if collapse > 1 and inner is not None:
        return own * iterations(inner, collapse - 1, rank)
    return own


def _trips(step: Step, rank: int) -> tuple[float, Step | None]:
    """How often a loop's body starts within one run of a step, and the first loop in that body."""
    assert isinstance(step.node, Scope | Loop | If)
    count, inner = float(_marks(step.node)), None
    for child in step.children:
        if type(child.node) is Scope and child.node.region.kind == "loop":
            inner = inner or child
        elif isinstance(child.node, Loop | If):
            each, found = _trips(child, rank)
            count, inner = count + each * child.weight_on(rank), inner or found
    return max(count, type(step.node) is Loop), inner


def _marks(node: Scope | Loop | If) -> int:
    return sum(type(child) is Trip for child in node.body)
