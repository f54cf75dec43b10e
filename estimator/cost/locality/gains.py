"""What a change to a nest would save in the program, from models of the nest by itself.

Footprints choose among the candidates, and a simulation confirms the choice.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from estimator.cost.cache.tables import CAPACITY
from estimator.cost.locality.findings import FEW, Finding
from estimator.cost.locality.nests import below, in_the_middle
from estimator.cost.locality.survey import Survey
from estimator.cost.locality.trials import Candidate, Trials, accesses_of
from estimator.cost.steps import Step
from estimator.skeleton.nodes import Block, Loop
from estimator.symbolic.values import Array

# The least that a change must save, of the misses at one level and of the cost of all of them.
OF_NEST = 0.3
OF_PROGRAM = 0.05
OF_COST = 0.02
CLOSE = 0.03  # of the best gain


class Gain(NamedTuple):
    """A candidate, and the misses by level that it saves in all the runs of its step."""

    candidate: Candidate
    saved: Array


class Nest:
    """A loop's step, with the misses that it has in the program. `block` is it by itself."""

    def __init__(self, survey: Survey, trials: Trials, loop: Step) -> None:
        self._survey, self._trials, self.loop = survey, trials, loop
        steps, runs = below(loop, survey.rank), survey.model.runs
        self.table = survey.table(steps)
        self._accesses = sum(runs[step] * accesses_of(step) for step in steps)
        self._before: dict[bool, Array] = {}

    @cached_property
    def block(self) -> Block:
        return in_the_middle(self.loop, self._survey.rank).steps(self.loop)

    @cached_property
    def _copies(self) -> float:
        """The cost of all the steps of its source loop that have its trips, over its own."""
        survey, rank = self._survey, self._survey.rank

        def shape(steps: list[Step]) -> list[float]:
            return [step.weight_on(rank) for step in steps if type(step.node) is Loop]

        own = shape(below(self.loop, rank))
        insides = [below(loop, rank) for loop in survey.loops[self.loop.place.region]]
        alike = survey.table({step for steps in insides if shape(steps) == own for step in steps})
        return survey.cost(alike.sum(axis=0)) / survey.cost(self.table.sum(axis=0))

    def _refetches(self, simulated: bool) -> Array:
        if simulated not in self._before:
            self._before[simulated] = self._trials.refetches(self.block, simulated=simulated)
        return self._before[simulated]

    def _gain(self, candidate: Candidate, *, simulated: bool) -> Gain:
        """It saves no greater share of the lines fetched again than it does by itself."""
        before = self._refetches(simulated)
        gain = before - self._trials.refetches(candidate.nest, simulated=simulated)
        most = self.table[CAPACITY:].sum(axis=0) * np.clip(gain / np.maximum(before, 1e-300), 0, 1)
        return Gain(candidate, np.minimum(gain * self._accesses, most))

    def is_worthwhile(self, saved: Array, rival: Gain | None = None) -> bool:
        survey, misses = self._survey, self.table.sum(axis=0)
        if rival:
            saved, misses = saved - rival.saved, misses - rival.saved
        everywhere = saved * self._copies
        clear = (saved > OF_NEST * misses) & (everywhere > OF_PROGRAM * survey.misses + FEW)
        return bool(clear.any()) and survey.cost(everywhere) > OF_COST * survey.cost(survey.misses)

    def has_room(self, rival: Gain | None = None) -> bool:
        """Whether it would be worthwhile that a run of the nest fetched no line twice."""
        again = self.table[CAPACITY:].sum(axis=0)
        if not (self.is_worthwhile(again, rival) and self.block):
            return False
        return self.is_worthwhile(np.minimum(again, self._refetches(False) * self._accesses), rival)

    def best(self, candidates: Iterable[Candidate], rival: Gain | None = None) -> Gain | None:
        """The first that comes close to the best, if it saves clearly more than a `rival` does."""
        if not self.has_room(rival):
            return None
        gains = [self._gain(candidate, simulated=False) for candidate in candidates]
        costs = [self._survey.cost(gain.saved) for gain in gains]
        if not gains or max(costs) <= 0:
            return None
        chosen = gains[
            next(at for at, cost in enumerate(costs) if cost >= (1 - CLOSE) * max(costs))
        ]
        if not self.is_worthwhile(chosen.saved, rival):
            return None
        chosen = self._gain(chosen.candidate, simulated=True)
        return chosen if self.is_worthwhile(chosen.saved, rival) else None

    def culprits(self, *causes: int) -> tuple[list[str], str]:
        """The arrays that have most of these misses, and the level at which they cost most."""
        survey = self._survey
        tables = survey.by_array(self.loop)
        level = int((self.table[list(causes)].sum(axis=0) * survey.latencies).argmax())
        misses = {name: table[list(causes), level].sum() for name, table in tables.items()}
        names = [name for name in misses if misses[name] >= 0.2 * max(misses.values())]
        return sorted(names, key=lambda name: -round(misses[name])), survey.levels[level]

    def finding(self, code: str, message: str, gain: Gain) -> Finding:
        region = self.loop.place.region
        assert region is not None
        misses = np.maximum(self._survey.of_region(region).sum(axis=0), 1.0)
        factors = np.maximum(1 - gain.saved * self._copies / misses, 0)
        return Finding(code, region, message, gain.candidate.change, factors)
