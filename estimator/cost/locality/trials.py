"""Models a nest by itself, from empty caches, within a budget that keeps advice quick."""

from typing import NamedTuple

import numpy as np

from estimator.cost.cache.tables import CAPACITY, WRITE_BACKS
from estimator.cost.cache.traffic import Share, model_rank
from estimator.cost.classes import Classes
from estimator.cost.steps import Step, lower
from estimator.skeleton.nodes import Block, Compute, Skeleton
from estimator.symbolic.values import Array

BUDGET = 2500  # steps and accesses, over all trials
OVERHEAD = 12  # what a trial costs besides its steps and accesses
SIMULATION = 100  # and what a simulation adds
EFFORT = 0.2  # of the usual simulation
STRETCHES = 4


class Candidate(NamedTuple):
    """A nest as it would be after a change, which is put as an instruction."""

    nest: Block
    change: str


class OutOfBudget(Exception):
    pass


def accesses_of(block: Step) -> int:
    return len(block.node.accesses) if type(block.node) is Compute else 0


class Trials:
    def __init__(self, share: Share) -> None:
        self._share, self._left = share._replace(threads=1), BUDGET

    def refetches(self, nest: Block, *, simulated: bool) -> Array:
        """By level, the lines that are fetched again for each access."""
        if self._left <= 0:
            raise OutOfBudget
        steps = lower(Skeleton(1, nest))
        program = steps[-1]
        size = program.size * STRETCHES**program.irregular
        self._left -= OVERHEAD + size + SIMULATION * simulated
        runs = {step: float(count[0]) for step, count in Classes(steps).runs(steps).items()}
        traffic = model_rank(program, 0, runs, self._share, EFFORT * simulated, STRETCHES).traffic
        lines = np.zeros(len(self._share.machine.caches))
        for block, one in traffic.items():
            for table in one.arrays.values():
                lines += runs[block] * table[CAPACITY:WRITE_BACKS].sum(axis=0)
        return lines / (sum(runs[block] * accesses_of(block) for block in traffic) or 1.0)
